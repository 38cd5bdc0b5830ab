"""One Tune run that serves a whole search, behind the interface of an executor."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from autoaug.cluster.cargo import Cargo
from autoaug.cluster.worker import Job, Worker
from autoaug.errors import UserError

_MOST_ATTEMPTS = 4
# An actor that was given up and has not been taken by then went down with its node.
_SECONDS_TO_HAND_OVER = 5
# The study is the record, so Tune's own logs, snapshots and console output are all switched off.
_QUIET = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_AUTO_INIT": "1",
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "86400",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "RAY_AIR_NEW_OUTPUT": "0",
}


class Answer(Future[Any]):
    """`node` is the id of the Ray node that worked it out."""

    node: str | None = None


@dataclass
class _Request:
    job: Job
    answer: Answer = field(default_factory=Answer)
    attempts: int = 0


class _Dispatcher(Searcher, tune.Stopper):
    """Hands Tune each request as a trial, and lets an answered trial stop only when another wants its actor."""

    def __init__(self) -> None:
        super().__init__()
        self.queue: deque[_Request] = deque()
        self.open: dict[str, _Request] = {}
        self.closed = False
        self._unstarted: set[str] = set()
        self._given_up: deque[float] = deque()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        # Tune pickles its searcher in order to resume, which the study does instead.
        return type(self), ()

    def suggest(self, trial_id: str) -> Any:
        if not self.queue or self.closed:
            return Searcher.FINISHED if self.closed else None
        self.open[trial_id] = self.queue.popleft()
        self._unstarted.add(trial_id)
        return {"job": self.open[trial_id].job}

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        if request := self.open.pop(trial_id, None):
            request.answer.node, value = result["node"], cloudpickle.loads(result.pop("answer"))
            (request.answer.set_exception if isinstance(value, Exception) else request.answer.set_result)(value)
        while self._given_up and self._given_up[0] < time.monotonic() - _SECONDS_TO_HAND_OVER:
            self._given_up.popleft()
        stop = len(self._unstarted) > len(self._given_up)
        if stop:
            self._given_up.append(time.monotonic())
        return stop

    def on_start(self, trial_id: str) -> None:
        self._unstarted.discard(trial_id)
        if self._given_up:
            self._given_up.popleft()

    def stop_all(self) -> bool:
        return self.closed

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """A trial that ends unanswered has lost its worker."""
        self._unstarted.discard(trial_id)
        if request := self.open.pop(trial_id, None):
            request.attempts += 1
            if request.attempts < _MOST_ATTEMPTS:
                self.queue.appendleft(request)
                return
            request.answer.set_exception(
                UserError(
                    f"A Ray worker died or could not start, {_MOST_ATTEMPTS} times on one job. Check that every node "
                    "has this version of autoaug, and raise `cpus_per_trial` if the nodes run out of memory."
                )
            )

    def save(self, checkpoint_path: str) -> None:
        pass


class _Starts(tune.Callback):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        self._dispatcher.on_start(trial.trial_id)


class TuneExecutor(Executor):
    """`submit(function, shared, ...)` sends `shared` to each worker once, where it keeps its state between jobs."""

    def __init__(self, cargo: Cargo, resources: dict[str, float], slots: int) -> None:
        self._cargo, self.slots, self._dispatcher = cargo, slots, _Dispatcher()
        self._shared: dict[int, tuple[Any, Any]] = {}
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        wanted = _QUIET | {"TUNE_MAX_PENDING_TRIALS_PG": str(2 * slots)}
        self._environment = {name: value for name, value in wanted.items() if name not in os.environ}
        os.environ.update(self._environment)
        self._thread = threading.Thread(target=self._tune, args=(resources,), daemon=True)
        self._thread.start()

    def submit(self, function: Callable[..., Any], shared: Any, /, *arguments: Any) -> Answer:  # type: ignore[override]
        if id(shared) not in self._shared:
            self._shared[id(shared)] = shared, ray.put(self._cargo.pickled(shared))
        request = _Request(Job(self._shared[id(shared)][1], self._cargo.pickled((function, arguments))))
        with self._lock:
            if self._failure:
                raise self._failure
            self._dispatcher.queue.append(request)
        return request.answer

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        self._dispatcher.closed = True
        self._thread.join()
        for name in self._environment:
            os.environ.pop(name, None)

    def _tune(self, resources: dict[str, float]) -> None:
        dispatcher = self._dispatcher
        # Waiting trials report in about a hundred times a second in all, however many there are.
        given = {"cargo": self._cargo, "operations": self._cargo.operations(), "pause": max(0.02, self.slots / 100)}
        try:
            with TemporaryDirectory() as storage:
                tune.Tuner(
                    tune.with_resources(tune.with_parameters(Worker, **given), resources),
                    tune_config=tune.TuneConfig(search_alg=dispatcher, num_samples=-1, reuse_actors=True),
                    run_config=tune.RunConfig(
                        checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                        name="autoaug",
                        storage_path=storage,
                        stop=dispatcher,
                        callbacks=[_Starts(dispatcher)],
                        verbose=0,
                    ),
                ).fit()
            failure: BaseException = RuntimeError("Ray Tune has stopped.")
        except BaseException as error:
            failure = error
        with self._lock:
            self._failure = failure
            for request in [*dispatcher.queue, *dispatcher.open.values()]:
                request.answer.set_exception(failure)
