"""Makes the English word tables in autoaug/ops/tables. NOTICE, in that folder, credits their sources.

apt-get install wordnet-base wordnet-sense-index
pip install lemminflect==0.2.3 codespell==2.4.3
python scripts/make_tables.py /usr/share/wordnet
"""

import gzip
import sys
from collections import Counter, defaultdict
from collections.abc import Container
from difflib import SequenceMatcher
from importlib.resources import files
from pathlib import Path

import lemminflect

from autoaug.text.function_words import FUNCTION_WORDS
from autoaug.text.negations import negations

TABLES = Path(__file__).parent.parent / "autoaug" / "ops" / "tables"
FILES = [("NOUN", "noun"), ("VERB", "verb"), ("ADJ", "adj"), ("ADV", "adv")]
PARTS = {"1": "NOUN", "2": "VERB", "3": "ADJ", "4": "ADV", "5": "ADJ"}
Sense = tuple[str, str]


def usable(word: str) -> bool:
    """WordNet knows `it`, `can`, `will` and `may` only as information technology, a tin, a testament and a month."""
    return word.isalpha() and len(word) > 2 and word not in FUNCTION_WORDS and not negations("en").holds(word)


def read_senses(folder: Path) -> dict[tuple[str, str], list[tuple[Sense, int]]]:
    """For each lemma and part of speech, its senses from the commonest on, with their tagged counts."""
    senses = defaultdict(list)
    for line in (folder / "index.sense").read_text().splitlines():
        key, offset, rank, count = line.split()
        lemma, rest = key.split("%")
        senses[lemma, PARTS[rest[0]]].append((int(rank), (PARTS[rest[0]], offset), int(count)))
    return {key: [(sense, count) for _, sense, count in sorted(found)] for key, found in senses.items()}


def read_synsets(folder: Path) -> tuple[dict[Sense, list[str]], dict[Sense, Sense]]:
    """The lower-case lemmas of each synset, and the head of each satellite adjective."""
    members, heads = {}, {}
    for part, name in FILES:
        for line in (folder / f"data.{name}").read_text().splitlines():
            if line.startswith(" "):
                continue
            fields = line.split(" | ")[0].split()
            words = [word.split("(")[0] for word in fields[4 : 4 + 2 * int(fields[3], 16) : 2]]
            # Usage domains mark slurs, obscenities and slang, which no one wants added to their data.
            members[part, fields[0]] = [] if ";u" in fields else [word for word in words if word.islower()]
            if fields[2] == "s" and "&" in fields:
                heads[part, fields[0]] = (part, fields[fields.index("&") + 1])
    return members, heads


def common(senses: list[tuple[Sense, int]], share: float) -> list[Sense]:
    total = sum(count for _, count in senses)
    return [sense for n, (sense, count) in enumerate(senses) if n == 0 or (count and count >= share * total)]


def forms(lemma: str, part: str) -> dict[str, str]:
    """A lemma's usual spelling for each Penn tag."""
    found = {tag: spellings[0] for tag, spellings in lemminflect.getAllInflections(lemma, part).items()}
    if "VBD" in found:
        found.setdefault("VBN", found["VBD"])
    return found or {{"NOUN": "NN", "VERB": "VB", "ADJ": "JJ", "ADV": "RB"}[part]: lemma}


def read_opposites(folder: Path) -> dict[tuple[str, Sense], list[str]]:
    """The direct antonyms of each lemma in each of its senses."""
    lines = {
        (part, line[:8]): line.split(" | ")[0].split()
        for part, name in FILES
        for line in (folder / f"data.{name}").read_text().splitlines()
        if not line.startswith(" ")
    }

    def lemma(sense: Sense, number: str) -> str:
        return lines[sense][2 + 2 * int(number, 16)].split("(")[0]

    opposites = defaultdict(list)
    for sense, fields in lines.items():
        for at in (n for n, field in enumerate(fields) if field == "!"):
            own, other = fields[at + 3][:2], fields[at + 3][2:]
            opposites[lemma(sense, own), sense].append(lemma((sense[0], fields[at + 1]), other))
    return opposites


