"""Finding and drawing sentences."""

import re
import string

import numpy as np

from autoaug.text.arrays import Ints, Mask, changes, clear_of
from autoaug.text.batch import outline_table
from autoaug.text.characters import BLANK, GLUE, INSIDE, LETTER, SPACE, STOP, skip
from autoaug.text.draws import uniform
from autoaug.text.picked import Picked
from autoaug.text.picking import Draw, some_of_each_row

_ABBREVIATIONS = "mr mrs ms dr prof st jr sr vs etc inc ltd co corp no fig approx dept gen gov sen rep"
_NOT_ABBREVIATED = "".join(rf"(?<!\b{word}\.)" for word in [*_ABBREVIATIONS.split(), r"\.[a-z]"])
NO_ABBREVIATION_BEFORE = rf"(?i:{_NOT_ABBREVIATED})(?<!\b[A-Z]\.)"
_MAY_ABBREVIATE = outline_table([*_ABBREVIATIONS.split(), *string.ascii_lowercase])
_END = re.compile(
    rf"""[\n\t] | [。！？]+[”’」』）]*
    | .["'”’)\]]*(?=[^\S\n]+\S) {NO_ABBREVIATION_BEFORE}""",
    re.VERBOSE,
)


def _cuts(draw: Draw) -> Ints:
    """Where a sentence ends inside a row, with more to follow."""
    batch = draw.batch
    # Most stops end their row or stand inside a word or an ellipsis, and Python need not look at those.
    inner = np.ones(len(batch.codes), bool)
    inner[0] = inner[batch.row_end] = inner[batch.row_end - 1] = False
    at = batch.places(STOP)
    at = at[inner[at]]
    at = at[(batch.codes[at] != ord(".")) | (batch.kinds[at + 1] & (LETTER | GLUE) == 0)]
    # Nor at the usual case: a stop and one space, after something that cannot be an abbreviation.
    usual = (batch.kinds[at] & SPACE == 0) & (batch.kinds[at + 1] == SPACE | BLANK) & (batch.kinds[at + 2] & SPACE == 0)
    if len(batch.end):
        word = np.maximum(batch.start.searchsorted(at) - 1, 0)
        usual &= ~_MAY_ABBREVIATE.take(batch.outlines(word)) | (batch.end[word] < at)
    match, text = _END.match, batch.text
    others = np.array([found.end() for place in at[~usual].tolist() if (found := match(text, place))], np.int64)
    cuts = np.sort(np.concatenate([at[usual] + 1, others]))
    cuts = cuts[batch.kinds[cuts] & INSIDE == 0]
    # No sentence ends inside a protected span.
    return cuts[clear_of(draw.fixed_spans(), cuts, cuts)]


def _sentences(draw: Draw) -> tuple[Picked, Ints, Ints]:
    """The sentences of rows that have several, with the index of each one's first word and of the next one's."""
    batch, cuts = draw.batch, _cuts(draw)
    rows = batch.row_end.searchsorted(cuts)
    rows = rows[changes(rows)]
    start, end = (np.sort(np.concatenate([cuts, edge[rows]])) for edge in (batch.row_start, batch.row_end))
    first, last = batch.start.searchsorted(start), batch.start.searchsorted(end)
    worded = first < last
    start, end = skip(batch.kinds, start[worded], SPACE), skip(batch.kinds, end[worded] - 1, SPACE, -1) + 1
    return draw.candidates(start, end, batch.row_end.searchsorted(start)), first[worded], last[worded]


def _without(marked: Mask, first: Ints, last: Ints) -> Mask:
    at = marked.nonzero()[0]
    return at.searchsorted(first) == at.searchsorted(last)


def each_sentence(draw: Draw) -> Picked:
    """Sentences that hold no protected word."""
    sentences, first, last = _sentences(draw)
    return sentences[_without(~draw.free(), first, last) & (uniform(sentences.keys) < draw.magnitude)]


def movable_sentences(draw: Draw) -> Picked:
    """Two or more sentences of a row. Protected words move with their sentence; labelled spans do not move."""
    sentences = _sentences(draw)[0]
    if len(draw.labelled):
        sentences = sentences[clear_of(draw.labelled, sentences.start, sentences.end)]
    return some_of_each_row(draw, sentences)
