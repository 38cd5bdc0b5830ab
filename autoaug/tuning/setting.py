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

_ROWS_TO_COUNT = 1000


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
    own_trainer: bool = False
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        check_count("seed", self.seed, 0)
        self.metric = Metric.of(self.dataset)
        if self.own_trainer and not (task := self.dataset.train.task).one_label:
            raise UserError(f"`trainer=` is for tasks with one label for each row, and this one is {task.name}.")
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
        return Recipe.for_rows(len(rows), data.config.training, balanced=data.train.uneven, folds=folds, task=rows.task)

    def folds(self, rows: Split) -> list[Fold]:
        asked = self.dataset.config.search.folds
        try:
            folds = make_folds(rows, asked, self.seed)
        except UserError as error:
            raise UserError(f"{self.dataset.path}: {error}") from None
        if len(folds) < asked:
            self.note(f"The rows fill only {len(folds)} folds, not {asked}.")
        held_out = {target for fold in folds for n in fold.held_out for target in rows.members[n]}
        if lone := [label for n, label in enumerate(rows.classes) if n in set(rows.targets) - held_out]:
            self.note(f"Too small to hold out, so trained on in every fold and never scored: {listed(lone)}.")
        return folds

    def note_truncation(self, rows: Split) -> None:
        most = self.recipe(rows).max_length
        some = rows.fields[:: len(rows) // _ROWS_TO_COUNT + 1]
        inputs = [[" ".join(fields)] if rows.task.reads == "words" else fields for fields in some]
        # Few characters make more than one token, so short rows need no model loaded.
        if self.own_trainer or all(len(text) < most for texts in inputs for text in texts):
            return
        from autoaug.models.encoder import load_encoder

        encoder = load_encoder(self.dataset.settings.model)
        most = min(most, encoder.longest)
        if cut := sum(any(len(tokens) >= most for tokens in encoder.tokenize(texts, most)) for texts in inputs):
            self.note(
                f"The encoder truncates {max(cut / len(some), 0.01):.0%} of the rows at {most} tokens, though they are "
                f"augmented whole.{' `training: {max_length: N}` raises that.' * (most < encoder.longest)}"
            )

    def require_target(self, held_out: Sequence[Split]) -> None:
        target = self.metric.target
        if target is not None and not any(target in some for split in held_out for some in split.members):
            raise UserError(
                f"{self.dataset.path}: metric: no row that can be scored has the label "
                f"{self.dataset.metric.label!r}. Add rows of that class, or choose another metric."
            )
