"""What each operation does in particular."""

import pickle
from collections import Counter

import numpy as np
import pytest
from conftest import LABELS, TEXTS, one_step

from autoaug import UserError, operation


def outcomes(op, text, magnitude=1.0, **fit):
    return set(one_step(op, magnitude).fit(TEXTS, LABELS, **fit)([text] * 200, ["angry"] * 200))


def words_edited(op, before, after):
    old, new = before.split(), after.split()
    if op in ("word_delete", "span_delete", "word_repeat", "word_split", "synonym_insert", "tfidf_insert"):
        return abs(len(new) - len(old))
    return sum(a != b for a, b in zip(old, new, strict=True))


WORD_SHARE = """char_insert char_delete char_swap char_substitute keyboard_typo ocr_error case_change misspell inflect
word_delete span_delete word_swap word_repeat word_blank word_split punctuation_insert synonym_replace synonym_insert
unigram_replace tfidf_insert lexicon_replace"""


@pytest.mark.parametrize("op", WORD_SHARE.split())
@pytest.mark.parametrize(("length", "rows"), [(3, 12_000), (300, 120)])
def test_magnitude_is_the_share_of_words_on_short_and_long_texts(op, length, rows):
    text = " ".join(["required", "started", "answers"] * (length // 3))
    augment = one_step(op, 0.05).fit(TEXTS, LABELS, lexicon=dict.fromkeys(text.split(), "x"))
    edited = sum(words_edited(op, text, new) for new in augment([text] * rows))
    assert edited / (length * rows) == pytest.approx(0.05, abs=0.006)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("fine , thanks !", {", thanks !", "fine , !"}),
        ("good  food", {"good", "food"}),
        ("1 fee (small) applies 2", {"1 () 2"}),
        ("1 good  2", {"1  2"}),
        ("Hi,\nthanks 2\tBo", {",\n2\t"}),
        ("I'm well-fed", {"I'm", "well-fed"}),
        ("很好", {"很", "好"}),
        ("Thanks", {"Thanks"}),
    ],
)
def test_deletion_takes_one_gap_and_spares_a_word(text, expected):
    assert outcomes("word_delete", text) == expected


@pytest.mark.parametrize(
    ("op", "text", "expected"),
    [
        ("synonym_replace", "She BOUGHT the Movie.", {"She PURCHASED the Film."}),
        ("synonym_replace", "it can will may", {"it can will may"}),
        ("synonym_insert", "Movie  too!", {"Movie film  too!"}),
        ("inflect", "the Children", {"the Child"}),
        ("misspell", "a Friend", {"a Freind"}),
        ("contraction", "I do not go. We WON'T. It’s a cat", {"I don't go. We WILL NOT. It is a cat"}),
        ("contraction", "I am here, I'll stay", {"I'm here, I will stay"}),
        ("contraction", "Why don't you? Yes it is.", {"Why don't you? Yes it is."}),
        ("word_swap", "Go. Stop\nnow", {"Go. Stop\nnow"}),
        ("word_swap", "good,  food", {"food,  good"}),
        ("word_repeat", "C'est l'heure ?", {"C'est C'est l'heure l'heure ?"}),
        ("word_blank", "a fee (small) 2", {"_ _ (_) 2"}),
        ("word_split", "a room", {"a r oom", "a ro om", "a roo m"}),
        ("char_swap", "a room", {"a orom", "a romo"}),
        ("char_delete", "a cat", {"a at", "a ct", "a ca"}),
        ("keyboard_typo", "Q", {"W", "A"}),
        ("ocr_error", "m é", {"rn é", "nn é"}),
        ("case_change", "iPhone", {"iphone", "IPHONE", "Iphone"}),
        ("punctuation_insert", "好", {f"好{mark}" for mark in "。，；：！？"}),
        ("sentence_delete", 'Dr. Lee said "go." We left! Why?', {'Dr. Lee said "go."', "We left!", "Why?"}),
        ("sentence_delete", "It is not good. We left.", {"It is not good."}),
        ("sentence_shuffle", "It is not 2.5 kg.  We left.", {"We left.  It is not 2.5 kg."}),
        ("sentence_shuffle", "很好。不贵！", {"不贵！很好。"}),
        ("class_name", "Some text.", {"angry"}),
    ],
)
def test_exact_outcomes(op, text, expected):
    assert outcomes(op, text) == expected


def test_span_delete_takes_one_run():
    assert outcomes("span_delete", "a b c d", 0.5) == {"c d", "a d", "a b"}


def test_synonyms_keep_the_plural():
    assert all(new.endswith("s") for new in outcomes("synonym_replace", "cars"))


@pytest.mark.parametrize(
    ("lexicon", "text", "expected"),
    [
        ([["MI", "heart attack"]], "MI or a Heart attack", "heart attack or a MI"),
        ({"card": "plastic", "card fee": "charge"}, "Card fee, cards, card.", "Charge, cards, plastic."),
        ({"2FA": "two-step login", "w/": "with"}, "(2FA) w/ a.example/2FA", "(two-step login) with a.example/2FA"),
        ({"US": "America"}, "tell us in the US", "tell us in the America"),
        ({"name": "title"}, "name {name}", "title {name}"),
        ({"信用卡": "卡"}, "我的信用卡坏了", "我的卡坏了"),
    ],
)
def test_lexicon(lexicon, text, expected):
    assert outcomes("lexicon_replace", text, lexicon=lexicon) == {expected}


