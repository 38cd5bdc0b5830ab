"""Finding and drawing sentences."""

import re

import numpy as np

from autoaug.text.arrays import Ints, Mask, bounds, changes
from autoaug.text.characters import INSIDE, SPACE, skip
from autoaug.text.draws import uniform
from autoaug.text.picked import Picked
from autoaug.text.picking import Draw, some_of_each_row

_ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs etc inc ltd co corp no fig approx dept gen gov sen rep"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{word}\.)" for word in [*_ABBREVIATIONS.split(), r"\.[a-z]"])
_END = re.compile(
    rf"""[.!?…؟।。！？\n\t](?:
        (?<=[\n\t]) | (?<=[。！？])[。！？”’」』）]*
        | ["'”’)\]]*(?=[^\S\n]+\S) (?i:{_NOT_ABBREVIATED}) (?<!\b[A-Z]\.)
    )""",
    re.VERBOSE,
)


def _sentences(draw: Draw) -> tuple[Picked, Ints, Ints]:
    """The sentences that have a word, with the index of each one's first word and of the next one's."""
    batch = draw.batch
    cuts = bounds(_END.finditer(batch.text))[:, 1]
    cuts = cuts[batch.kinds.take(cuts, mode="clip") & INSIDE == 0]
    fixed = draw.fixed_spans()
    # No sentence ends inside a protected span.
    cuts = cuts[np.sort(fixed[:, 0]).searchsorted(cuts) == np.sort(fixed[:, 1]).searchsorted(cuts, "right")]
    words = batch.start.searchsorted(cuts)
    worded = changes(words)[1:]
    start = skip(batch.kinds, cuts[:-1][worded], SPACE)
    end = skip(batch.kinds, cuts[1:][worded] - 1, SPACE, -1) + 1
    return (
        draw.candidates(start, end, batch.row_end.searchsorted(start)),
        words[:-1][worded],
        words[1:][worded],
    )


def _without(marked: Mask, first: Ints, last: Ints) -> Mask:
    at = marked.nonzero()[0]
    return at.searchsorted(first) == at.searchsorted(last)


def each_sentence(draw: Draw) -> Picked:
    """Sentences that hold no protected word."""
    sentences, first, last = _sentences(draw)
    return sentences[_without(~draw.free(), first, last) & (uniform(sentences.keys) < draw.magnitude)]


def movable_sentences(draw: Draw) -> Picked:
    """Two or more sentences of a row. Protected words move with their sentence; labelled spans do not move."""
    sentences, first, last = _sentences(draw)
    labelled = np.zeros(len(draw.batch.start), bool)
    labelled[draw.batch.words_within(draw.labelled[:, 0], draw.labelled[:, 1])] = True
    return some_of_each_row(draw, sentences[_without(labelled, first, last)])
