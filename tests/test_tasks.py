"""Pairs, several labels, tags and answers, from reading them to a search."""

import json
import re
from functools import cache

import datasets
import numpy as np
import pytest
from conftest import (
    LABELS,
    LEXICON,
    OPPOSITES,
    POOL,
    ROOT,
    TEXTS,
    linear,
    one_step,
    read_csv,
    read_jsonl,
    space_file,
    write_dataset,
    write_jsonl,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import f1_score
from test_contract import BUSY, PIECES, texts

from autoaug import AugmentedDataset, Policy, UserError, augment_dataset, contrastive_dataset, evaluate, search
from autoaug.data.dataset import load_dataset
from autoaug.data.folds import make_folds
from autoaug.data.settings import DEFAULT_MODEL, MULTILINGUAL_MODEL
from autoaug.models.encoder import load_encoder
from autoaug.models.reading import Reader
from autoaug.ops import OPERATIONS
from autoaug.tasks import Answering, Spans, Tokens
from autoaug.tuning.prior import NEW_ENTITIES
from autoaug.tuning.searching import Search

TASKS = ["pairs", "multilabel", "tagging", "qa"]
ROWS = {task: read_jsonl(ROOT / f"examples/tasks/{task}.jsonl") for task in TASKS}
EDITS = [n for n, op in OPERATIONS.items() if not (op.rewrites or op.feature or n in OPPOSITES)]
SWAPS = [name for name in EDITS if "tags" in OPERATIONS[name].needs]
TOKENS, TAGS = ([row[column] for row in ROWS["tagging"]] for column in ("tokens", "tags"))
few = settings(max_examples=10)
tokens = st.sampled_from([*PIECES, "", "New York"])
chunks = st.lists(st.tuples(st.lists(tokens, min_size=1, max_size=3), st.sampled_from([None, None, "person", "city"])))


def entities(tokens, tags):
    found = []
    for token, tag, before in zip(tokens, tags, ["O", *tags], strict=False):
        assert not tag.startswith("I-") or before[2:] == tag[2:]
        if tag != "O":
            found += [(tag[2:], [])] * tag.startswith("B-")
            found[-1][1].append(token)
    return found


@cache
def fitted(op, task):
    rows = {"tokens": (TOKENS, TAGS), "spans": (["Ana left"], [[(0, 3, "person")]]), "qa": ([], None)}[task]
    return one_step(op, 0.7).fit(*rows, task="qa" if task == "qa" else None, lexicon=LEXICON)


@pytest.mark.parametrize("op", EDITS)
class TestEveryEdit:
    @few
    @given(chunks=chunks, seed=st.integers(0, 99))
    def test_tags_stay_valid_and_on_their_tokens(self, op, chunks, seed):
        words = [*BUSY.split()[:5], *(word for some, _ in chunks for word in some)]
        tags = ["O"] * 5 + [f"{'BI'[n > 0]}-{kind}" if kind else "O" for some, kind in chunks for n in range(len(some))]
        [new], [new_tags] = fitted(op, "tokens").examples([words], [tags], seed=seed)
        before, after = entities(words, tags), entities(new, new_tags)
        assert len(new) == len(new_tags)
        assert [kind for kind, _ in after] == [kind for kind, _ in before]
        if op == "entity_replace":
            known = [entity for row in zip(TOKENS, TAGS, strict=True) for entity in entities(*row)]
            assert all(entity in known + before for entity in after)
        elif op not in SWAPS:
            assert after == before

    @few
    @given(before=texts, after=texts)
    def test_spans_follow_the_edits(self, op, before, after):
        spans = [{"start": len(before) + 1, "end": len(before) + 6, "label": "person", "id": 7}]
        [text], [[span]] = fitted(op, "spans").examples([f"{before} Jo Li {after}"], [spans])
        assert re.fullmatch(r"Ana|\w+ \w+" if op in SWAPS else "Jo Li", text[span["start"] : span["end"]])
        assert (span["label"], span["id"]) == ("person", 7)

    @few
    @given(before=texts, after=texts)
    def test_answers_stay_whole(self, op, before, after):
        if op in SWAPS:
            with pytest.raises(UserError, match=op):
                fitted(op, "qa")
            return
        answers = {"text": [" big parcel", "parcel is"], "answer_start": [len(before) + 3, len(before) + 8]}
        [(_, context)], [moved] = fitted(op, "qa").examples([("Which big thing?", f"{before}{BUSY}{after}")], [answers])
        assert moved["text"] == answers["text"]
        assert all(map(context.startswith, moved["text"], moved["answer_start"]))


def test_entities_are_varied_and_nothing_else():
    [new], [tags] = (
        one_step("entity_vary", 1).fit(TOKENS, TAGS).examples([["fly", "to", "Paris"]], [["O", "O", "B-city"]])
    )
    assert (new[:2], tags, new[2] != "Paris", new[2].istitle()) == (["fly", "to"], ["O", "O", "B-city"], True, True)


@pytest.mark.parametrize("op", ["entity_replace", "tag_replace"])
def test_swaps_bring_in_only_what_had_the_tag_and_spare_protected_terms(op):
    new, tags = one_step(op, 1, protect=["Lisbon"]).fit(TOKENS, TAGS).examples(TOKENS, TAGS)
    known = {pair for row in zip(TOKENS, TAGS, strict=True) for pair in zip(*row, strict=True)}
    assert {pair for row in zip(new, tags, strict=True) for pair in zip(*row, strict=True)} <= known
    assert sum(map(list.__ne__, new, TOKENS)) > len(TOKENS) / 2
    assert all("Lisbon" in after for before, after in zip(TOKENS, new, strict=True) if "Lisbon" in before)


def test_either_side_of_a_pair_is_edited_independently():
    pairs = [(BUSY, BUSY)] * 60
    new = one_step("word_delete", probability=0.5).fit(pairs, [0] * 60)(pairs)
    assert {(a == BUSY, b == BUSY) for a, b in new} == {(True, True), (True, False), (False, True), (False, False)}


@pytest.mark.parametrize("labels", [[["joy"], ["joy", "anger"], []], [[1.0, 0.0], [1.0, 1.0], [0.0, 0.0]]])
def test_class_steps_leave_rows_with_several_labels_or_none(labels):
    augment = one_step("class_name", 1).fit(TEXTS[:3], labels, label_names=["joy", "anger"])
    assert augment(TEXTS[:3], labels) == ["joy", *TEXTS[1:3]]


@pytest.mark.parametrize(
    ("op", "texts", "labels"),
    [
        ("class_name", [("a b", "c d")], ["same"]),
        ("class_splice", TOKENS, TAGS),
        ("paraphrase", [("Who?", "Ana left")], [{"text": ["Ana"], "answer_start": [0]}]),
        ("mixup", TEXTS[:1], [["joy", "anger"]]),
        ("entity_replace", TEXTS, LABELS),
        ("negate", TEXTS, LABELS),
        ("antonym_replace", TOKENS, TAGS),
    ],
)
def test_fit_refuses_by_name_what_cannot_keep_the_labels(op, texts, labels):
    with pytest.raises(UserError, match=op):
        one_step(op).fit(texts, labels)


@pytest.mark.parametrize(
    ("row", "keys", "message"),
    [
        ({"tokens": ["a", "b"], "tags": ["O"]}, {}, "line 1: The 2 tokens"),
        ({"tokens": ["a"], "tags": ["S-PER"]}, {}, "BIO"),
        ({"tokens": ["a"], "tags": [1]}, {}, "label_names"),
        ({"text": "Ana left", "spans": [[0, 5, "a"], [4, 8, "b"]]}, {}, "overlap"),
        ({"question": "Who?", "context": "Ana", "answers": {"text": ["Bo"], "answer_start": [0]}}, {}, "answer_start"),
        ({"text": "a", "labels": ["x", "y"]}, {"metric": "accuracy"}, "multilabel has only"),
        ({"text": "a", "label": "x"}, {"task": "pairs"}, "text_pair"),
    ],
)
def test_bad_rows_are_named(tmp_path, row, keys, message):
    with pytest.raises(UserError, match=message):
        load_dataset(write_dataset(tmp_path, [row], **keys))


def test_folds_share_out_every_label_and_keep_a_context_together(tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"text": f"t{n}", "labels": (rng.random(4) < [0.6, 0.3, 0.1, 0.05]).nonzero()[0].tolist()} for n in range(200)
    ]
    train = load_dataset(write_dataset(tmp_path, rows)).train
    counts = [np.bincount(np.concatenate(train.take(f.held_out).members), minlength=5) for f in make_folds(train, 5, 0)]
    assert np.ptp(counts, axis=0).max() <= 2
    train = load_dataset(write_dataset(tmp_path, ROWS["qa"])).train
    for fold in make_folds(train, 3, 0):
        assert not {train.texts[n][1] for n in fold.train} & {train.texts[n][1] for n in fold.held_out}


