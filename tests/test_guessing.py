"""Finding the columns of a data file, and `init`."""

import pytest
import yaml
from file_samples import SENTENCES, TAGGED, put
from hypothesis import given, settings
from hypothesis import strategies as st

from autoaug import UserError
from autoaug.data.dataset import load_dataset
from autoaug.data.guessing import guess_settings, init
from autoaug.data.writers import write_file
from autoaug.plain_yaml import one_line, parse_yaml


def table(**columns):
    """Twenty rows, in which each column's values repeat in turn."""
    return [{name: values[n % len(values)] for name, values in columns.items()} for n in range(20)]


def guessed(folder, rows, name="a.jsonl"):
    write_file(folder / name, list(rows[0]), [rows])
    return guess_settings(folder / name)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (
            table(id=range(20), Text=SENTENCES, note=SENTENCES, label="ab", topic="cd"),
            {"text": "Text", "label": "label"},
        ),
        (table(v1=["ham", "spam"], v2=SENTENCES), {"text": "v2", "label": "v1"}),
        (table(Nr=range(20), Zeit=["2026-01-02 10:00 am"], Satz=SENTENCES, Art="ab"), {"text": "Satz", "label": "Art"}),
        (table(评论=[f"这家店很好吃{n}" for n in range(20)], 类别=["好", "差"]), {"text": "评论", "label": "类别"}),
        (table(text=SENTENCES, label=["food, drink", "travel"]), {"text": "text", "label": "label"}),
        (table(premise=SENTENCES, hypothesis=SENTENCES, y="ab"), {"text": ["premise", "hypothesis"], "label": "y"}),
        (table(text=SENTENCES, y=["a", "a, b"]), {"task": "multilabel", "text": "text", "label": "y"}),
        (table(text=SENTENCES, tags=[["a"], ["a", "b"]]), {"task": "multilabel", "text": "text", "label": "tags"}),
        (TAGGED, {"task": "tagging", "text": "tokens", "label": "tags"}),
        (table(text=SENTENCES, spans=[[]]), {"task": "tagging", "text": "text", "label": "spans"}),
        (table(question=SENTENCES, context=SENTENCES, answers=[{}]), {"task": "qa"}),
    ],
)
@pytest.mark.parametrize("name", ["a.jsonl", "a.csv"])
def test_columns_and_task_are_guessed(tmp_path, name, rows, expected):
    assert guessed(tmp_path, rows, name) == {"train": name, **expected}


def test_a_sorted_headerless_file_is_guessed_from_all_of_it(tmp_path):
    path = put(tmp_path, "a.tsv", "".join(f"x{n}\tweb\t{n // 4500}\tThis is text {n}\n" for n in range(9000)))
    assert guess_settings(path) == {"train": {"file": "a.tsv", "header": False}, "text": "4", "label": "3"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (
            table(first=SENTENCES, second=SENTENCES, label="ab"),
            r"text could be in any of the columns 'first', 'second'",
        ),
        (table(text=SENTENCES, intent="ab", topic="abc"), r"label could be in any of the columns 'intent', 'topic'"),
        (table(text=SENTENCES, key=range(20)), r"none of the columns 'text', 'key' looks like the label"),
    ],
)
def test_doubtful_columns_are_named(tmp_path, rows, message):
    with pytest.raises(UserError, match=message):
        guessed(tmp_path, rows)


@pytest.mark.parametrize("out", [None, "settings/mine.yaml"])
def test_init_writes_settings_that_load_and_replaces_nothing(tmp_path, out):
    guessed(tmp_path, table(**{"a: #\n[b": SENTENCES, "null": ["01", "no", "2\n"]}), "x, #y.jsonl")
    path = init(tmp_path / "x, #y.jsonl", out and tmp_path / out)
    assert path == tmp_path / (out or "dataset.yaml")
    assert load_dataset(path).train.texts == SENTENCES
    edited = path.read_text().replace("# label_names", "label_names").replace("# search", "search")
    path.write_text(edited)
    assert load_dataset(path).settings.label_names == {"01": None, "2": None, "no": None}
    with pytest.raises(UserError, match="there already"):
        init(tmp_path / "x, #y.jsonl", path)
    assert path.read_text() == edited


@settings(max_examples=200)
@given(name=st.text() | st.sampled_from(["null", "~", "no", "01", "a, b", "? a", "\ud800", "a " * 200]))
def test_any_name_is_safe_in_yaml(name):
    line = f"key: {one_line({'file': [name]})}"
    assert len(line.splitlines()) == 1
    assert parse_yaml(line, "a.yaml") == yaml.safe_load(line) == {"key": {"file": [name]}}
