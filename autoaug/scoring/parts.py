"""Rows to train on, rows to predict, and what may be learned."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from autoaug.data.settings import TextSettings
from autoaug.data.split import Ints, Split
from autoaug.ops.corpus import Corpus
from autoaug.policy import Step, make_corpus
from autoaug.text.arrays import Mask
from autoaug.writing.prompts import answers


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
        return make_corpus(self.train.texts, self.train.labels, self.settings, task=self.train.task)


def part_of_each_row(parts: Sequence[Part]) -> Ints:
    return np.arange(len(parts)).repeat([len(part.held_out) for part in parts])


def noisy_rows(parts: Sequence[Part]) -> Mask | None:
    return np.concatenate([np.repeat([False, True], len(p.held_out) // 2) for p in parts]) if parts[0].noisy else None


def prepare(steps: Sequence[Step], parts: Sequence[Part], say: Callable[[str], None]) -> None:
    """Runs the generators now, for all parts at once, so that their cost is told first and no trial waits for one.

    What they made then travels to a cluster's workers inside the parts.
    """
    work = [(step.operation, step.options, part.corpus) for step in steps if step.alias for part in parts]
    for op, options, corpus in work:
        if op.learn and not op.asks:
            corpus.learn(op.learn, options)
    if prompts := [prompt for op, options, corpus in work if op.asks for prompt in corpus.learn(op.asks, options)]:
        answers(prompts, say)
    for op, options, corpus in work:
        if op.learn:
            corpus.learn(op.learn, options)
