"""Running trainings, each only once: on the cluster, on all cores, or one by one for the user's own trainer."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from autoaug.augmenter import Augmenter
from autoaug.data.split import Split
from autoaug.documents import digest, replacing
from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.progress import Progress
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.tasks.base import Floats

Trainer = Callable[[Split, Augmenter, list[Any], int], Any]


@dataclass(frozen=True)
class Training:
    policy: Policy
    part: Part
    recipe: Recipe
    seed: int

    @property
    def key(self) -> str:
        """Covers all that shapes the result. The held-out labels do not."""
        train, settings = self.part.train, self.part.settings.model_dump()
        rows = [train.digest, list(map(str, train.classes)), self.part.held_out.texts]
        return digest([self.policy.to_dict()["sub_policies"], settings, asdict(self.recipe), self.seed, rows])


def train(
    part: Part,
    policy: Policy,
    recipe: Recipe,
    seed: int,
    trainer: Trainer | None,
    on_step: Callable[[], None] = lambda: None,
) -> Floats:
    """The held-out rows' probabilities, from the user's trainer or else the built-in one."""
    augment, rows, held_out = policy.fit_corpus(part.corpus), part.train, part.held_out.texts
    if not trainer:
        # Imported late, so that a mistake in the user's files is reported without the wait for torch.
        from autoaug.scoring.finetune import fine_tune

        return fine_tune(part.settings.model, recipe, rows, augment, held_out, seed, on_step)
    # Copies, so that a trainer which extends or shuffles its rows cannot change those of the next one.
    answer = trainer(rows.take(range(len(rows))), augment, list(held_out), seed)
    probabilities = np.array(answer.tolist() if hasattr(answer, "tolist") else answer)
    shape = (len(held_out), len(rows.classes))
    if probabilities.shape != shape or probabilities.dtype.kind not in "fiu":
        raise UserError(
            f"The trainer returned shape {probabilities.shape}, not {shape}. Return one row of probabilities "
            "for each held-out text, with a column for each of `rows.classes`."
        )
    if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(1), 1, atol=0.02)):
        raise UserError("The trainer's rows are not probabilities that sum to one. Apply a softmax to logits.")
    return probabilities.astype(np.float64)


class Trainings:
    """With a `folder`, the built-in trainer's results outlive the process. A user's trainer may have changed."""

    def __init__(
        self, trainer: Trainer | None, progress: Progress, folder: Path | None = None, cluster: Executor | None = None
    ) -> None:
        self._trainer, self._progress, self._cluster = trainer, progress, cluster
        self._folder = None if trainer else folder
        self._done: dict[str, Floats] = {}

    def run(self, trainings: Sequence[Training]) -> list[Floats]:
        keys = [training.key for training in trainings]
        jobs = {key: one for key, one in zip(keys, trainings, strict=True) if key not in self._done}
        for key in list(jobs):
            if self._folder and (self._folder / f"{key}.npy").exists():
                self._done[key] = np.load(self._folder / f"{key}.npy")
                self._progress.advance(jobs.pop(key).recipe.steps)
        if self._cluster or self._trainer:
            for key, probabilities in self._elsewhere(jobs):
                self._keep(key, probabilities)
                self._progress.advance(jobs[key].recipe.steps)
        elif jobs:
            self._on_all_cores(jobs)
        return [self._done[key] for key in keys]

    def _elsewhere(self, jobs: dict[str, Training]) -> Iterator[tuple[str, Floats]]:
        calls = {key: (one.part, one.policy, one.recipe, one.seed, self._trainer) for key, one in jobs.items()}
        if not self._cluster:
            return ((key, train(*call)) for key, call in calls.items())
        futures = {self._cluster.submit(train, *call): key for key, call in calls.items()}
        return ((futures[future], future.result()) for future in as_completed(futures))

    def _on_all_cores(self, jobs: dict[str, Training]) -> None:
        from autoaug.models.workers import run_all
        from autoaug.scoring.finetune import memory_needed

        def run(key: str) -> None:
            one = jobs[key]
            self._keep(key, train(one.part, one.policy, one.recipe, one.seed, None, self._progress.advance))

        # Fitted first, so that what trainings share is learned once and with all cores.
        for one in jobs.values():
            one.policy.fit_corpus(one.part.corpus)
        run_all(run, list(jobs), bytes_each=max(memory_needed(one.part.settings.model) for one in jobs.values()))

    def _keep(self, key: str, probabilities: Floats) -> None:
        self._done[key] = probabilities
        if self._folder:
            with replacing(self._folder / f"{key}.npy") as scratch:
                np.save(scratch, probabilities)
