"""Each edit beside nlpaug's and fast-aug's, in one run.

    pip install -e ".[benchmarks]"
    python benchmarks/edit_speed.py DATA [OPERATION ...]

nlpaug's synonyms and sentences need NLTK's wordnet, omw-1.4, tagger and punkt data. All three libraries
edit a tenth of the words, one letter in each where letters are edited. No text is timed twice.
"""

import random
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from statistics import median

import fast_aug.text as fast
import nlpaug.augmenter.char as nac
import nlpaug.augmenter.sentence as nas
import nlpaug.augmenter.word as naw
import nlpaug.model.word_stats as nmw
from common import print_table, read

from autoaug import Policy
from autoaug.ops import OPERATIONS

SHARE = 0.1
GROUPS = [["movie", "film"], ["story", "tale"], ["funny", "comic"], ["actor", "performer"], ["company", "firm"]]
Augment = Callable[[list[str]], object]


def nlpaug_peers(texts: list[str]) -> dict[str, Callable[[], object]]:
    # By default nlpaug stops at ten edits a text, which on long ones is less work than was asked for.
    words = {"aug_p": SHARE, "aug_max": None}
    letters = {"aug_word_p": SHARE, "aug_word_max": None, "aug_char_max": 1}

    def tfidf(action: str) -> object:
        model = nmw.TfIdf()
        model.train([text.split() for text in texts])
        with tempfile.TemporaryDirectory() as folder:
            model.save(folder)
            return naw.TfIdfAug(folder, action=action, **words)

    return {
        **{
            f"char_{action}": lambda action=action: nac.RandomCharAug(action, **letters)
            for action in ("insert", "delete", "swap", "substitute")
        },
        "keyboard_typo": lambda: nac.KeyboardAug(**letters),
        "ocr_error": lambda: nac.OcrAug(**letters),
        "misspell": lambda: naw.SpellingAug(**words),
        "word_delete": lambda: naw.RandomWordAug("delete", **words),
        "word_swap": lambda: naw.RandomWordAug("swap", **words),
        "word_blank": lambda: naw.RandomWordAug("substitute", **words),
        # It raises on a run of one word.
        "span_delete": lambda: naw.RandomWordAug("crop", aug_min=2, **words),
        "word_split": lambda: naw.SplitAug(**words),
        "synonym_replace": lambda: naw.SynonymAug(**words),
        "tfidf_replace": lambda: tfidf("substitute"),
        "tfidf_insert": lambda: tfidf("insert"),
        "lexicon_replace": lambda: naw.ReservedAug(GROUPS, case_sensitive=False, **words),
        "sentence_shuffle": lambda: nas.RandomSentAug(**words),
    }


FAST_PEERS = {
    **{
        f"char_{action}": lambda action=action: getattr(fast, f"CharsRandom{action.title()}Augmenter")(
            SHARE, (0.1, 1, 1), *(["en"] if action in ("insert", "substitute") else [])
        )
        for action in ("insert", "delete", "swap", "substitute")
    },
    "word_delete": lambda: fast.WordsRandomDeleteAugmenter(SHARE),
    "word_swap": lambda: fast.WordsRandomSwapAugmenter(SHARE),
    "word_blank": lambda: fast.WordsRandomSubstituteAugmenter(SHARE, ["_"]),
    "tfidf_insert": lambda: fast.WordsRandomInsertAugmenter(SHARE, ["the", "of", "and"]),
}


def short_texts(data: Path) -> Iterator[str]:
    """Real sentences, each with its first word taken from another so that none comes twice."""
    # nlpaug's crop fails on shorter ones.
    sentences = [row["text"] for row in read(data, "sst5", "train") if len(row["text"].split()) > 4]
    rng = random.Random(0)
    while True:
        yield f"{rng.choice(sentences).split()[0]} {rng.choice(sentences).partition(' ')[2]}"


def long_texts(data: Path) -> Iterator[str]:
    news = [row["text"].split() for row in read(data, "agnews", "train")]
    rng = random.Random(0)
    while True:
        yield " ".join([word for story in rng.sample(news, 14) for word in story][:300])


def seconds_a_text(sides: dict[str, Augment], texts: Iterator[str], size: int, rounds: int) -> dict[str, float]:
    """The median over rounds, in each of which every side gets the same new texts."""
    times: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(rounds):
        batch = list(islice(texts, size))
        for name, augment in sides.items():
            # A slow side stops after two seconds' worth of rounds.
            if sum(times[name]) * size < 2:
                start = time.perf_counter()
                augment(batch)
                times[name].append((time.perf_counter() - start) / size)
    return {name: median(found) for name, found in times.items()}


def compare(texts: Iterator[str], names: list[str]) -> Iterator[list[str]]:
    corpus = list(islice(texts, 500))
    peers = nlpaug_peers(corpus)
    for name in names:
        policy = Policy.from_dict({"sub_policies": [[{"op": name, "probability": 1, "magnitude": SHARE}]]})
        sides: dict[str, Augment] = {"ours": policy.fit(corpus, lexicon=GROUPS)}
        if name in peers:
            sides["nlpaug"] = peers[name]().augment
        if name in FAST_PEERS:
            sides["fast-aug"] = FAST_PEERS[name]().augment_batch
        seconds_a_text(sides, texts, 16, 2)
        large, small, one = (seconds_a_text(sides, texts, *shape) for shape in [(4000, 5), (16, 60), (1, 100)])

        def ratio(times: dict[str, float], peer: str) -> str:
            return f"{times[peer] / times['ours']:.1f}" if peer in times else ""

        ratios = [ratio(large, "nlpaug"), ratio(small, "nlpaug"), ratio(large, "fast-aug")]
        yield [f"`{name}`", f"{round(1 / large['ours'], -2):,.0f}", *ratios, f"{1e6 * one['ours']:.0f}"]


if __name__ == "__main__":
    data, chosen = Path(sys.argv[1]), sys.argv[2:] or [name for name, op in OPERATIONS.items() if not op.rewrites]
    header = ["operation", "texts/s", "× nlpaug", "× nlpaug, batches of 16", "× fast-aug", "µs, one text"]
    for title, texts in [("Short texts", short_texts(data)), ("300-word texts", long_texts(data))]:
        print(f"\n{title}\n")
        print_table(header, compare(texts, chosen))
