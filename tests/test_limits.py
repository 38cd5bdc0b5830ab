"""Input that is too large, or damaged."""

import gzip
import json
import time
from contextlib import suppress

import pyarrow
import pyarrow.parquet
import pytest
from file_samples import RECORDS, put, records, saved, short, with_sheet
from hypothesis import given, settings
from hypothesis import strategies as st

from autoaug import UserError
from autoaug.data.guessing import init
from autoaug.data.readers import read_file
from autoaug.documents import read_document
from autoaug.limits import LONGEST_TEXT

LAUGHS = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.yaml", lambda: "#" * 1_000_001, "over 1,000,000 bytes"),
        ("policy.json", lambda: " " * 20_000_001, "over 20,000,000 bytes"),
        ("policy.json", lambda: "[" * 51 + "]" * 51, "nested over 50"),
        ("policy.json", lambda: "[" * 100_000, "nested over 50"),
        ("a.yaml", lambda: "[" * 100_000, "line 1: .*nested over 50"),
        ("a.yaml", lambda: "- &a0 []\n" + "".join(f"- &a{n + 1} [*a{n}]\n" for n in range(60)), "nested over 50"),
        ("a.yaml", lambda: LAUGHS, "line 8: the aliases expand"),
        ("a.yaml", lambda: "&a [*a]", "the aliases expand"),
        ("a.csv", lambda: "text\n" + "a" * (LONGEST_TEXT + 1), "line 2: over 5,000,000 characters"),
        ("a.csv", lambda: 'text\n"' + ("a" * 9999 + "\n") * 501 + '"', "line 2: .*within 5,000,000 characters"),
        ("a.csv", lambda: "a," * 20_000, "over 16,384 columns"),
        ("a.json", lambda: json.dumps([{"text": "a" * LONGEST_TEXT}]), "row 1: .*up to 5,000,000 characters"),
        ("a.jsonl", lambda: '{"a": ' + "[" * 50 + "]" * 50 + "}", "line 1: .*nested over 50"),
        ("a.conll", lambda: ("a" * 9999 + " O\n") * 501, "line 1: over 5,000,000 characters"),
        ("a.csv.gz", lambda: gzip.compress(b"\n" * 10**6) * 1000, "unpacks to over 100 times"),
        ("a.xlsx", lambda: with_sheet(lambda xml: xml + b" " * 51 * 10**6), "unpacks to over 100 times"),
        ("a.xlsx", lambda: with_sheet(lambda xml: xml.replace(b'r="5"', b'r="9999999999"')), "ends at row 1,048,576"),
    ],
    ids=short,
)
def test_limits_refuse_quickly(tmp_path, name, content, message):
    path, start = put(tmp_path, name, content()), time.process_time()
    with pytest.raises(UserError, match=f"{name}: .*{message}"):
        (read_document if name in ("a.yaml", "policy.json") else records)(path)
    assert time.process_time() - start < 10


def test_a_long_text_is_read_and_an_endless_one_refused_in_parquet(tmp_path):
    assert records(put(tmp_path, "a.csv", "text\n" + "a" * 10**6)) == [{"text": "a" * 10**6}]
    pyarrow.parquet.write_table(pyarrow.table({"text": ["a", "a" * (LONGEST_TEXT + 1)]}), tmp_path / "a.parquet")
    with pytest.raises(UserError, match="row 2: over 5,000,000"):
        records(tmp_path / "a.parquet")


def test_modest_aliases_are_allowed(tmp_path):
    assert read_document(put(tmp_path, "a.yaml", "a: &x [b]\nc: *x")) == {"a": ["b"], "c": ["b"]}


# Fuzzing: whatever the bytes, there are sound rows or a UserError.

PIECES = [
    *(
        '"',
        ",",
        ";",
        "|",
        "\t",
        " ",
        "\n",
        "\n",
        "\r",
        "\0",
        "\ufeff",
        "é",
        "1",
        "0",
        "text",
        "label",
        "a b c d",
        "sep=",
    ),
    *("[", "]", "{", "}", ":", '{"text": "a"}', '"label": ', "null", "NaN", "\\ud800", "__label__", " O", "-DOCSTART-"),
    *("&a ", "*a", "- ", "? ", ": ", "!!int ", "!!map ", "!!merge ", "!!str ", "\\U99999999", "%YAML ", "---", "#"),
]
SAMPLES = [
    saved(),
    saved("\t", header=()),
    json.dumps(RECORDS),
    json.dumps(RECORDS[0]),
    "a O\nb B-x\n\n",
    "a: [b]\n",
    "",
]


@st.composite
def damaged(draw, samples):
    content = draw(st.sampled_from(samples))
    insertions = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda pieces: "".join(pieces).encode())
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(content)))
        content = content[:at] + draw(insertions | st.binary(max_size=3)) + content[at + draw(st.integers(0, 9)) :]
    return content


TEXTS = damaged([sample.encode() for sample in SAMPLES])
SHEETS = st.builds(
    lambda at, piece: with_sheet(lambda xml: xml[: -at - 1] + piece.encode() + xml[-at:]),
    st.integers(1, 900),
    st.sampled_from(PIECES),
)
FUZZED = dict.fromkeys(("a.csv", "a.tsv", "a.txt", "a.json", "a.conll"), TEXTS) | {
    "a.csv.gz": damaged([gzip.compress(saved().encode(), mtime=0)]) | TEXTS.map(gzip.compress),
    "a.xlsx": SHEETS,
}


@pytest.mark.parametrize("name", FUZZED)
@settings(max_examples=100)
@given(data=st.data())
def test_fuzzed_data_files(tmp_path_factory, name, data):
    path = put(tmp_path_factory.mktemp("fuzz"), name, data.draw(FUZZED[name]))
    with suppress(UserError):
        rows = read_file(path, "text")
        assert all(record.keys() <= set(rows.columns) for _, record in rows.records)
        assert read_document(init(path))["train"] in (name, {"file": name, "header": "false"})


@pytest.mark.parametrize("name", ["a.yaml", "a.json"])
@settings(max_examples=200)
@given(content=TEXTS)
def test_fuzzed_settings_are_plain_data(tmp_path_factory, name, content):
    with suppress(UserError):
        assert json.dumps(read_document(put(tmp_path_factory.getbasetemp(), name, content)))
