"""Joining a cluster that the user has started, and sizing trials to it."""

import logging
import math
import socket
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from autoaug.data.config import Budget
from autoaug.errors import UserError

if TYPE_CHECKING:
    from autoaug.cluster.executor import TuneExecutor

_START_ONE = "Start one with `ray get-auth-token --generate` and `ray start --head`, or leave out --ray."
# A step of 16 rows leaves a card almost idle, so several trials share one.
_TRIALS_PER_GPU = 4


@contextmanager
def joined(address: str, budget: Budget, models: Iterable[str], trainer: Any) -> Iterator["TuneExecutor"]:
    try:
        import ray

        from autoaug.cluster.cargo import Cargo
        from autoaug.cluster.executor import TuneExecutor
    except ImportError:
        raise UserError('--ray needs Ray Tune. In autoaug\'s folder, run: pip install ".[ray]"') from None
    with ExitStack() as stack:
        if not ray.is_initialized():
            _check_address(address)
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except ray.exceptions.AuthenticationError:
                raise UserError(
                    f"The Ray cluster at {address} refused this machine's token. Set RAY_AUTH_MODE=token, and "
                    "RAY_AUTH_TOKEN to what `ray get-auth-token` prints on the head node."
                ) from None
            except ConnectionError:
                raise UserError(f"No Ray cluster was found at {address!r}. {_START_ONE}") from None
            stack.callback(ray.shutdown)
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        each = trial_resources(nodes, budget)
        yield stack.enter_context(TuneExecutor(Cargo.packed(models, trainer), each, slots(nodes, each)))


def _check_address(address: str) -> None:
    """Ray would start a cluster for some addresses, and wait minutes at one where nothing listens."""
    if address == "auto":
        return
    try:
        place = urlsplit(f"//{address}")
        host, port = place.hostname, place.port
    except ValueError:
        host = port = None
    if not (host and port):
        raise UserError(
            f"--ray: {address!r} is neither `auto` nor the head node's HOST:PORT. From outside the cluster, "
            "use `ray job submit` with --ray auto."
        )
    try:
        socket.create_connection((host, port), timeout=10).close()
    except OSError:
        raise UserError(f"No Ray cluster answers at {address}. {_START_ONE}") from None


def slots(nodes: Iterable[dict[str, float]], each: dict[str, float]) -> int:
    """How many trials fit at once."""
    return sum(min(math.floor(node.get(name, 0) / need + 1e-9) for name, need in each.items()) for node in nodes)


def trial_resources(nodes: list[dict[str, float]], budget: Budget) -> dict[str, float]:
    has_gpus = any(node.get("GPU") for node in nodes)
    gpus = has_gpus / _TRIALS_PER_GPU if budget.gpus_per_trial is None else budget.gpus_per_trial
    each = {"CPU": budget.cpus_per_trial} | ({"GPU": gpus} if gpus else {})
    if not slots(nodes, each):
        raise UserError(
            f"No node of the cluster has the {each['CPU']:g} CPUs and {gpus:g} GPUs that a trial asks for. Start a "
            "worker, or lower `cpus_per_trial` and `gpus_per_trial` under `search` in dataset.yaml."
        )
    return each