@pytest.mark.parametrize(("name", "content"), [("terms.csv", "bill,invoice\n"), ("terms.yaml", "bill: [invoice]")])
def test_lexicon_from_a_file_beside_the_dataset(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    (tmp_path / "dataset.yaml").write_text(f"train: rows.csv\nlexicon: {name}")
    assert outcomes("lexicon_replace", "my bill", dataset=tmp_path / "dataset.yaml") == {"my invoice"}


def test_tfidf_touches_and_adds_only_uninformative_words():
    texts = [f"the {mood} of item{'s' * n} and box{'y' * n}" for mood in ("joy", "grief") for n in range(6)]
    labels = ["good"] * 6 + ["bad"] * 6
    replaced = one_step("tfidf_replace", 1).fit(texts, labels)(["the joy items"] * 50)
    assert set(replaced) == {"of joy items", "and joy items"}
    inserted = one_step("tfidf_insert", 1).fit(texts, labels)(["grief"] * 50)
    assert set(inserted) == {"grief the", "grief of", "grief and"}


def test_unigrams_are_drawn_by_frequency():
    drawn = Counter(one_step("unigram_replace", 1).fit(["red red red blue not 42"])(["Word"] * 4000))
    assert drawn.keys() == {"Red", "Blue"}
    assert drawn["Red"] / 4000 == pytest.approx(0.75, abs=0.03)


def test_splice_takes_its_end_from_another_row_of_the_class():
    texts, labels = ["a b c d", "e f g h", "w x y z"], [0, 0, 1]
    assert one_step("class_splice", 0.5).fit(texts, labels)(texts, labels) == ["a b g h", "e f c d", "w x y z"]


def test_a_phrase_holds_a_keyword_of_its_class():
    words, phrases = (
        one_step(op, 0.1).fit(TEXTS, LABELS)(["x"] * 200, ["angry"] * 200) for op in ("class_keywords", "class_phrase")
    )
    assert all(len(phrase.split()) > 1 and set(phrase.split()) & set(words) for phrase in phrases)


def test_keywords_fit_their_class():
    augment = one_step("class_keywords", 0.1).fit(TEXTS, LABELS)
    grateful, worried = (set(" ".join(augment(["x"] * 99, [label] * 99)).split()) for label in ("grateful", "worried"))
    assert "thankful" in grateful
    assert "worry" in worried
    assert not grateful & worried


@pytest.mark.parametrize(
    ("labels", "names", "expected"),
    [
        (["card_arrival", "TopUp"], None, ["card arrival", "Top Up"]),
        (["好评", "差评"], None, ["好评", "差评"]),
        ([0, 1], {0: "complaint", 1: None}, ["complaint", "y"]),
        (np.array([0, 1]), ["complaint", "praise"], ["complaint", "praise"]),
        ([True, False], np.array(["ham", "spam"]), ["spam", "ham"]),
        (["0", "1"], {0: "complaint", 1: "praise"}, ["complaint", "praise"]),
        ([True, False], {"true": "spam", "false": "ham"}, ["spam", "ham"]),
    ],
)
def test_class_names(labels, names, expected):
    assert one_step("class_name", 1).fit(["x", "y"], labels, label_names=names)(["x", "y"], labels) == expected


@pytest.mark.parametrize("labels", [[0, 1], ["LABEL_0", "LABEL_1"], ["A", "B"], ["c1", "c2"], ["-1", "1"]])
def test_bare_codes_are_not_names(labels):
    with pytest.raises(UserError, match=r"class_name needs class names.*label_names"):
        one_step("class_name").fit(["x", "y"], labels)


@pytest.mark.parametrize(
    ("op", "fit", "message"),
    [
        ("synonym_replace", {"language": "pt-BR"}, "synonym_replace is for en text only"),
        ("class_splice", {}, "class_splice needs the rows' labels"),
        ("lexicon_replace", {}, "lexicon_replace needs a lexicon"),
    ],
)
def test_fit_refuses_by_name(op, fit, message):
    with pytest.raises(UserError, match=message):
        one_step(op).fit(["o pé dói"], **fit)


def test_negations_follow_the_language():
    assert set(one_step("word_blank", 1).fit([], language="de")(["ist nicht gut"])) == {"_ nicht _"}


def shout(words, *, mark="!"):
    """Writes words in capitals."""
    return words.replace([word.upper() + mark for word in words.texts])


def test_a_user_registers_an_operation(own_operations, command):
    operation()(shout)
    augment = pickle.loads(pickle.dumps(one_step("shout", 1).fit([])))
    assert augment(["do not mail bo@a.example"]) == ["DO! not MAIL! bo@a.example"]
    assert "Writes words in capitals." in command("ops")[1]


def test_a_built_in_operation_cannot_be_replaced(own_operations):
    def word_delete(words):
        return words.replace("")

    with pytest.raises(UserError, match="built-in"):
        operation()(word_delete)
