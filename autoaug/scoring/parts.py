"""Rows to train on, rows to predict, and what may be learned."""

from dataclasses import dataclass
from functools import cached_property

from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.ops.corpus import Corpus
from autoaug.policy import make_corpus


@dataclass(frozen=True)
class Part:
    """Operations see `corpus` alone, so nothing held out can leak.

    With `noisy`, the second half of the held-out rows are noisy copies of the first.
    """

    train: Split
    held_out: Split
    settings: TextSettings
    noisy: bool = False

    @cached_property
    def corpus(self) -> Corpus:
        return make_corpus(self.train.texts, self.train.labels, self.settings)
