"""Edits that turn a text's meaning round, to make hard negatives. They keep no label."""

import re

import numpy as np

from autoaug.ops.lexical import table
from autoaug.ops.registry import operation
from autoaug.text.arrays import clear_of
from autoaug.text.draws import uniform
from autoaug.text.edits import Edits
from autoaug.text.negations import negations
from autoaug.text.picked import Picked, cased_like
from autoaug.text.picking import Draw
from autoaug.text.protection import code_words

_HELPERS = "am|is|are|was|were|will|would|can|could|should|must|might"
_NEGATED = rf"\b(?:(?:{_HELPERS}|do|does|did|has|have|had) not|(?:\w+n['’]t|cannot))\b"
_DROP = re.compile(_NEGATED, re.IGNORECASE)
# A helping verb to negate, or a subject whose verb gets `never`.
_ADD = re.compile(
    rf"\b(?:{_HELPERS}|\w+['’](?:m|re|ll)|(?:i|we|you|they|he|she)(?! (?:{_HELPERS})\b))(?= \w)", re.IGNORECASE
)
_CLAUSE = re.compile(r"[^.!?;\n]+")
_IRREGULAR = {"ca": "can", "wo": "will", "sha": "shall", "ai": "is"}


@operation(languages=("en",), keeps_label=False, magnitude="share of words with an antonym that are replaced")
def antonym_replace(words: Picked) -> Edits:
    """Replaces words with their opposite."""
    known, antonyms = words.look_up(table("antonyms"))
    return known.replace(antonyms)


def _turning_points(draw: Draw) -> Picked:
    batch = draw.batch
    holds, found = negations("en").holds, []
    for clause in _CLAUSE.finditer(batch.text):
        # A second negation would not turn the clause round.
        negated = any(map(holds, clause[0].split()))
        found.append((_DROP if negated else _ADD).search(batch.text, *clause.span()))
    start, end = np.array([match.span() for match in found if match], np.int64).reshape(-1, 2).T
    coded = code_words(batch)
    clear = clear_of(np.r_[draw.fixed_spans(), np.c_[batch.start[coded], batch.end[coded]]], start, end)
    points = draw.candidates(start, end, batch.row_end.searchsorted(start))
    return points[clear & (uniform(points.keys) < draw.magnitude)]


@operation(pick=_turning_points, languages=("en",), keeps_label=False, magnitude="share of sentences turned round")
def negate(points: Picked) -> Edits:
    """Adds a negation to a sentence, or takes its negation away."""

    def turned(old: str) -> str:
        if _DROP.fullmatch(old):
            verb = re.sub(r"n['’]t$| ?not$", "", old, flags=re.IGNORECASE)
            return cased_like(verb, _IRREGULAR.get(verb.lower(), verb)) if verb else old
        return f"{old} {'never' if old.lower() in ('i', 'we', 'you', 'they', 'he', 'she') else 'not'}"

    return points.replace(list(map(turned, points.texts)))
