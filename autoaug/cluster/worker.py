"""The Tune trainable. Its actor is reused from job to job, so it keeps its model and its encoded rows."""

import os
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import ray
from ray import cloudpickle, tune

from autoaug.cluster.cargo import Cargo
from autoaug.errors import UserError


@dataclass(frozen=True, repr=False)
class Job:
    """`shared` is the first argument in the object store, and `call` the pickled function and other arguments."""

    shared: Any
    call: bytes


class Worker(tune.Trainable):
    def setup(self, config: dict[str, Any], cargo: Cargo, operations: bytes, pause: float) -> None:  # type: ignore[override]
        self._pause, self._answered = pause, False
        self._shared: dict[Any, Any] = {}
        self._scratch = TemporaryDirectory()
        # Ray leaves every card in view of a trial that was given none.
        if not ray.get_gpu_ids():
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        cargo.unpack(operations, Path(self._scratch.name))

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self._answered = False
        return True

    def step(self) -> dict[str, Any]:
        """Runs the job, and after that only waits: Tune ends an actor whose trial stops with none to follow."""
        if self._answered:
            time.sleep(self._pause)
            return {}
        self._answered, job = True, self.config["job"]
        try:
            if job.shared not in self._shared:
                self._shared[job.shared] = cloudpickle.loads(ray.get(job.shared))
            function, arguments = cloudpickle.loads(job.call)
            answer = function(self._shared[job.shared], *arguments)
        except UserError as error:
            answer = error
        except Exception as error:
            # The error's own class may not exist on the driver.
            built_in = type(error).__module__ == "builtins"
            answer = error if built_in else RuntimeError(f"{type(error).__name__}: {error}")
            answer.add_note(traceback.format_exc())
        return {"answer": cloudpickle.dumps(answer), "node": ray.get_runtime_context().get_node_id()}

    def cleanup(self) -> None:
        self._scratch.cleanup()
