import csv
import io

import datasets
import numpy as np
import pytest
from conftest import TRAIN, one_step, write_dataset
from hypothesis import assume, given
from hypothesis import strategies as st

from autoaug import UserError
from autoaug.data.dataset import load_dataset
from autoaug.data.folds import canonical, make_folds, sample
from autoaug.data.split import Split

ROWS = [("NA", "01"), ('She said "café", then;\nleft\tearly', "01"), ("None", "2"), ("It’s 5 € à la crème", "2")]


def saved(delimiter=",", header=("text", "label"), above=(), **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, **options).writerows([*above, header, *ROWS[:2], [], ["", ""], *ROWS[2:]])
    return buffer.getvalue()


def load(tmp_path, name, content, settings=""):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    (tmp_path / "dataset.yaml").write_text(f"train: {name}\n{settings}")
    return load_dataset(tmp_path / "dataset.yaml")


@pytest.mark.parametrize("form", ["parquet", "saved", "folder"])
def test_class_label_names_reach_fit(tmp_path, form):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["cold", "hot"]))
    rows = datasets.Dataset.from_dict({"text": list("abcde"), "label": [0, 0, 1, 1, -1]}, features)
    rows.to_parquet(tmp_path / "folder/train.parquet")
    datasets.DatasetDict(train=rows).save_to_disk(tmp_path / "saved")
    source = "folder/train.parquet" if form == "parquet" else f"{{hub: {form}, split: train}}"
    (tmp_path / "dataset.yaml").write_text(f"train: {source}")
    assert load_dataset(tmp_path / "dataset.yaml").train.labels == [0, 0, 1, 1]
    augment = one_step("class_name", 1).fit(["a", "b"], [0, 1], dataset=tmp_path / "dataset.yaml")
    assert augment(["a", "b"], [0, 1]) == ["cold", "hot"]


def test_joined_columns_and_rows_left_out(tmp_path):
    content = "subject,body,label\nHi,Help,a\n,Just this,a\nx,y,b\nz,,b\n,,b\nno,label,\n"
    data = load(tmp_path, "a.csv", content, "text: {join: [subject, body]}")
    assert data.train.texts == ["Hi\nHelp", "Just this", "x\ny", "z"]
    assert "left out 2 with no text or no label (line 6, 7)" in data.notes[0]


def test_yaml_scalars_stay_as_typed(tmp_path):
    settings = "language: no\nlabel_names: {01: yes, 2: null}\ntraining: {lr: 5e-5}\nprotect: [2024, on]"
    data = load(tmp_path, "a.csv", saved(), settings)
    assert (data.settings.language, data.settings.protect, data.config.training.lr) == ("no", ("2024", "on"), 5e-5)
    assert data.settings.label_names == {"01": "yes", "2": None}


def test_the_default_metric_follows_the_balance(tmp_path):
    assert load_dataset(write_dataset(tmp_path)).metric.name == "accuracy"
    assert load_dataset(write_dataset(tmp_path, TRAIN + [TRAIN[0]] * 20)).metric.name == "macro_f1"


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.csv", saved(), "test: b.csv", r"b.csv: there is no such file"),
        ("a.csv", saved(), "text: txt", r"no column 'txt'.*Did you mean 'text'"),
        ("a.csv", saved(), "lable: x", r"dataset.yaml: There is no key 'lable'. Did you mean 'label'"),
        ("a.csv", saved(), "training: {step: 5}", r"training: .*Did you mean 'steps'"),
        ("a.csv", saved(), "search: {folds: 1}", r"search.folds: "),
        ("a.csv", saved(), "metric: acuracy", r"Did you mean 'accuracy'"),
        ("a.csv", saved(), "metric: f1", r"\{f1: LABEL\}"),
        ("a.csv", saved(), "metric: {recall: 3}", r"no class '3'"),
        ("a.csv", saved(), "label_names: {7: x}", r"not labels of the data"),
        ("a.csv", saved(), "train: b.csv", r"line 2: .*stands twice"),
        ("a.csv", saved(), "trials: 9", r"search: {trials"),
        ("a.csv", saved(), "tset: a.csv", r"Did you mean 'test'"),
        ("a.csv", saved(), "text: [a, b, c]", r"join"),
        ("a.csv", saved(), "text: {", r"line 2: this is not valid YAML"),
        ("a.csv", "text,label\na,x\nb,x\n", "", r"every row has the label 'x'"),
        ("a.csv", "text,label\na,1\nb,2\nc,3\n", "", r"a label of their own"),
        ("a.jsonl", '{"text": "a", "label": [1]}', "task: classification", r"line 1: the label is \[1\]"),
    ],
    ids=lambda value: "" if "\\n" in repr(value) else value,
)
def test_mistakes_get_a_clear_message(tmp_path, name, content, settings, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, name, content, settings)


rows = st.lists(st.tuples(st.integers(0, 60), st.integers(0, 3), st.none() | st.sampled_from("abcdefgh")), min_size=12)


@given(rows=rows, count=st.integers(2, 6), seed=st.integers(0, 99))
def test_folds_never_part_duplicates_or_groups(rows, count, seed):
    texts = [f"Text {text}" if n % 2 else f"text  {text}" for n, (text, _, _) in enumerate(rows)]
    split = Split(texts, [row[1] for row in rows], [0, 1, 2, 3], [row[2] for row in rows])
    try:
        folds = make_folds(split, count, seed)
    except UserError:
        assume(False)
    held_out = np.concatenate([fold.held_out for fold in folds])
    assert len(set(held_out)) == len(held_out)
    for fold in folds:
        train, held = split.take(fold.train), split.take(fold.held_out)
        assert len(train) + len(held) == len(split)
        assert len(held) > 0
        assert not set(map(canonical, train.texts)) & set(map(canonical, held.texts))
        assert set(train.groups) & set(held.groups) <= {None}


def numbered(counts):
    labels = [label for label, count in enumerate(counts) for _ in range(count)]
    return Split([str(n) for n in range(len(labels))], labels, list(range(len(counts))))


def test_folds_are_stratified_and_a_lone_row_is_always_trained_on():
    split = numbered([50, 10, 2, 1])
    counts = np.array([split.take(fold.held_out).counts for fold in make_folds(split, 5, 0)])
    assert (counts[:, :2] == [10, 2]).all()
    assert counts[:, 2:].max(0).tolist() == [1, 0]


def test_a_sample_keeps_proportions_and_rare_classes():
    split = numbered([6000, 3970, 26, 4])
    assert split.take(sample(split, 1000, 0, each_class=10)).counts.tolist() == [600, 397, 10, 4]
