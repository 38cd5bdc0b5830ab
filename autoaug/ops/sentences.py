"""Edits of whole sentences."""

import numpy as np

from autoaug.ops.registry import operation
from autoaug.text.arrays import changes
from autoaug.text.edits import Edits
from autoaug.text.picked import Picked
from autoaug.text.sentences import each_sentence, movable_sentences


@operation(pick=each_sentence, magnitude="share of sentences deleted, of those with no protected word")
def sentence_delete(sentences: Picked) -> Edits:
    """Deletes sentences."""
    return sentences.delete()


@operation(pick=movable_sentences, magnitude="share of sentences moved")
def sentence_shuffle(sentences: Picked) -> Edits:
    """Changes the order of sentences."""
    # Each row's sentences stand in a random ring and move on by one, so that none stays in place.
    row = sentences.row
    ring = np.lexsort((sentences.random(), row))
    first = changes(row).nonzero()[0]
    following = np.arange(1, len(row) + 1)
    following[np.append(first[1:], len(row)) - 1] = first
    source = np.empty_like(ring)
    source[ring] = ring[following]
    return sentences.replace(sentences.pieces[source])
