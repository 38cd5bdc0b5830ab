"""What every operation in the registry must do. A new one is covered with no edit here.

test_tasks.py has the contract for tags and offsets, and test_features.py that for steps inside the model.
"""

import pickle
import random
import re
import unicodedata
from functools import cache

import numpy as np
import pytest
import regex
from conftest import LABELS, LEXICON, OPPOSITES, POOL, TEST, TEXT_OPERATIONS, TEXTS, one_step
from hypothesis import given
from hypothesis import strategies as st

from autoaug import Policy
from autoaug.ops import OPERATIONS

ALL = sorted(TEXT_OPERATIONS + OPPOSITES)
EDITS = [name for name in ALL if not OPERATIONS[name].rewrites]
ROWS = [row["text"] for row in TEST[:16]]
# Every operation finds something to do in this, so that a test of what stays is never idle.
BUSY = "The big parcel is late and I am unhappy. We will give the money back to you. They bought it quickly. "
PIECES = [
    *BUSY.split(),
    *["not", "can't", "2.4.1", "@sam", "{name}", "https://a.example/x?y=1", "credit card", "well-fed", "iPhone"],
    *["👍🏽", "cafe\u0301", "नमस्ते", "这家店很好", "。", "الطعام", "한국어", "🇩🇪", "\ud83d", "\x00", "İß", "\u0301"],
    *[" ", " ", " ", "  ", "\t", "\n", "\r\n", ".", ",", "!", "(", ")", "'", "-", '"'],
]
texts = st.lists(st.sampled_from(PIECES) | st.sampled_from(PIECES).map("{} ".format), max_size=25).map("".join)
batches = st.lists(texts | st.text(max_size=12), max_size=6)
magnitudes = st.sampled_from([0.1, 0.5, 1.0])


@pytest.fixture(scope="module", autouse=True)
def exact_models():
    """In bf16 a row's neighbours change its rounding, and now and then a model's choice."""
    from autoaug.models.masked import load_masked

    load_masked.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("autoaug.models.loading.has_bf16", lambda: False)
        yield


def fit(policy, texts=TEXTS, lexicon=LEXICON):
    kept = all(step.operation.keeps_label for step in policy.steps)
    return policy.fit(texts, LABELS if kept else None, lexicon=lexicon, unlabeled=POOL)


@cache
def fitted(op, magnitude=0.5, probability=1.0, protect=()):
    return fit(one_step(op, magnitude, probability, protect=protect))


def run(op, some, magnitude=0.5, protect=(), **options):
    return fitted(op, magnitude, 1.0, protect)(some, ["angry"] * len(some), **options)


def variants(op, text, protect=()):
    return {
        new
        for magnitude in (0.3, 1.0)
        for new in run(op, [text] * (4 if "model" in OPERATIONS[op].needs else 30), magnitude, protect)
    }


@pytest.mark.parametrize("op", ALL)
class TestEveryOperation:
    def test_changes_text_and_says_how(self, op):
        assert len(variants(op, BUSY) - {BUSY}) > 0
        assert OPERATIONS[op].summary.endswith(".")
        assert OPERATIONS[op].magnitude

    def test_zero_changes_nothing(self, op):
        labels = ["angry"] * len(ROWS)
        assert fitted(op, 0.0, 1.0)(ROWS, labels) == fitted(op, 1.0, 0.0)(ROWS, labels) == ROWS

    @pytest.mark.parametrize("rows", [[], [""], ["555 0100", "1 - 0 ½", "Thanks", "no no no", " ", "...", "\n"]])
    def test_awkward_rows_come_back(self, op, rows):
        new = run(op, rows, 1.0)
        assert [bool(text.strip()) for text in new] == [bool(text.strip()) for text in rows]

    @given(rows=batches, magnitude=magnitudes, seed=st.integers(0, 2**70))
    def test_a_row_does_not_depend_on_its_neighbours(self, op, rows, magnitude, seed):
        together = run(op, rows, magnitude, seed=seed)
        assert together == [run(op, [row], magnitude, seed=seed, rows=[n])[0] for n, row in enumerate(rows)]
        assert [bool(text.strip()) for text in together] == [bool(text.strip()) for text in rows]

    def test_survives_saving_and_pickling(self, op, tmp_path):
        labels = ["angry"] * len(ROWS)
        one_step(op).save(tmp_path / "policy.json")
        reloaded = fit(Policy.load(tmp_path / "policy.json"))
        assert reloaded(ROWS, labels) == pickle.loads(pickle.dumps(fitted(op)))(ROWS, labels) == run(op, ROWS)

    def test_seed_matters_and_global_generators_do_not(self, op):
        before = random.getstate(), np.random.get_state()[1].tolist()  # noqa: NPY002
        assert run(op, [BUSY] * 20, seed=1) != run(op, [BUSY] * 20, seed=2)
        assert (random.getstate(), np.random.get_state()[1].tolist()) == before  # noqa: NPY002

    @pytest.mark.parametrize(
        ("text", "term", "kept"),
        [
            ("I think so.", "so", "so"),
            ("my Credit Card broke", "credit card", "Credit Card"),
            ("(my credit\ncard's chip)", "Credit Card", "credit\ncard"),
            ("I write C++ daily", "c++", "C++"),
            ("a cafe\u0301 opens", "café", "cafe\u0301"),
            ("我的信用卡坏了", "信用卡", "信用卡"),
            ("I want my money back today", "money back", "money back"),
        ],
    )
    def test_protected_terms_stay(self, op, text, term, kept):
        assert all(kept in new for new in variants(op, f"{text} {BUSY}", (term,)))

    def test_two_augmenters_do_not_share_words(self, op):
        fit(one_step(op, 1.0), [f"Zorblax quenth. {text}" for text in TEXTS], {"big": "zorblax"})
        second = fit(one_step(op, 1.0))
        assert not re.search("zorblax|quenth", " ".join(second(TEXTS * 2, LABELS * 2)), re.IGNORECASE)


