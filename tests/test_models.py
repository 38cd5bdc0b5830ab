"""Operations that use models: real small ones, and a server on loopback."""

import json
import re
import time

import numpy as np
import pytest
import torch
from chat_server import chat_server, completion, echo
from conftest import LABELS, POOL, TEST, TEXTS, linear, one_step, space_file, write_dataset
from gensim.models import FastText, KeyedVectors, fasttext
from transformers import AutoTokenizer, MarianConfig, MarianMTModel, pipeline

from autoaug import Policy, UserError, search
from autoaug.data.aliases import BUILT_IN, Model
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.models.masked import load_masked
from autoaug.text.faithful import faithful, passages
from autoaug.text.protection import Protection
from autoaug.writing.prompts import Prompt, answers

WITH_MODELS = ["embedding_replace", "embedding_insert", "mlm_replace", "mlm_insert", "back_translate", "paraphrase"]


def step(op, magnitude=1.0, **options):
    return Policy.from_dict(
        {"sub_policies": [[{"op": op, "probability": 1, "magnitude": magnitude, "options": options}]]}
    )


@pytest.fixture
def server(tmp_path, monkeypatch):
    """The writer, with a key and an empty cache."""
    with chat_server() as server:
        writer = {"url": server.url, "model": "small", "key_env": "WRITER_KEY"}
        (tmp_path / "config.yaml").write_text(json.dumps({"models": {"writer": writer}}))
        for name, value in {"CONFIG": tmp_path / "config.yaml", "CACHE": tmp_path / "cache"}.items():
            monkeypatch.setenv(f"AUTOAUG_{name}", str(value))
        monkeypatch.setenv("WRITER_KEY", "s3cret")
        yield server


@pytest.mark.parametrize("op", WITH_MODELS)
def test_no_mark_of_a_model_appears_and_long_texts_go_in_windows(op):
    long = "The big parcel came late and we were unhappy. " * 134 + "THE END"
    augment = one_step(op, 0.3, protect=["the end"]).fit([])
    assert one_step(op, 1).fit([])(["龘"]) == ["龘"]
    *short, new, last = augment(["my order 龘", "see [MASK] in the big box", "nice room"] * 4 + [long, "ok"])
    assert all("龘" in text for text in short[::3])
    assert all(text.count("[MASK]") == 1 for text in short[1::3])
    assert not re.search(r"\[UNK\]|<unk>|##|\[MASK\]", " ".join([*short[::3], *short[2::3], new, last]))
    assert new.endswith("THE END") and len(last) < 20
    assert 1100 < len(new.split()) < 1700
    assert new[-1500:] != long[-1500:]


def test_masked_guesses_are_those_of_the_pipeline():
    text = ["The capital of France is ", ", and the food there is very ", "."]
    expected = pipeline("fill-mask", BUILT_IN["distilbert"])("[MASK]".join(text), top_k=3)
    found = load_masked(BUILT_IN["distilbert"]).guesses([["Short ", "."], text])[1:]
    assert all(words[0] in [one["token_str"] for one in top] for (words, _), top in zip(found, expected, strict=True))


def test_a_masked_model_can_be_told_the_class():
    texts, labels = ["I watch tennis"] * 80, ["football", "movies"] * 40
    policy = step("mlm_replace", by_class=True).model_copy(update={"protect": ("I watch",)})
    new = policy.fit(texts, labels)(texts, labels)
    assert set(new[::2]) != set(new[1::2])
    with pytest.raises(UserError, match="mlm_replace needs the rows' labels"):
        policy.fit(texts)


@pytest.mark.parametrize("name", ["word2vec.txt", "word2vec.bin", "glove.txt.gz", "fasttext.bin"])
def test_ones_own_vectors(tmp_path, name):
    words = ["good", "fine", "bad", "not", "x9", "好"]
    if name == "fasttext.bin":
        model = FastText([words], vector_size=4, min_count=1, bucket=10, workers=1)
        fasttext.save_facebook_model(model, str(tmp_path / name))
    else:
        vectors = KeyedVectors(4)
        vectors.add_vectors(words, np.random.default_rng(0).random((6, 4)))
        vectors.save_word2vec_format(str(tmp_path / name), binary="bin" in name, write_header="glove" not in name)
    augment = step("embedding_replace", model="mine").fit([], models={"mine": {"vectors": tmp_path / name}})
    assert set(augment(["Good soup"] * 20)) == {"Fine soup"}