def make_tables(folder: Path) -> tuple[dict[str, list[str]], ...]:
    opposites = read_opposites(folder)
    senses = read_senses(folder)
    members, heads = read_synsets(folder)
    frequency = Counter({key: sum(count for _, count in found) for key, found in senses.items()})
    satellites = defaultdict(list)
    for satellite, head in heads.items():
        satellites[head].append(satellite)
    inflected = {key: forms(*key) for key in senses if key[0].isalpha()}
    readings = defaultdict(list)
    for key, by_tag in inflected.items():
        for word in set(by_tag.values()):
            readings[word].append(key)

    synonyms, inflections, antonyms = {}, {}, {}
    for word in filter(usable, readings):
        # With no tagger at run time, a word is taken in its commonest reading.
        lemma, part = max(readings[word], key=lambda key: (frequency[key], key[0] == word, key))
        if lemma in FUNCTION_WORDS:
            continue
        tags = [tag for tag, form in inflected[lemma, part].items() if form == word]
        if word == lemma:
            tags = [min(tags, key=len)]
        if part != "ADV":
            inflections[word] = sorted(set(filter(usable, inflected[lemma, part].values())) - {word})
        against = [other for sense in common(senses[lemma, part], 0.1) for other in opposites[lemma, sense]]
        spelled = [{inflected.get((other, part), {}).get(tag) for tag in tags} for other in against]
        antonyms[word] = sorted({new for some in spelled if len(some) == 1 for new in some if new and usable(new)})
        options = set()
        for sense in common(senses[lemma, part], 0.25):
            if lemma not in members[sense]:
                continue
            related = [(other, sense) for other in members[sense]]
            related += [(members[head][0], head) for head in [heads.get(sense)] if head and members[head]]
            related += [(other, near) for near in satellites[sense] for other in members[near]]
            for other, shared in related:
                key = (other, part)
                if other == lemma or key not in inflected or shared not in common(senses[key], 0.15):
                    continue
                # A head adjective has many satellites, and only the well-attested ones are close to it.
                if heads.get(shared) == sense and dict(senses[key])[shared] < 2:
                    continue
                # `walked` is both past tense and participle, so its synonym must serve as both.
                spellings = {inflected[key].get(tag) for tag in tags}
                if len(spellings) == 1 and (new := spellings.pop()) and usable(new) and new != word:
                    options.add((-frequency[key], new))
        attested = [option for option in options if option[0] < 0]
        known = [option for option in options if lemminflect.getAllLemmas(option[1])]
        synonyms[word] = list(dict.fromkeys(new for _, new in sorted(attested or known)))[:5]
    return synonyms, inflections, antonyms


def misspellings(known: Container[str]) -> dict[str, list[str]]:
    """For each known word, the mistakes on record that are most like it."""
    mistakes = defaultdict(list)
    for line in (files("codespell_lib") / "data" / "dictionary.txt").read_text(encoding="utf-8").splitlines():
        wrong, right = line.split("->")
        if right in known and wrong.isascii() and wrong.isalpha() and not negations("en").holds(wrong):
            mistakes[right].append(wrong)
    return {
        word: sorted(wrongs, key=lambda wrong: -SequenceMatcher(None, word, wrong).ratio())[:6]
        for word, wrongs in mistakes.items()
    }


def write(name: str, table: dict[str, list[str]]) -> None:
    lines = [" ".join([word, *options]) for word, options in sorted(table.items()) if options]
    (TABLES / f"{name}.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode(), mtime=0))
    print(f"{name}: {len(lines):,} words")


if __name__ == "__main__":
    synonyms, inflections, antonyms = make_tables(Path(sys.argv[1]))
    write("synonyms", synonyms)
    write("antonyms", antonyms)
    write("inflections", inflections)
    write("misspellings", misspellings({*synonyms, *FUNCTION_WORDS}))
