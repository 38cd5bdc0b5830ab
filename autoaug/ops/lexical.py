"""Edits that look words up: in the package's English tables, or in the user's lexicon."""

import gzip
import re
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from autoaug.ops.corpus import Corpus
from autoaug.ops.registry import operation
from autoaug.text.edits import Edits
from autoaug.text.phrases import Phrases, entry_key, folded
from autoaug.text.picked import Picked, cased_like

# After a phrase that must keep its form: the `don't` of `Why don't you`, and the `it is` of `Yes, it is.`
_SET_FORM = re.compile(r"(?<=n['’]t) +(?:i|you|he|she|it|we|they|there)\b|(?<!n['’]t)(?<!not)(?! +\w)", re.IGNORECASE)


@cache
def table(name: str) -> dict[str, tuple[str, ...]]:
    """A file of `tables/`, whose lines hold a word and then its options."""
    lines = gzip.decompress((Path(__file__).parent / "tables" / f"{name}.txt.gz").read_bytes()).decode()
    return {words[0]: tuple(words[1:]) for words in map(str.split, lines.splitlines())}


class Lexicon(Phrases):
    """Phrases with what each may become."""

    def __init__(self, entries: Mapping[str, Sequence[str]]) -> None:
        super().__init__(entries)
        self._as_written = frozenset(entries)
        self._options: dict[str, list[str]] = {}
        for phrase, options in entries.items():
            self._options.setdefault(entry_key(phrase), []).extend(options)

    def replace(self, phrases: Picked) -> Edits:
        found = phrases.texts
        chosen = phrases.choose([self._options.get(phrase) or self._options[folded(phrase)] for phrase in found])
        # The capitals of an entry such as `MI` are its spelling, and must not carry over to `heart attack`.
        pairs = zip(found, chosen, strict=True)
        return phrases.replace([new if old in self._as_written else cased_like(old, new) for old, new in pairs])


def users_lexicon(corpus: Corpus) -> Lexicon:
    return Lexicon(corpus.lexicon or {})


def contractions(_: Corpus) -> Lexicon:
    helpers = "do does did is are was were has have had could would should must"
    short = {f"{verb} not": f"{verb}n't" for verb in helpers.split()}
    short |= {"will not": "won't", "cannot": "can't", "i am": "i'm"}
    short |= {f"{who} will": f"{who}'ll" for who in ("i", "you", "he", "she", "it", "we", "they")}
    short |= {f"{who} are": f"{who}'re" for who in ("you", "we", "they")}
    entries = {long: [brief] for long, brief in short.items()} | {brief: [long] for long, brief in short.items()}
    # One way only: `it's` and `I'd` each stand for two things, and `I have a car` does not contract.
    entries |= {f"{who} is": [f"{who}'s"] for who in ("he", "she", "it", "that", "there", "what", "who", "where")}
    entries |= {f"{who} would": [f"{who}'d"] for who in ("i", "you", "he", "she", "we", "they")}
    entries |= {f"{who}'ve": [f"{who} have"] for who in ("i", "you", "we", "they", "could", "would", "should")}
    entries |= {"can not": ["can't"], "let's": ["let us"]}
    # The next word settles what `'s` stands for.
    for who in ("he", "she", "it", "that", "there", "what"):
        entries |= {f"{who}'s {word}": [f"{who} is {word}"] for word in ("a", "an", "the", "my", "your", "very")}
    return Lexicon(entries)


@operation(languages=("en",), magnitude="share of words with a synonym that are replaced")
def synonym_replace(words: Picked) -> Edits:
    """Replaces words with a synonym of a common sense, in the same inflection."""
    known, synonyms = words.look_up(table("synonyms"))
    return known.replace(synonyms)


@operation(languages=("en",), magnitude="share of words with a synonym that get one")
def synonym_insert(words: Picked) -> Edits:
    """Adds a synonym after a word."""
    known, synonyms = words.look_up(table("synonyms"))
    return known.insert([word if word.isupper() else word.lower() for word in synonyms])


@operation(languages=("en",), magnitude="share of nouns, verbs and adjectives edited")
def inflect(words: Picked) -> Edits:
    """Changes a word's number, tense or degree."""
    known, forms = words.look_up(table("inflections"))
    return known.replace(forms)


@operation(languages=("en",), magnitude="share of often misspelt words edited")
def misspell(words: Picked) -> Edits:
    """Makes spelling mistakes that people really make."""
    known, mistakes = words.look_up(table("misspellings"))
    return known.replace(mistakes)


@operation(learn=contractions, pick=None, languages=("en",), magnitude="share of such phrases changed")
def contraction(phrases: Picked, lexicon: Lexicon) -> Edits:
    """Contracts `do not` and expands `don't`."""
    text = phrases.batch.text
    return lexicon.replace(phrases[np.array([not _SET_FORM.match(text, end) for end in phrases.end.tolist()])])


@operation(learn=users_lexicon, pick=None, needs=("lexicon",), magnitude="share of the lexicon's terms replaced")
def lexicon_replace(phrases: Picked, lexicon: Lexicon) -> Edits:
    """Replaces terms with synonyms or abbreviations from your own table."""
    return lexicon.replace(phrases)