@pytest.mark.parametrize("model", ["../model", "/etc/passwd", "org/model", "http://127.0.0.1:9/v1", {"url": "x"}])
def test_a_policy_names_aliases_only(model):
    with pytest.raises(UserError, match="takes an alias"):
        step("paraphrase", model=model)


def test_unknown_aliases_wrong_kinds_and_servers_in_a_dataset_are_refused(tmp_path, command):
    with pytest.raises(UserError, match="Did you mean 'distilbert'"):
        step("mlm_replace", model="distillbert").fit([])
    with pytest.raises(UserError, match="'writer' is a server"):
        step("mlm_replace", model="writer").fit([])
    dataset = write_dataset(tmp_path, models={"writer": {"url": "http://127.0.0.1:9/v1", "model": "any"}})
    assert "A server cannot be named here" in command("search", dataset, "--out", tmp_path / "run")[2]


@pytest.mark.parametrize(
    ("new", "kept"),
    [
        ("Dear {name}, ORD-7 has not reached my credit card 👍", True),
        ("Dear {name}, ORD-7 has reached my credit card 👍", False),
        ("Dear {name}, ORD-8 has not reached my credit card 👍", False),
        ("Dear you, ORD-7 has not reached my credit card 👍", False),
        ("Dear {name}, ORD-7 has not reached my account 👍", False),
        ("Dear {name}, ORD-7 has not reached my credit card", False),
        ("Dear {name}, ORD-7 has not <unk> my credit card 👍", False),
        ("Dear {name}, ORD-7 has not 到达 my credit card 👍", False),
    ],
)
def test_a_rewording_must_keep_what_edits_keep(new, kept):
    assert faithful("Dear {name}, ORD-7 isn't on my credit card 👍", new, Protection(["credit card"])) == kept


def test_passages_are_sentences_of_bounded_length():
    text = "It costs 3.50 now. Really?  Yes\tok 42\n这家店很好。" + "word " * 100 + "龘" * 300
    found = [text[start:end] for start, end in passages(text)]
    assert found[:5] == ["It costs 3.50 now.", "Really?", "Yes", "ok 42", "这家店很好。"]
    assert max(map(len, found)) <= 250
    assert "".join("".join(found).split()) == "".join(text.split())


def test_a_local_instruction_model_writes_alike_alone_and_in_a_batch(tmp_path, monkeypatch):
    models, state = {"writer": "smollm2-135m"}, torch.get_rng_state()
    texts, labels = (
        ["The film was wonderful.", "I loved the actors.", "The soup is cold.", "This bread is stale."],
        "aabb",
    )
    names = {"a": "cinema", "b": "food"}
    new = step("generate", rows=3).fit(texts, labels, label_names=names, models=models)(texts * 3, labels * 3)
    assert set(new) - set(texts)
    assert set(step("paraphrase").fit(texts, models=models)(texts * 3)) - set(texts)
    assert torch.equal(torch.get_rng_state(), state)
    monkeypatch.setattr("autoaug.models.loading.has_bf16", lambda: False)
    from autoaug.writing.local import _load, replies

    _load.cache_clear()
    model = Model(model="smollm2-135m")
    prompts = [Prompt(model, (turn,), 30, 0) for turn in ("Say hello in three words.", "Say yes. <|im_end|>")]
    assert dict(replies(model, prompts))[prompts[1]] == dict(replies(model, prompts[1:]))[prompts[1]]


def test_marian_models_are_found_by_language_and_get_the_bare_text(tmp_path, monkeypatch):
    tokenizer, given = AutoTokenizer.from_pretrained(DEFAULT_MODEL), []
    sizes = {f"{side}_{size}": n for side in ("encoder", "decoder") for size, n in [("layers", 1), ("ffn_dim", 8)]}
    ids = {"pad_token_id": 0, "decoder_start_token_id": 0, "eos_token_id": tokenizer.sep_token_id}
    for pair, word in {"en-fi": "hei", "fi-en": "greetings"}.items():
        model = MarianMTModel(MarianConfig(vocab_size=len(tokenizer), d_model=16, **sizes, **ids))
        model.save_pretrained(tmp_path / pair)
        tokenizer.save_pretrained(tmp_path / pair)
        given.append(tokenizer(word, add_special_tokens=False).input_ids)

    def generate(self, original=MarianMTModel.generate, **keywords):
        # Untrained, it runs but never comes to an end. So what it would have learned is filled in.
        assert original(self, **keywords).shape[0] == 1
        given.append(tokenizer.decode(keywords["input_ids"][0], skip_special_tokens=True))
        return torch.tensor([[0, *given.pop(0), tokenizer.sep_token_id]])

    monkeypatch.setattr(MarianMTModel, "generate", generate)
    models = {"translator": str(tmp_path / "{source}-{target}")}
    assert step("back_translate", pivots="fi").fit([], models=models)(["hello"]) == ["greetings"]
    assert given == ["hello", "hei"]