@pytest.mark.parametrize("op", EDITS)
class TestEveryEdit:
    @pytest.mark.parametrize(
        ("text", "kept"),
        [
            ("Update to 2.4.1 now.", ["2.4.1"]),
            ("pay $3.50 at https://a.example/x?y=1 or mail bo@a.example", ["$3.50", "https://a.example/x?y=1"]),
            ("see www.shop.example or mail first.last@a.example", ["www.shop.example", "first.last@a.example"]),
            ("Dear {name}, ask @sam about ORD-7F3A", ["{name}", "@sam", "ORD-7F3A"]),
            ("Hi {{ first name }}, see [MASK] <br> %(user)s", ["{{ first name }}", "[MASK]", "<br>", "%(user)s"]),
            ("The U.K. left. Call 555 0100 today.", ["U.K.", "555", "0100"]),
            ("It was never good. Nobody came, not-so-nice.", ["never", "Nobody", "not-so-nice"]),
            ("我不喜欢。这个不好。", ["不"]),
            ("おいしくない。좋지 않아요 정말", ["ない", "않아요"]),
        ],
    )
    def test_codes_and_negations_stay_whole(self, op, text, kept):
        for new in variants(op, f"{text} {BUSY}"):
            assert all(new.count(part) >= text.count(part) for part in kept), new

    @pytest.mark.parametrize("text", ["I do not like it", "I can't recommend it", "It WON’T work", "It is n't so"])
    def test_a_negation_is_never_lost_or_added(self, op, text):
        if op == "negate":
            pytest.skip("it is meant to")
        for new in variants(op, text):
            assert len(re.findall(r"\bnot\b|\bcannot\b|n['’]t\b", new, re.IGNORECASE)) == 1, new

    def test_gaps_stay_and_no_new_ones_appear(self, op):
        for new in variants(op, f"Hi,\nthanks a lot\tBo there. {BUSY}It ends (quite soon) here."):
            assert (new.count("\n"), new.count("\t"), new.count("  ")) == (1, 1, 0), new
            assert new == new.strip(" ")

    def test_no_grapheme_cluster_is_split(self, op):
        text = "ok 👍🏽 नमस्ते दुनिया cafe\u0301 e\u0301te\u0301 👨‍👩‍👧 🇩🇪 ง่าย \u1112\u1161\u11ab글"
        clusters = {cluster.lower() for cluster in regex.findall(r"\X", text)}
        for new in variants(op, text):
            for cluster in regex.findall(r"\X", new):
                assert cluster.isascii() or cluster.lower() in clusters or unicodedata.category(cluster[0]) == "Po"

    @pytest.mark.parametrize("text", ["这家店很好。我们喜欢这里。", "今日は晴れです", "الطعام لذيذ جدا", "еда вкусная"])
    def test_other_scripts_gain_no_latin_letters_or_spaces(self, op, text):
        for new in variants(op, text):
            assert not re.search("[a-zA-Z]" if " " in text else "[a-zA-Z ]", new), new

    @given(before=texts, after=texts, magnitude=magnitudes)
    def test_labelled_spans_still_select_their_text(self, op, before, after, magnitude):
        text = f"{before} Jo Li {after} New York"
        spans = [(len(before) + 1, len(before) + 6), (len(text) - 8, len(text))]
        rows, moved = fitted(op, magnitude).with_spans([BUSY, text], [[], spans])
        assert [rows[1][start:end] for start, end in moved[1]] == ["Jo Li", "New York"]
