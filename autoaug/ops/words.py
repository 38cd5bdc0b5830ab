"""Edits of whole words that need no table."""

import numpy as np

from autoaug.ops.registry import operation
from autoaug.text.arrays import Pieces
from autoaug.text.characters import LETTER
from autoaug.text.edits import Edits
from autoaug.text.picked import Picked
from autoaug.text.picking import word_pairs, word_run

_MARKS = Pieces.of(".,;:!?。，；：！？")


@operation()
def word_delete(words: Picked) -> Edits:
    """Deletes words."""
    return words.delete()


@operation(pick=word_run)
def span_delete(words: Picked) -> Edits:
    """Deletes one run of words."""
    return words.delete()


@operation(pick=word_pairs)
def word_swap(words: Picked) -> Edits:
    """Swaps neighbouring words."""
    return words.replace(words.pieces[np.arange(len(words)) ^ 1])


@operation()
def word_repeat(words: Picked) -> Edits:
    """Says a word twice."""
    return words.insert(words.pieces)


@operation()
def word_blank(words: Picked, *, blank: str = "_") -> Edits:
    """Puts a blank in place of a word."""
    return words.replace(blank)


@operation(magnitude="share of words of four or more letters edited")
def word_split(words: Picked) -> Edits:
    """Puts a space inside a word."""
    kinds = words.batch.kinds
    long = words[(words.end - words.start >= 4) & ~words.unspaced]
    return long.letter(lambda at: kinds.take(words.letter_end(at)) & LETTER != 0).append(" ")


@operation(magnitude="share of words that a mark is put after")
def punctuation_insert(words: Picked) -> Edits:
    """Adds punctuation marks."""
    return words.append(_MARKS[words.integers(6) + 6 * words.unspaced])
