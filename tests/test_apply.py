from collections import Counter

import datasets
import pyarrow.parquet
import pytest
from conftest import LABELS, TEXTS, TRAIN, one_step, read_csv, read_jsonl, write_dataset, write_jsonl

from autoaug import Policy, operation
from autoaug.data.readers import read_file

ROWS = [{"id": f"0{n}", **row, "note": 'a,"b"\tc\nd'} for n, row in enumerate(TRAIN)]


@pytest.fixture
def apply(tmp_path, command):
    def run(policy, rows, *options, out="out.jsonl"):
        policy.save(tmp_path / "policy.json")
        source = write_jsonl(tmp_path / "in.jsonl", rows) if isinstance(rows, list) else rows
        return command("apply", tmp_path / "policy.json", source, "--out", tmp_path / out, *options)

    return run


@pytest.mark.parametrize("suffix", ["csv", "tsv", "jsonl", "parquet"])
def test_each_row_is_followed_by_its_copies_with_every_column(apply, tmp_path, suffix):
    policy = one_step("class_splice")
    assert apply(policy, ROWS, "--copies", 2, "--seed", 5, out=f"out.{suffix}")[0] == 0
    rows = [record for _, record in read_file(tmp_path / f"out.{suffix}", "text").records]
    assert list(rows[0]) == ["id", "text", "label", "note", "source_row", "augmented"]
    assert [(int(row.pop("source_row")), str(row.pop("augmented"))) for row in rows] == [
        (n, flag) for n in range(32) for flag in ("False", "True", "True")
    ]
    assert rows[::3] == ROWS
    new = policy.fit(TEXTS, LABELS)(TEXTS, LABELS, seed=5)
    assert rows[1::3] == [row | {"text": text} for row, text in zip(ROWS, new, strict=True)] != rows[2::3]


def test_the_summary_counts_copies_that_equal_their_source(apply, tmp_path):
    _, printed, _ = apply(one_step("word_swap", 0.5), [{"text": "nice room"}, {"text": None}], "--copies", 4)
    texts = [row["text"] for row in read_jsonl(tmp_path / "out.jsonl") if row["augmented"]]
    assert texts[4:] == [None] * 4
    assert (
        f"8 copies to {tmp_path / 'out.jsonl'}. Copies equal to their source: {8 - texts.count('room nice')}."
        in printed
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [([], [7, 7, 7]), (["--copies", 1], [14, 14, 14]), (["--no-originals"], [0, 4, 6])],
)
def test_balance(apply, tmp_path, options, expected):
    apply(
        one_step("word_swap"), [{"text": "a b", "y": y} for y in "aaaaaaabbbc"], "--balance", "--label", "y", *options
    )
    counts = Counter(row["y"] for row in read_jsonl(tmp_path / "out.jsonl"))
    assert [counts[y] for y in "abc"] == expected


def test_batches_do_not_change_the_rows(apply, tmp_path, monkeypatch):
    apply(one_step("unigram_replace"), ROWS, out="whole.csv")
    monkeypatch.setattr("autoaug.training.applying._BATCH_CHARACTERS", 200)
    apply(one_step("unigram_replace"), ROWS, out="parts.csv")
    assert read_csv(tmp_path / "whole.csv") == read_csv(tmp_path / "parts.csv")


def test_a_column_that_appears_late_is_kept(apply, tmp_path):
    apply(one_step("word_swap"), [{"text": "a"}] * 3000 + [{"text": "b", "late": 1.5}], out="out.parquet")
    assert pyarrow.parquet.read_table(tmp_path / "out.parquet")["late"][-1].as_py() == 1.5


def test_parquet_keeps_its_types_and_class_names(apply, tmp_path):
    features = datasets.Features(text=datasets.Value("string"), label=datasets.ClassLabel(names=["cold", "hot"]))
    datasets.Dataset.from_dict({"text": ["a", "b"], "label": [0, 1]}, features).to_parquet(tmp_path / "in.parquet")
    apply(one_step("class_name", 1), tmp_path / "in.parquet", "--no-originals", out="out.parquet")
    written = datasets.Dataset.from_parquet(str(tmp_path / "out.parquet"), cache_dir=str(tmp_path / "cache"))
    assert (written["text"], written.features["label"]) == (["cold", "hot"], features["label"])


@pytest.mark.parametrize(("op", "expected"), [("word_blank", ("_", "_\n_")), ("class_name", ("praise", ""))])
def test_joined_columns_get_their_own_parts_back(apply, tmp_path, op, expected):
    dataset = write_dataset(tmp_path, text={"join": ["subject", "body"]}, label_names={1: "praise"})
    apply(one_step(op, 1), [{"subject": "Hi", "body": "two\nlines", "label": 1}], "--dataset", dataset)
    copy = read_jsonl(tmp_path / "out.jsonl")[1]
    assert (copy["subject"], copy["body"]) == expected


def test_the_input_is_never_replaced(apply, tmp_path):
    (tmp_path / "link.jsonl").symlink_to("in.jsonl")
    for out in ("in.jsonl", "link.jsonl"):
        assert apply(one_step("word_swap"), ROWS, out=out)[0] == 2
    assert read_jsonl(tmp_path / "in.jsonl") == ROWS


def test_a_column_of_ours_in_the_input_is_refused(apply):
    code, _, error = apply(one_step("word_swap"), [{"text": "a", "augmented": "by hand"}])
    assert (code, "'augmented'" in error) == (2, True)


def test_a_failure_leaves_the_old_output_and_no_litter(apply, tmp_path, own_operations):
    @operation()
    def fill_the_disk(words):
        raise OSError(28, "No space left on device", "out.jsonl")

    (tmp_path / "out.jsonl").write_text("old")
    assert apply(one_step("fill_the_disk"), ROWS)[0] == 2
    assert (tmp_path / "out.jsonl").read_text() == "old"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.jsonl", "out.jsonl", "policy.json"]


def test_show_marks_edits_and_keeps_markup_as_text(tmp_path, command):
    steps = [*one_step("word_blank", 1).sub_policies, *one_step("class_name", 1).sub_policies]
    Policy(sub_policies=steps).save(tmp_path / "policy.json")
    _, printed, _ = command("show", tmp_path / "policy.json", "--text", "[red]not good [/red] \x1b1")
    assert "50% of rows: word_blank" in printed
    assert "[red]not [-good-]{+_+} [/red] \\x1b1" in printed
    assert "Add --label" in printed
    assert "{+praise+}" in command("show", tmp_path / "policy.json", "--text", "fine", "--label", "praise")[1]


def test_nan_is_written_as_valid_json(apply, tmp_path):
    apply(one_step("word_swap"), [{"text": "a", "score": float("nan")}])
    assert read_jsonl(tmp_path / "out.jsonl")[0]["score"] is None


def test_columns_that_are_plain_to_see_need_no_naming(tmp_path, command):
    rows = [{"Customer Comment": row["text"], "Mood": row["label"]} for row in TRAIN]
    source = write_jsonl(tmp_path / "in.jsonl", rows)
    assert command("apply", "general", source, "--out", tmp_path / "out.jsonl", "--copies", 3)[0] == 0
    assert any(row["Customer Comment"] == row["Mood"] for row in read_jsonl(tmp_path / "out.jsonl"))
