"""Running jobs on all cores.

Each job gets one thread, which makes its numbers the same however many run beside it, and is faster
than sharing the cores at these sizes. Threads suffice, since torch releases the interpreter's lock.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

import psutil
import torch
from numpy.typing import NDArray

from autoaug.errors import UserError

T = TypeVar("T")
R = TypeVar("R")
_local = threading.local()
# A step of 16 rows leaves a card almost idle, so one job prepares its step while another computes.
_JOBS_PER_GPU = 4


@cache
def device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


@cache
def has_bf16() -> bool:
    """Whether the hardware computes in bf16. Where it is only emulated, it is slower than fp32."""
    if device().type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device().type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@cache
def cores() -> int:
    return torch.get_num_threads()


@contextmanager
def one_thread() -> Iterator[None]:
    cores()
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def worker_count(bytes_each: int = 1) -> int:
    """How many jobs of this much memory run at once."""
    if device().type == "cuda":
        return max(1, min(cores(), _JOBS_PER_GPU, int(0.5 * torch.cuda.mem_get_info()[0] / bytes_each)))
    if device().type != "cpu":
        return 1
    return max(1, min(cores(), int(0.7 * psutil.virtual_memory().available / bytes_each)))


def stop_if_cancelled() -> None:
    """Long jobs call this often, so that Ctrl-C or another job's failure ends them."""
    if hasattr(_local, "cancelled") and _local.cancelled.is_set():
        raise CancelledError


def to_device(array: NDArray[Any]) -> torch.Tensor:
    """From pinned memory, the copy to a card does not wait for the work that is queued there."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device(), non_blocking=True) if device().type == "cuda" else tensor.to(device())


@contextmanager
def pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Leaving it cancels the jobs that are left."""
    cancelled = threading.Event()

    def start() -> None:
        _local.cancelled = cancelled
        torch.set_num_threads(1)

    with one_thread(), ThreadPoolExecutor(count, initializer=start) as threads:
        try:
            yield threads
        finally:
            cancelled.set()
            threads.shutdown(cancel_futures=True)


def run_all(job: Callable[[T], R], items: Sequence[T], *, bytes_each: int = 1) -> list[R]:
    """The results in order. `bytes_each` is a job's memory, which limits how many run at once."""
    if hasattr(_local, "cancelled"):
        return [job(item) for item in items]
    with pool(worker_count(bytes_each)) as threads:
        futures = [threads.submit(job, item) for item in items]
        for future in wait(futures, return_when=FIRST_EXCEPTION).done:
            future.result()
        return [future.result() for future in futures]


def in_pieces(work: Callable[[slice], None], rows: int, size: int, undo: Callable[[], None] = lambda: None) -> int:
    """Works through the rows in pieces, halving them and starting again while memory runs out. Returns their size."""
    while True:
        try:
            for start in range(0, rows, size):
                work(slice(start, start + size))
        except torch.OutOfMemoryError:
            if size == 1:
                raise UserError(
                    "The GPU ran out of memory on a single row. Lower `max_length` under `training` in dataset.yaml, "
                    "choose a smaller `model`, or on a cluster raise `gpus_per_trial`."
                ) from None
            size = (size + 1) // 2
            undo()
        else:
            return size
