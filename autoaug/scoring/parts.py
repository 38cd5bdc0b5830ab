"""Rows, their folds, and what may be learned from each fold."""

from dataclasses import dataclass
from functools import cached_property

from autoaug.data.folds import Fold
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.ops.corpus import Corpus
from autoaug.policy import make_corpus


@dataclass(frozen=True)
class Part:
    """Rows to train on and rows to predict. Operations see `corpus` alone, so nothing held out can leak."""

    train: Split
    held_out: Split
    settings: TextSettings

    @cached_property
    def corpus(self) -> Corpus:
        return make_corpus(self.train.texts, self.train.labels, self.settings)


def fold_parts(rows: Split, folds: list[Fold], settings: TextSettings) -> list[Part]:
    return [Part(rows.take(fold.train.tolist()), rows.take(fold.held_out.tolist()), settings) for fold in folds]
