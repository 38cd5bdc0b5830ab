"""Running jobs on all cores.

Each job gets one thread, which makes its numbers the same however many run beside it, and is faster
than sharing the cores at these sizes. Threads suffice, since torch releases the interpreter's lock.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

import psutil
import torch

T = TypeVar("T")
R = TypeVar("R")
_local = threading.local()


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
    if device().type != "cpu":
        return 1
    return max(1, min(cores(), int(0.7 * psutil.virtual_memory().available / bytes_each)))


def stop_if_cancelled() -> None:
    """Long jobs call this often, so that Ctrl-C or another job's failure ends them."""
    if hasattr(_local, "cancelled") and _local.cancelled.is_set():
        raise CancelledError


def run_all(job: Callable[[T], R], items: Sequence[T], *, bytes_each: int = 1) -> list[R]:
    """The results in order. `bytes_each` is a job's memory, which limits how many run at once."""
    if hasattr(_local, "cancelled"):
        return [job(item) for item in items]
    cancelled = threading.Event()

    def start() -> None:
        _local.cancelled = cancelled
        torch.set_num_threads(1)

    with one_thread(), ThreadPoolExecutor(worker_count(bytes_each), initializer=start) as pool:
        try:
            futures = [pool.submit(job, item) for item in items]
            for future in wait(futures, return_when=FIRST_EXCEPTION).done:
                future.result()
            return [future.result() for future in futures]
        finally:
            cancelled.set()
            pool.shutdown(cancel_futures=True)
