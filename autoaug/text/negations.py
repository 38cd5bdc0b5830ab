"""Words that turn a statement round, by language."""

from functools import cache, lru_cache

import numpy as np
import regex

from autoaug.text.arrays import Ints
from autoaug.text.batch import Batch, outline_table

# These hold in any language: English turns up in all, and the other scripts cannot be mistaken.
_ALWAYS = """
no not never none nor neither nothing nobody nowhere without cannot hardly barely scarcely non nope
dont doesnt didnt isnt arent wasnt werent cant couldnt wont wouldnt shouldnt hasnt havent hadnt aint
mustnt neednt nt
不 没 沒 无 無 未 非 别 別 勿 否 な い ず ま せ ん
не нет ни никогда ничего никто без ні немає
لا لم لن ليس ليست ما غير بدون نه نیست לא אין δεν μην όχι नहीं न मत बिना 안 못
"""
_BY_LANGUAGE = {
    "da": "ikke ingen intet aldrig nej uden",
    "de": "nicht nichts nie niemals niemand nein kein keine keinen keinem keiner keines ohne weder kaum",
    "es": "ni nunca jamás nada nadie ningún ninguno ninguna sin tampoco",
    "fr": "ne n pas jamais rien aucun aucune personne sans ni guère",
    "id": "tidak tak bukan belum jangan tanpa",
    "it": "mai niente nulla nessuno nessuna senza né neanche",
    "nl": "niet geen nooit niets niemand nee zonder",
    "no": "ikke ingen aldri nei uten",
    "pl": "nie nigdy nic nikt bez żaden ani",
    "pt": "não nao nunca jamais nada ninguém nenhum nenhuma nem sem",
    "sv": "inte ej ingen inget inga aldrig nej utan",
    "tr": "değil yok hayır hiç asla",
    "vi": "không chưa chẳng đừng",
}
_WITHIN_A_WORD = regex.compile(r"n['’ʼ´`]t\b|[않없]|아니")
_PARTS = regex.compile(r"\w+")


class Negations:
    def __init__(self, language: str) -> None:
        self._words = frozenset(f"{_ALWAYS} {_BY_LANGUAGE.get(language, '')}".split())
        self._outlines = outline_table([*self._words, *("않" * size for size in range(1, 16))])
        self.holds = lru_cache(maxsize=50_000)(self._holds)

    def _holds(self, word: str) -> bool:
        word = word.lower()
        return bool(_WITHIN_A_WORD.search(word)) or not self._words.isdisjoint(_PARTS.findall(word))

    def find(self, batch: Batch, among: Ints) -> Ints:
        """Those of these words that are a negation or hold one, as `won't` and `not-so-good` do."""
        joined = np.zeros(len(batch.start), bool)
        joined[batch.end.searchsorted(batch.joiners)] = True
        words = among[self._outlines.take(batch.outlines(among)) | joined.take(among)]
        found = map(self.holds, batch.slices(batch.start[words], batch.end[words]))
        return words[np.fromiter(found, bool, len(words))]


@cache
def negations(language: str) -> Negations:
    return Negations(language)
