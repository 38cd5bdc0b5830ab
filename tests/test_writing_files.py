"""Writing each format."""

import datetime
import gzip
import json

import openpyxl
import pytest
from file_samples import HEADER, RECORDS, TAGGED, records, short
from hypothesis import given
from hypothesis import strategies as st

from autoaug import UserError
from autoaug.data.writers import write_file


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "jsonl.gz", "json", "json.gz", "xlsx"])
@given(
    texts=st.lists(
        st.text() | st.sampled_from(["=1+1", "_x000D_", "_x0041\r", "a\r\n", "\uffff"]), min_size=1, max_size=4
    )
)
def test_what_is_written_reads_back(tmp_path_factory, suffix, texts):
    path, rows = tmp_path_factory.getbasetemp() / f"a.{suffix}", [{"text": text, "label": "01"} for text in texts]
    write_file(path, list(HEADER), [rows[:1], [], rows[1:]])
    assert records(path) == rows


def test_json_is_an_array_and_gzip_repeats_exactly(tmp_path):
    for name in ("a.json.gz", "b.json.gz"):
        write_file(tmp_path / name, list(HEADER), [RECORDS])
    packed = (tmp_path / "a.json.gz").read_bytes()
    assert (json.loads(gzip.decompress(packed)), packed) == (RECORDS, (tmp_path / "b.json.gz").read_bytes())


def test_xlsx_cells_are_never_formulas_and_lose_no_digits(tmp_path):
    day = datetime.datetime(2026, 1, 2)
    values = ["=1+1", "#N/A", "01", 2**60, 3, True, float("nan"), [1], day, day.replace(tzinfo=datetime.UTC)]
    write_file(tmp_path / "a.xlsx", ["=A1", "n"], [[{"=A1": value, "n": 0} for value in values]])
    assert [(cell.value, cell.data_type) for cell in openpyxl.load_workbook(tmp_path / "a.xlsx").active["A"]] == [
        *((text, "s") for text in ("=A1", "=1+1", "#N/A", "01", str(2**60))),
        *((3, "n"), (True, "b"), (None, "n"), ("[1]", "s"), (day, "d"), ("2026-01-02 00:00:00+00:00", "s")),
    ]


def test_conll_is_written(tmp_path):
    write_file(tmp_path / "a.conll", ["tokens", "tags", "source_row"], [TAGGED])
    assert records(tmp_path / "a.conll") == TAGGED


@pytest.mark.parametrize(
    ("name", "record", "message"),
    [
        ("a.xlsx", {"text": "a" * 32_768}, r"row 2: .*32,767"),
        ("a.xlsx.gz", RECORDS[0], r"packed already"),
        ("a.txt", RECORDS[0], r"known format to write"),
        ("a.conll", RECORDS[0], r"needs the columns tokens and tags"),
        ("a.conll", {"tokens": ["a"], "tags": []}, r"row 1: .*each with a tag"),
        *(("a.conll", {"tokens": [token], "tags": ["O"]}, "cannot hold") for token in ("", "a\tb", "a\nb", " a")),
    ],
    ids=short,
)
def test_what_a_format_cannot_hold_is_refused(tmp_path, name, record, message):
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        write_file(tmp_path / name, list(record), [[record]])
    assert not list(tmp_path.iterdir())
