"""What kind of character each code point is."""

import unicodedata
import zlib
from functools import cache

import numpy as np
import regex
from numpy.typing import NDArray

from autoaug.text.arrays import Codes, Ints, lengths

Kinds = NDArray[np.uint16]

LETTER = 1  # digits too: whatever a word is made of
UPPER = 2
SPACE = 4
BLANK = 8  # the plain space, which a deletion may take along; tabs and line breaks stay
OPENER = 16
# The kinds from here on are rare, so they are handled by position and not by passes over the batch.
RARE = DIGIT = 32
JOINER = 64  # binds two runs of letters into one word
GLUE = 128  # before a letter, a sign of an address, a handle, a path or a code
UNSPACED = 256  # of a script that puts no spaces between words
INSIDE = 512  # continues a grapheme cluster; in the table, is able to
STOP = 1024  # may end a sentence
_UNSEEN = 2048

PATTERNS = {
    LETTER: r"[\p{L}\p{N}]",
    UPPER: r"\p{Lu}",
    SPACE: r"\s",
    BLANK: " ",
    OPENER: r"[\p{Ps}\p{Pi}\"'¿¡]",
    DIGIT: r"\p{N}",
    JOINER: r"['’ʼ´`\-‐‑\u00ad]",
    STOP: r"[.!?…؟।。！？\n\t]",
    GLUE: r"[@#/\\_=%$&.:]",
    UNSPACED: r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
    r"ー\u3001-\u303f\uff01-\uff0f\uff1a-\uff1f]",
    INSIDE: r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}\p{GCB=Prepend}"
    r"\p{GCB=L}\p{GCB=V}\p{GCB=T}\p{GCB=RI}]",
}
_TESTS = {kind: regex.compile(pattern).match for kind, pattern in PATTERNS.items()}
_CLUSTER = regex.compile(r"\X")
# Filled as characters are met: classifying all of Unicode would take seconds at import.
_table = np.full(0x110000, _UNSEEN, np.uint16)


def classify(text: str, codes: Codes) -> tuple[Kinds, Ints]:
    """The kind of each character of a text that starts and ends with a line break, and the rare places."""
    kinds = _table.take(codes)
    rare = (kinds >= RARE).nonzero()[0]
    present = int(np.bitwise_or.reduce(kinds[rare]))
    if present & _UNSEEN:
        for code in set(codes[kinds == _UNSEEN].tolist()):
            _table[code] = sum(kind for kind, test in _TESTS.items() if test(chr(code)))
        return classify(text, codes)
    if present & INSIDE:
        _mark_clusters(text, codes, kinds)
        rare = (kinds >= RARE).nonzero()[0]
    return kinds, rare


def _mark_clusters(text: str, codes: Codes, kinds: Kinds) -> None:
    """Sets INSIDE on just the characters that continue a cluster, and gives them its kind."""
    breaks = (codes == ord("\n")).nonzero()[0]
    for line in np.unique(breaks.searchsorted((kinds & INSIDE).nonzero()[0])).tolist():
        start, end = int(breaks[line - 1]) + 1, int(breaks[line])
        size = lengths(_CLUSTER.findall(text, start, end))
        first = start + size.cumsum() - size
        base = kinds[first] & ~np.uint16(INSIDE)
        base[size > 1] &= LETTER | UPPER | DIGIT | UNSPACED
        kinds[start:end] = base.repeat(size) | INSIDE
        kinds[first] = base


def skip(kinds: Kinds, at: Ints, kind: int, step: int = 1) -> Ints:
    """From each place, the nearest one in the direction of `step` that is not of this kind."""
    at = at.copy()
    moving = (kinds[at] & kind).nonzero()[0]
    while len(moving):
        at[moving] += step
        moving = moving[kinds.take(at[moving], mode="clip") & kind != 0]
        moving = moving[(at[moving] > 0) & (at[moving] < len(kinds))]
    return at


@cache
def _script(code: int) -> int:
    return zlib.crc32(unicodedata.name(chr(code), "?").split()[0].encode())


def scripts(codes: Codes) -> Ints:
    """A number for the script of each letter."""
    found = np.full(len(codes), _script(ord("a")))
    others = (codes > 127).nonzero()[0]
    found[others] = [_script(code) for code in codes[others].tolist()]
    return found
