"""What a search and an evaluation share: checked data, folds and recipes."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from autoaug.data.dataset import Dataset
from autoaug.data.folds import Fold, make_folds
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.errors import UserError, listed
from autoaug.progress import Progress
from autoaug.scoring.metrics import Metric
from autoaug.scoring.noise import with_noisy_copies
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe


def check_count(name: str, value: float | None, least: float) -> None:
    if value is not None and not value >= least:
        raise UserError(f"`{name}` is {value}. Give {least} or more.")


@dataclass
class Setting:
    """`prefix` tells this dataset's notes from those of others in the same search."""

    dataset: Dataset
    progress: Progress
    seed: int
    prefix: str = ""
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        self.metric = Metric.of(self.dataset)
        for note in self.dataset.notes:
            self.note(note)
        if self.dataset.train.uneven:
            self.note("The classes are uneven, so baseline and policy both draw each class equally often.")

    def note(self, note: str) -> None:
        self.notes.append(self.prefix + note)
        self.progress.say(self.prefix + note)

    def part(self, train: Split, held_out: Split, settings: TextSettings) -> Part:
        noisy = self.dataset.config.objective == "robust"
        return Part(train, with_noisy_copies(held_out, settings.language) if noisy else held_out, settings, noisy)

    def fold_parts(self, rows: Split, folds: Sequence[Fold], settings: TextSettings) -> list[Part]:
        return [self.part(rows.take(f.train.tolist()), rows.take(f.held_out.tolist()), settings) for f in folds]

    def recipe(self, rows: Split, folds: int | None = None) -> Recipe:
        data = self.dataset
        return Recipe.for_rows(len(rows), data.config.training, balanced=data.train.uneven, folds=folds)

    def folds(self, rows: Split) -> list[Fold]:
        asked = self.dataset.config.search.folds
        try:
            folds = make_folds(rows, asked, self.seed)
        except UserError as error:
            raise UserError(f"{self.dataset.path}: {error}") from None
        if len(folds) < asked:
            self.note(f"The rows fill only {len(folds)} folds, not {asked}.")
        held_out = {rows.labels[n] for fold in folds for n in fold.held_out}
        if lone := [label for label in dict.fromkeys(rows.labels) if label not in held_out]:
            self.note(f"Too small to hold out, so trained on in every fold and never scored: {listed(lone)}.")
        return folds

    def require_target(self, held_out: Sequence[Split]) -> None:
        target = self.metric.target
        if target is not None and not any((split.targets == target).any() for split in held_out):
            raise UserError(
                f"{self.dataset.path}: metric: no row that can be scored has the label "
                f"{self.dataset.metric.label!r}. Add rows of that class, or choose another metric."
            )