def test_each_word_gets_the_state_of_its_first_token_and_none_beyond_the_cut():
    encoder, text = load_encoder(DEFAULT_MODEL), ("Who?", "Zorblax, 龘 left early")
    tokens, places = Reader(encoder, Answering(), 12).prepared([text])[0]
    found = [encoder.tokenizer.convert_ids_to_tokens(tokens[0][n]) if n >= 0 else None for n in places]
    assert found == ["z", ",", "[UNK]", "left", None]
    vectors = Reader(encoder, Answering(), 12).embed([("Where?", "Here"), text])
    assert vectors.norm(dim=1).tolist() == pytest.approx([1, 1, 1, 1, 1, 0], abs=1e-3)


@pytest.mark.parametrize(
    ("task", "text", "label"),
    [
        (Tokens(), ["Ana", "Bo", "left", "New", "York"], ["B-a", "B-a", "O", "B-b", "I-b"]),
        (Spans(), "Mail Jo Li, 北京", [{"start": 5, "end": 10, "label": "a"}, {"start": 12, "end": 14, "label": "b"}]),
        (Answering(), ("Who?", "It was Jo Li."), {"text": ["Jo Li"], "answer_start": [7]}),
    ],
)
def test_a_head_that_gives_its_targets_gives_the_label(task, text, label):
    assert task.decided(text, task.targets(text, label, {"a": 0, "b": 1}), ["a", "b"]) == label


