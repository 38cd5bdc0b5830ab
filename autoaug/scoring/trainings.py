"""Running trainings: the built-in trainer's on all cores and only once, the user's own one by one."""

from collections.abc import Callable, Sequence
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
from autoaug.scoring.loss import Floats
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe

Trainer = Callable[[Split, Augmenter, list[str], int], Any]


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
        rows = [train.texts, train.targets.tolist(), list(map(str, train.classes)), self.part.held_out.texts]
        return digest([self.policy.to_dict()["sub_policies"], settings, asdict(self.recipe), self.seed, rows])


class Trainings:
    """With a `folder`, the built-in trainer's results outlive the process. A user's trainer may have changed."""

    def __init__(self, trainer: Trainer | None, progress: Progress, folder: Path | None = None) -> None:
        self._trainer, self._progress = trainer, progress
        self._folder = None if trainer else folder
        self._done: dict[str, Floats] = {}

    def run(self, trainings: Sequence[Training]) -> list[Floats]:
        keys = [training.key for training in trainings]
        jobs = []
        for key, training in dict(zip(keys, trainings, strict=True)).items():
            if key not in self._done and self._folder and (self._folder / f"{key}.npy").exists():
                self._done[key] = np.load(self._folder / f"{key}.npy")
                self._progress.advance(training.recipe.steps)
            if key not in self._done:
                jobs.append((key, training, training.policy.fit_corpus(training.part.corpus)))
        if self._trainer:
            for key, training, augment in jobs:
                self._done[key] = self._users(self._trainer, training, augment)
        elif jobs:
            self._built_in(jobs)
        return [self._done[key] for key in keys]

    def _built_in(self, jobs: list[tuple[str, Training, Augmenter]]) -> None:
        # Imported late, so that a mistake in the user's files is reported without the wait for torch.
        from autoaug.models.workers import run_all
        from autoaug.scoring.finetune import fine_tune, memory_needed

        def run(job: tuple[str, Training, Augmenter]) -> None:
            key, training, augment = job
            part, recipe = training.part, training.recipe
            self._done[key] = fine_tune(
                part.settings.model,
                recipe,
                part.train,
                augment,
                part.held_out.texts,
                training.seed,
                self._progress.advance,
            )
            if self._folder:
                with replacing(self._folder / f"{key}.npy") as scratch:
                    np.save(scratch, self._done[key])

        run_all(run, jobs, bytes_each=memory_needed(jobs[0][1].part.settings.model))

    def _users(self, trainer: Trainer, training: Training, augment: Augmenter) -> Floats:
        train, held_out = training.part.train, training.part.held_out
        # Copies, so that a trainer which extends or shuffles its rows cannot change those of the next one.
        answer = trainer(train.take(range(len(train))), augment, list(held_out.texts), training.seed)
        probabilities = np.array(answer.tolist() if hasattr(answer, "tolist") else answer)
        shape = (len(held_out), len(train.classes))
        if probabilities.shape != shape or probabilities.dtype.kind not in "fiu":
            raise UserError(
                f"The trainer returned shape {probabilities.shape}, not {shape}. Return one row of probabilities "
                "for each held-out text, with a column for each of `rows.classes`."
            )
        if not ((probabilities >= 0).all() and np.allclose(probabilities.sum(1), 1, atol=0.02)):
            raise UserError("The trainer's rows are not probabilities that sum to one. Apply a softmax to logits.")
        self._progress.advance(training.recipe.steps)
        return probabilities.astype(np.float64)
