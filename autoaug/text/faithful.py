"""Cutting a text into passages for a model to say again, and checking what it says."""

from collections import Counter

import numpy as np
import regex

from autoaug.text.arrays import encode
from autoaug.text.batch import Batch
from autoaug.text.characters import scripts
from autoaug.text.negations import negations
from autoaug.text.protection import Protection, code_words
from autoaug.text.sentences import NO_ABBREVIATION_BEFORE

# A sentence, or as many words of a long one as a small model says again without losing any.
_PASSAGE = regex.compile(
    rf"""\S (?:
        [^\n\t]{{0,240}}? (?: [。！？]+ | [.!?]["'”’)]*(?=\s){NO_ABBREVIATION_BEFORE} | (?=\s*(?:[\n\t]|$)) )
        | [^\n\t]{{0,240}}(?=\s)
        | \X{{0,120}}
    )""",
    regex.VERBOSE,
)
_LETTERS, _SYMBOLS = regex.compile(r"\p{L}"), regex.compile(r"[\p{S}\p{Co}]|<\||\|>")
_MARKERS = regex.compile(r"<unk>|\[(?:UNK|MASK)\]|<mask>|<extra_id|##\w|\ufffd|[\n\t]")


def passages(text: str) -> list[tuple[int, int]]:
    """The (start, end) of each that has two letters or more."""
    return [
        (m.start(), m.start() + len(m[0].rstrip())) for m in _PASSAGE.finditer(text) if len(_LETTERS.findall(m[0])) > 1
    ]


def clean(new: str, old: str = "") -> bool:
    """Whether a model's text has words, and none of a model's own marks that the old text lacked."""
    return bool(_LETTERS.search(new)) and not Counter(_MARKERS.findall(new)) - Counter(_MARKERS.findall(old))


def faithful(old: str, new: str, protection: Protection) -> bool:
    """Whether a rewording has kept what edits keep, the script and roughly the length."""
    if not (clean(new, old) and len(old) / 2 - 10 <= len(new) <= 2 * len(old) + 10 and protection.survives(old, new)):
        return False
    batch = Batch([old, new])
    negated = batch.row[negations(protection.language).find(batch, np.arange(len(batch.start)))]
    coded, spans = code_words(batch), protection.spans(batch)
    kept = [*batch.slices(batch.start[coded], batch.end[coded]), *batch.slices(spans[:, 0], spans[:, 1])]
    letters, others = _LETTERS.findall(old), _LETTERS.findall(new)
    script = scripts(encode("".join(letters))).tolist()
    usual = Counter(script).most_common(1)[0][0]
    kept += [*_SYMBOLS.findall(old), *(letter for letter, its in zip(letters, script, strict=True) if its != usual)]
    return (
        (0 in negated) == (1 in negated)
        and all(part in old and part in new for part in kept)
        and set(scripts(encode("".join(others))).tolist()) <= set(script)
    )