def test_answers_score_by_their_tokens():
    truth = {"text": ["the Red Sea", "sea"], "answer_start": [0, 8]}
    assert Answering().tally(("", ""), truth, {"text": ["red sea coast!"]}, {})[2] == pytest.approx(0.8)


@pytest.mark.parametrize("task", TASKS)
def test_a_search_and_its_policy_work_on_each_task(tmp_path, command, task):
    rows = ROWS[task]
    keys = {"training": {"steps": 12, "batch_size": 8}, "search": {"folds": 2, "trials": 4}}
    dataset = write_dataset(tmp_path, rows, rows[:8], **keys)
    code, printed, said = command("search", dataset, "--out", tmp_path / "run")
    result = json.loads((tmp_path / "run/result.json").read_text())
    assert (code, result["task"]) == (0, task)
    # The test rows were trained on, so a head that learns at all does well.
    assert result["baseline"] > (50 if task == "pairs" else 25)
    assert result["metric"] in printed
    assert (f"cannot keep the labels of the task {task}" in said) == (task != "multilabel")
    predictions = read_jsonl(tmp_path / "run/predictions.jsonl")
    if task == "multilabel":
        classes = sorted({label for row in predictions for label in row["label"] + sum(row["baseline"], [])})  # noqa: RUF017
        seeds = zip(*(row["baseline"] for row in predictions), strict=True)
        truth, *seeds = (
            [[name in labels for name in classes] for labels in side]
            for side in ([row["label"] for row in predictions], *seeds)
        )
        scores = [f1_score(truth, seed, average="macro", zero_division=np.nan) for seed in seeds]
        assert result["baseline"] == pytest.approx(100 * np.mean(scores))

    one_step("word_repeat", 0.5).save(policy := tmp_path / "policy.json")
    found = evaluate(policy, write_dataset(tmp_path, rows, search={"folds": 2}), progress=False)
    assert (found.measured_rows, found.interval[0] < found.interval[1]) == (len(rows), True)
    assert "{+" in command("show", policy, "--dataset", dataset)[1]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_apply_and_the_adapters_make_the_same_valid_rows(tmp_path, command, task, suffix):
    rows, policy = ROWS[task], one_step("word_repeat", 0.5)
    policy.save(tmp_path / "policy.json")
    source, out = write_jsonl(tmp_path / "in.jsonl", rows), tmp_path / f"out.{suffix}"
    assert command("apply", tmp_path / "policy.json", source, "--out", out, "--no-originals")[0] == 0
    wrapped = AugmentedDataset(rows, policy)
    first, second = wrapped[:], wrapped[:]
    assert rows != first != second
    assert augment_dataset(datasets.Dataset.from_list(rows), policy).__getitems__(list(range(len(rows)))) == first
    written, drawn = load_dataset(out).train, load_dataset(write_jsonl(tmp_path / "drawn.jsonl", first)).train
    assert (written.task.name, written.texts, written.labels) == (task, drawn.texts, drawn.labels)


