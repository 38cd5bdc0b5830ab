"""Edits of one letter in a word."""

import string
from collections.abc import Mapping, Sequence

import numpy as np

from autoaug.ops.registry import operation
from autoaug.text.arrays import Ints, Mask, Pieces, lengths, ranges
from autoaug.text.characters import INSIDE, LETTER, UNSPACED, UPPER, scripts
from autoaug.text.edits import Edits
from autoaug.text.picked import Picked


class _Confusions:
    """What each ASCII letter can turn into. Other letters are left alone, so no script gains Latin ones."""

    def __init__(self, table: Mapping[str, Sequence[str]]) -> None:
        options = [table.get(chr(code), ()) for code in range(129)]
        self._pieces = Pieces.of([option for some in options for option in some])
        self._count = lengths(options)
        self._first = self._count.cumsum() - self._count
        self._known = self._count > 0

    def __call__(self, words: Picked) -> Edits:
        batch = words.batch

        def known(at: Ints) -> Mask:
            plain = self._known.take(batch.codes.take(at), mode="clip")
            return plain & (batch.kinds.take(at + 1) & INSIDE == 0) if batch.has(INSIDE) else plain

        letters = words.letter(known)
        code = letters.initials
        return letters.replace(self._pieces[self._first[code] + letters.integers(self._count[code])])


def _neighbours() -> dict[str, str]:
    rows = ["qwertyuiop", "asdfghjkl", "zxcvbnm"]
    keys = {key: (x + 0.4 * y, y) for y, row in enumerate(rows) for x, key in enumerate(row)}
    near = {
        key: "".join(other for other, (u, v) in keys.items() if other != key and max(abs(u - x), abs(v - y)) < 1.1)
        for key, (x, y) in keys.items()
    }
    return near | {key.upper(): others.upper() for key, others in near.items()}


_KEYBOARD = _Confusions(_neighbours())
_OCR_LOOKALIKES = """
a:o,e b:6,h c:e,o d:cl e:c,o f:t g:9,q h:b,li i:1,l j:i k:lc l:1,I m:rn,nn n:ri,u o:0,c q:g r:n,t s:5 t:f,l
u:v,n v:u,y w:vv y:v z:2 A:4 B:8,R C:G,O D:O,0 E:F F:E,P G:6,C H:N I:1,l L:I M:N N:M O:0,Q P:F Q:O R:B S:5,8
T:7,I U:V V:U W:VV Z:2
"""
_OCR = _Confusions({entry[0]: entry[2:].split(",") for entry in _OCR_LOOKALIKES.split()})
_ALPHABET = Pieces.of(string.ascii_lowercase + string.ascii_uppercase)


def _other_letters(letters: Picked, upper: Mask) -> Pieces:
    """For each letter another of its script: from a to z for ASCII, else one that its own row has."""
    batch, code = letters.batch, letters.initials
    new = _ALPHABET[((code & 31) + letters.integers(25)) % 26 + 26 * upper]
    foreign = (code > 127).nonzero()[0]
    if not len(foreign):
        return new
    some = letters[foreign]
    pool = ((batch.codes > 127) & (batch.kinds & (LETTER | INSIDE) == LETTER)).nonzero()[0]
    first = pool.searchsorted(batch.row_start[some.row])
    at = pool[first + some.integers(pool.searchsorted(batch.row_end[some.row]) - first)]
    at = np.where(scripts(batch.codes[at]) == scripts(some.initials), at, some.start)
    new.start[foreign], new.size[foreign] = at + len(new.codes), letters.letter_end(at) - at
    return Pieces(np.concatenate([new.codes, batch.codes]), new.start, new.size)


@operation()
def keyboard_typo(words: Picked) -> Edits:
    """Hits a neighbouring key of a QWERTY keyboard."""
    return _KEYBOARD(words)


@operation()
def ocr_error(words: Picked) -> Edits:
    """Misreads a letter as a scanner does."""
    return _OCR(words)


@operation()
def char_insert(words: Picked) -> Edits:
    """Adds a random letter."""
    letters, kinds = words.letter(), words.batch.kinds
    # Only inside capitals is the new letter one: after the first letter of a name it is not.
    upper = kinds[letters.start] & (kinds[letters.start - 1] | kinds[letters.end]) & UPPER != 0
    return letters.append(_other_letters(letters, upper))


@operation()
def char_substitute(words: Picked) -> Edits:
    """Replaces a letter with a random one."""
    letters = words.letter()
    return letters.replace(_other_letters(letters, letters.case > 0))


@operation(magnitude="share of words of two or more letters edited")
def char_delete(words: Picked) -> Edits:
    """Drops a letter."""
    return words[words.letter_end(words.start) < words.end].letter().replace("")


@operation(magnitude="share of words of two or more letters edited")
def char_swap(words: Picked) -> Edits:
    """Swaps two neighbouring letters."""
    batch = words.batch

    def before_another(at: Ints) -> Mask:
        after = words.letter_end(at)
        kinds = batch.kinds.take(after) | (batch.kinds.take(at) & UNSPACED)
        return (kinds & (LETTER | UNSPACED) == LETTER) & (batch.codes.take(at) != batch.codes.take(after))

    first = words.letter(before_another)
    end = words.letter_end(first.end)
    start = np.stack([first.end, first.start], axis=1).ravel()
    size = np.stack([end - first.end, first.end - first.start], axis=1).ravel()
    both = end - first.start
    return Edits(first.start, end, Pieces(batch.codes[ranges(start, size)], both.cumsum() - both, both))


@operation()
def case_change(words: Picked) -> Edits:
    """Writes a word in lower case, in capitals or with a capital first."""
    options = [
        [form for form in (word.lower(), word.upper(), word.capitalize()) if form != word] for word in words.texts
    ]
    return words.replace(words.choose(options))