def test_a_search_says_its_requests_first_and_never_asks_twice(tmp_path, command, server):
    dataset = write_dataset(tmp_path, test=TEST, search={"folds": 2, "trials": 12})
    space = space_file(tmp_path, {"paraphrase": None, "generate": {"options": {"rows": 2}}, "word_swap": None}, steps=2)
    said = command("search", dataset, "--space", space, "--out", tmp_path / "run")[2]
    assert re.findall(r"Sending (\d+) requests", said) == [str(len(server.requests))]
    assert {request[:2] for request in server.requests} == {("/v1/chat/completions", "Bearer s3cret")}
    assert not any(row["text"] in json.dumps(server.requests) for row in TEST)
    assert not any(b"s3cret" in file.read_bytes() for file in tmp_path.rglob("*") if file.is_file())
    server.requests.clear()
    search(dataset, space=space, trainer=linear, progress=False)
    assert server.requests == []


def test_time_outs_and_rate_limits_are_tried_again_and_bad_replies_dropped(server):
    def answer(body):
        text = body["messages"][0]["content"]
        if sum(request[2] == body for request in server.requests) == 1:
            time.sleep(3.5 * (text == "slow"))
            if text == "busy":
                return 429, {}
        special = {"cut": completion("Half a", "length"), "no": completion("I'm sorry, but I can't help with that.")}
        return special.get(text, completion(f'Here it is:\n\n"{text} done"'))

    server.answer, model = answer, Model(url=server.url, model="small", timeout=3)
    prompts = [Prompt(model, (text,), 10, 0) for text in ("slow", "busy", "cut", "no")]
    assert answers(prompts) == answers(prompts) == ["slow done", "busy done", "", ""]
    assert len(server.requests) == 6


def test_a_failing_server_loses_no_answer_and_shows_no_key(server, monkeypatch):
    server.answer = lambda body: echo(body) if len(server.requests) <= 10 else (401, {"error": "bad key s3cret"})
    with pytest.raises(UserError, match="status 401") as failure:
        step("paraphrase", variants=1).fit(TEXTS)
    assert "s3cret" not in str(failure.value)
    first, server.answer = [request[2] for request in server.requests[:6]], echo
    server.requests.clear()
    assert all(text.startswith("Well, ") for text in step("paraphrase", variants=1).fit(TEXTS)(TEXTS))
    assert not any(request[2] in first for request in server.requests)
    monkeypatch.delenv("WRITER_KEY")
    with pytest.raises(UserError, match="WRITER_KEY"):
        step("paraphrase").fit(["Something new."])


def test_generated_rows_of_another_class_are_dropped(server):
    replies = ["Thank you so much, I am very grateful.", "I am furious, this is an outrage."]
    server.answer = lambda body: completion(replies[body["seed"] % 2])
    new = step("generate", rows=2).fit(TEXTS, LABELS)(["a", "b"] * 10, ["grateful", "angry"] * 10)
    assert new == replies * 10


def test_retrieved_rows_are_mostly_of_their_class_and_never_test_rows(tmp_path):
    truth = {row["text"]: row["label"] for row in TEST}
    new = step("retrieve", 0.3).fit(TEXTS, LABELS, unlabeled=POOL + TEXTS)(TEXTS * 3, LABELS * 3)
    assert np.mean([truth[text] == label for text, label in zip(new, LABELS * 3, strict=True)]) > 0.75
    (tmp_path / "pool.txt").write_text("\n".join(text.upper() for text in POOL))
    dataset = write_dataset(tmp_path, test=TEST[::2], unlabeled="pool.txt")
    new = step("retrieve").fit(TEXTS, LABELS, dataset=dataset)(TEXTS * 9, LABELS * 9)
    assert set(new) <= {text.upper() for text in POOL[1::2]}