def test_new_entities_are_always_tried_by_real_training(tmp_path, monkeypatch):
    tried = []
    monkeypatch.setattr(Search, "_confirm", lambda _, policies: tried.extend(policies.values()))
    search(write_dataset(tmp_path, ROWS["tagging"]), trials=3, progress=False)
    assert NEW_ENTITIES in tried


def test_a_context_is_never_edited_without_its_answers(tmp_path, command):
    one_step("word_repeat").save(policy := tmp_path / "policy.json")
    code, _, error = command(
        "apply", policy, ROOT / "examples/tasks/qa.jsonl", "--text", "context", "--out", tmp_path / "a.csv"
    )
    assert (code, "question and context" in error) == (2, True)


def test_conll_and_numbered_tags(tmp_path, command):
    (tmp_path / "in.conll").write_text("Ana\tB-PER\nleft\tO\nNew\tB-LOC\nYork\tI-LOC\n")
    one_step("word_repeat", 1).save(policy := tmp_path / "policy.json")
    command("apply", policy, tmp_path / "in.conll", "--out", tmp_path / "out.conll", "--no-originals")
    assert (tmp_path / "out.conll").read_text().split()[:8] == [
        "Ana",
        "B-PER",
        "left",
        "O",
        "left",
        "O",
        "New",
        "B-LOC",
    ]
    tags = datasets.List(datasets.ClassLabel(names=["O", "B-PER", "I-PER"]))
    rows = datasets.Dataset.from_dict({"tokens": [["Ana", "left"]], "ner_tags": [[1, 0]]}).cast_column("ner_tags", tags)
    prepared = AugmentedDataset(rows, policy, prepare=lambda row: {"labels": row["ner_tags"]})
    assert prepared[0] == {"labels": [1, 0, 0]}


def test_other_columns_for_each_token_are_emptied_where_they_no_longer_fit(tmp_path, command):
    rows = [{"tokens": words, "ner_tags": ["O", "O"], "pos": [3, 4], "id": 1} for words in (["go", "on"], ["1", "2"])]
    one_step("word_repeat", 1).save(policy := tmp_path / "policy.json")
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    command("apply", policy, source, "--out", tmp_path / "out.jsonl", "--no-originals")
    for made in (read_jsonl(tmp_path / "out.jsonl"), AugmentedDataset(rows, policy)[:]):
        assert [(len(row["ner_tags"]), row["pos"], row["id"]) for row in made] == [(4, None, 1), (2, [3, 4], 1)]
    assert command("apply", policy, source, "--out", tmp_path / "out.conll")[0] == 0


@pytest.mark.parametrize(
    ("column", "labels", "key", "expected"),
    [
        ("label", ["pos", "neg"], "label", [1, 0]),
        ("mood", [1, 0], "labels", [1, 0]),
        ("labels", [["b"], ["a", "c"]], "labels", [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]),
        ("labels", [[0, 1, 0], [1, 0, 1]], "labels", [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]),
        ("labels", [[1], [0, 2]], "labels", [[0.0, 1.0, 0.0], [1.0, 0.0, 1.0]]),
    ],
)
def test_with_a_tokenizer_labels_come_as_a_trainer_takes_them(column, labels, key, expected):
    rows = [{"text": text, column: label} for text, label in zip(TEXTS, labels, strict=False)]
    options = {"policy": one_step("word_swap"), "label": column, "tokenizer": load_encoder(DEFAULT_MODEL).tokenizer}
    assert repr([row[key] for row in AugmentedDataset(rows, **options)[:]]) == repr(expected)
    assert augment_dataset(datasets.Dataset.from_list(rows), **options)[:][key] == expected


def test_pairs_reach_the_tokenizer_and_ones_own_trainer(tmp_path):
    tokenizer = load_encoder(DEFAULT_MODEL).tokenizer
    assert AugmentedDataset(ROWS["pairs"], one_step("word_swap"), tokenizer=tokenizer)[0]["token_type_ids"].max() == 1

    def trainer(rows, augment, held_out, seed):
        assert all(len(pair) == 2 for pair in augment(rows.texts, rows.labels) + held_out)
        return np.full((len(held_out), 2), 0.5)

    assert evaluate(one_step("word_swap"), write_dataset(tmp_path, ROWS["pairs"]), trainer=trainer).baseline == 50
    with pytest.raises(UserError, match="one label for each row"):
        evaluate(one_step("word_swap"), write_dataset(tmp_path, ROWS["tagging"]), trainer=linear)


@pytest.mark.parametrize(
    ("text", "turned"),
    [
        ("I do not like it", "I do like it"),
        ("It won't work. We bought it.", "It will work. We never bought it."),
        ("The room is clean", "The room is not clean"),
        ("I'm happy; they cannot come", "I'm not happy; they can come"),
        ("We never went", "We never went"),
        ("Nobody was there.", "Nobody was there."),
    ],
)
def test_negate(text, turned):
    assert one_step("negate", 1).fit([])([text]) == [turned]


def test_opposites_stay_out_of_spaces_and_labelled_files(tmp_path, command):
    assert one_step("antonym_replace", 1).fit([])(["A Cheap phone"]) == ["A Expensive phone"]
    for op in OPPOSITES:
        with pytest.raises(UserError, match="negatives only"):
            search(write_dataset(tmp_path), space=space_file(tmp_path, [op]))
    one_step("negate", 1).save(policy := tmp_path / "policy.json")
    assert "negatives only" in command("apply", policy, tmp_path / "train.jsonl", "--out", tmp_path / "out.csv")[2]
    bare = write_jsonl(tmp_path / "bare.jsonl", [{"text": "It is good"}])
    command("apply", policy, bare, "--out", tmp_path / "out.csv", "--no-originals")
    assert read_csv(tmp_path / "out.csv")[0]["text"] == "It is not good"


def test_contrastive_views_are_independent_and_a_negative_is_never_the_text():
    rows = contrastive_dataset([*POOL, "Thanks"], one_step("word_delete", 0.3), negatives=True)
    first, second = rows[:], rows[:]
    assert np.mean(np.array(first["anchor"]) != first["positive"]) > 0.8
    assert first["anchor"] != second["anchor"]
    assert all(map(str.__ne__, first["negative"], [*POOL, "Thanks"]))


def test_another_language_gets_a_multilingual_encoder_and_truncation_is_told(tmp_path):
    assert load_dataset(write_dataset(tmp_path, language="de")).settings.model == MULTILINGUAL_MODEL
    assert load_dataset(write_dataset(tmp_path, language="de", model="mine")).settings.model == "mine"
    rows = [{"text": text + " and on" * 40 * (n % 2), "label": LABELS[n]} for n, text in enumerate(TEXTS)]
    dataset = write_dataset(tmp_path, rows, training={"steps": 1, "max_length": 64}, search={"folds": 2})
    notes = evaluate(Policy(sub_policies=()), dataset, progress=False).notes
    assert re.search("truncates 50% of the rows at 64 tokens", " ".join(notes))
