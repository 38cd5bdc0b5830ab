"""Reading data files as people save them."""

import csv
import gzip
import json

import pytest
from conftest import one_step, read_jsonl
from file_samples import (
    HEADER,
    RECORDS,
    ROWS,
    SENTENCES,
    TAGGED,
    load,
    put,
    records,
    saved,
    short,
    with_sheet,
    workbook,
)

from autoaug import UserError
from autoaug.data.dataset import load_dataset
from autoaug.data.readers import read_file, read_texts


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("a.csv", saved().encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        ("a.csv", saved(";")),
        ("a.csv", "sep=;\r\n" + saved(";")),
        ("a.csv", saved(quoting=csv.QUOTE_ALL, lineterminator="\n")),
        ("a.csv", saved(quoting=csv.QUOTE_ALL).replace('","', '", "')),
        ("a.CSV", saved(header=(" Text", "LABEL ", "", ""))),
        ("a.csv", saved(above=[["Tickets, 2026"], []])),
        ("a.csv", saved(";", above=[["Tickets, 2026"], ["Classes", "2"]])),
        ("a.csv", saved(header=())),
        ("a.csv", saved(";", header=(), rows=[row[::-1] for row in ROWS])),
        ("a.csv", saved(header=(0, 1))),
        ("a.tsv", saved("\t")),
        ("a.tsv", saved("\t", header=())),
        ("a.txt", saved("\t").encode("utf-16")),
        ("a.txt", saved()),
        ("a.csv.gz", gzip.compress(saved().encode("cp1252"))),
        ("a.json", json.dumps(RECORDS, indent=2).encode("utf-16")),
        ("a.json", "\n".join(map(json.dumps, RECORDS))),
        ("a.jsonl.GZ", gzip.compress(json.dumps(RECORDS).encode())),
        ("a.xlsx", workbook(a=[HEADER, *ROWS])),
        ("a.xlsx", workbook(a=ROWS)),
        (
            "a.xlsx",
            workbook(notes=[["Read me", "now"]], a=[["Tickets"], [], *([None, *row] for row in (HEADER, *ROWS))]),
        ),
        ("a.xlsx", with_sheet(lambda xml: xml.replace(b"<sheetViews", b'<dimension ref="A1:A1"/><sheetViews'))),
    ],
    ids=short,
)
def test_files_as_people_save_them(tmp_path, name, content):
    train = load(tmp_path, name, content).train
    assert list(zip(train.texts, train.labels, strict=True)) == ROWS


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.csv", saved(":"), 'delimiter: ":"'),
        ("a.txt", saved("\t"), "delimiter: tab"),
        ("a.csv", saved().encode("iso-8859-16", "ignore").replace(b"Its", b"It's"), "encoding: iso-8859-16"),
        ("a.csv", saved().encode("utf-8-sig"), "encoding: UTF8"),
        ("a.data", saved(), "format: csv"),
        ("a.xlsx", workbook(old=[HEADER, ROWS[0]], new=[HEADER, *ROWS]), "sheet: new"),
    ],
    ids=short,
)
def test_settings_say_how_to_read(tmp_path, name, content, options):
    assert [text.replace("'", "’") for text in load(tmp_path, name, content, options).train.texts] == [
        text for text, _ in ROWS
    ]


@pytest.mark.parametrize("texts", [['"Hi there', "a", "b", 'bye"'], ['"Hi" there', "a", "b", "c"]])
def test_stray_quotes_in_a_tsv_are_text(tmp_path, texts):
    lines = [f"{n % 2}\t{text}\n" for n, text in enumerate(texts)]
    assert load(tmp_path, "a.tsv", "label\ttext\n" + "".join(lines)).train.texts == texts


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("这家店的菜很好吃，送餐也快", "gbk"), ("Очень вкусная еда", "cp1251"), ("Zamówiłem książkę wczoraj", "cp1250")],
)
def test_code_pages_of_other_scripts(tmp_path, text, encoding):
    content = "text,label\n" + f"{text},a\n{text},b\n" * 3
    assert load(tmp_path, "a.csv", content.encode(encoding)).train.texts == [text] * 6


def test_utf_8_that_shows_itself_late(tmp_path):
    assert load(tmp_path, "a.csv", "text,label\n" + "plain,a\n" * 40_000 + "café,b\n").train.texts[-1] == "café"


def test_unnamed_columns_stay_only_if_they_are_in_use(tmp_path):
    assert records(put(tmp_path, "a.csv", ",,text,,label,\n,7,hi,,a,\n")) == [
        {"Unnamed: 1": "7", "text": "hi", "label": "a"}
    ]


@pytest.mark.parametrize("labels", [("text", "image"), ("question", "review"), ("1", "2")])
@pytest.mark.parametrize("wanted", ["text", "1", "2"])
def test_labels_that_look_like_names_make_no_header(tmp_path, labels, wanted):
    rows = [{"1": labels[n % 2], "2": text} for n, text in enumerate(["Hi", *SENTENCES])]
    assert records(put(tmp_path, "a.tsv", "".join("{}\t{}\n".format(*row.values()) for row in rows)), wanted) == rows


def test_details_above_a_header_are_not_values(tmp_path):
    rows = records(put(tmp_path, "a.csv", saved(header=("text", "y"), above=[["Classes", "2"]])))
    assert [tuple(row.values()) for row in rows] == ROWS


def test_a_doubtful_first_row_is_settled_by_the_header_setting(tmp_path):
    content = "What did you think of us?,Mood\n" + "".join(
        f"{text},{'ab'[n % 2]}\n" for n, text in enumerate(SENTENCES)
    )
    with pytest.raises(UserError, match=r"line 1 could be a header .*header: true or false"):
        load(tmp_path, "a.csv", content)
    assert len(load(tmp_path, "a.csv", content, "header: false").train) == 21
    with pytest.raises(UserError, match=r"The columns are 'What did you think of us\?', 'Mood'"):
        load(tmp_path, "a.csv", content, "header: true")


def test_apply_keeps_the_first_row_of_a_headerless_file(tmp_path, command):
    one_step("class_name", 1).save(tmp_path / "policy.json")
    source = put(tmp_path, "a.tsv", "ham\tSee you at six\nspam\tWin a prize now\nham\tOk then\n")
    for out in ("out.jsonl", "out.csv"):
        assert command("apply", tmp_path / "policy.json", source, "--out", tmp_path / out)[0] == 0
    assert [row["2"] for row in read_jsonl(tmp_path / "out.jsonl")[:2]] == ["See you at six", "ham"]
    assert len(load(tmp_path, "b.csv", (tmp_path / "out.csv").read_bytes()).train) == 6


def test_fasttext(tmp_path):
    content = "__label__01\tNA\r\n\nGood  food __label__b\n__label__b no__label__here\nbare\n"
    assert [tuple(row.values()) for row in records(put(tmp_path, "a.txt", content))] == [
        *(("NA", "01"), ("Good  food", "b"), ("no__label__here", "b"), ("bare", ""))
    ]
    several = records(put(tmp_path, "a.txt", "__label__a one\n" * 1500 + "__label__a __label__b two"))
    assert (several[0], several[-1]) == ({"text": "one", "labels": ["a"]}, {"text": "two", "labels": ["a", "b"]})


@pytest.mark.parametrize("name", ["a.conll", "a.txt"])
def test_conll(tmp_path, name):
    content = (
        '-DOCSTART- -X- O\n\n# id = 1\n#\tSYM\tO\nNew York\tNNP\tB-place\n#1\tCD\tO \n\t\n\n" Q O\r\nJo  NNP B-person'
    )
    assert list(read_file(put(tmp_path, name, content), "tokens").records) == [(4, TAGGED[0]), (9, TAGGED[1])]


def test_a_json_array_is_read_across_chunks(tmp_path):
    rows = [{"text": "é},]" * (n * 997 % 30_000), "n": n} for n in range(40)]
    assert records(put(tmp_path, "a.json", json.dumps(rows, indent=70_000 // 40))) == rows


def test_a_formula_gives_its_result_or_else_what_was_typed(tmp_path):
    rows = [["text"], ["=) thanks"], ["=B1"], ["=B2", 7]]
    computed = with_sheet(
        lambda xml: xml.replace(b"><f>B1</f><v />", b' t="str"><f>B1</f><v>result</v>').replace(
            b"><f>B2</f>", b' t="str"><f>B2</f>'
        ),
        rows,
    )
    assert [row["text"] for row in records(put(tmp_path, "a.xlsx", computed))] == ["=) thanks", "result", ""]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "a,\tb\r\n\n  \nNA\n"),
        ("a.txt.gz", gzip.compress(b"a,\tb\nNA")),
        ("a.txt", "__label__x a,\tb\n__label__y NA"),
        ("a.csv", 'Body,n\n"a,\tb",1\n,2\nNA,3'),
        ("a.jsonl", '{"body": "a,\\tb"}\n{"body": NaN}\n{}\n{"body": ["NA"]}'),
    ],
    ids=short,
)
def test_a_pool_of_texts(tmp_path, name, content):
    assert read_texts(put(tmp_path, name, content), "body") == ["a,\tb", "NA"]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "text,label\na,x\nb, c,y\n", "", r"line 3: there are 3 cells"),
        ("a.csv", 'text,label\na,x\n"b,y\nc,y\n', "", r"line 3: a quote is opened"),
        ("a.csv", "", "", r"empty"),
        ("a.csv", "text,label\nIt’s a café,a\n".encode() + b"caf\xe9,b\n", "", r"not utf-8 text at .*caf"),
        ("a.jsonl", '{"text": "a", "label": 1}\n{"text"', "", r"line 2: this is not a whole JSON object"),
        ("a.parquet", "text", "", r"not a whole Parquet file"),
        ("a.docx", "text", "", r"known format"),
        ("a.csv", "text,label\n" + "a,b\n" * 60_000 + "\xe9", "encoding: ascii", r"not ascii text .*encoding: "),
        ("a.csv", saved(), "encoding: utf-16", r"not utf-16 text"),
        ("a.csv", saved(), "encoding: rot13", r"no encoding 'rot13'"),
        ("a.csv", saved(), "delimiter: comma", r"one character"),
        ("a.csv", "Well, yes;a\nOh, no;b\n", "", r"both ',' and ';' .*delimiter: "),
        ("a.csv", "text,label,label\na,b,c", "", r"two columns are named 'label'"),
        ("a.csv", "v1,v2\n" + saved(header=()), "", r"The columns are 'v1', 'v2'.*header: false"),
        ("a.csv", "One more text,a,x\nAnd then another,a,x\n", "", r"no column 'label'.*'1', '2', '3'"),
        ("a.txt", "one;a\ntwo;b\n", "", r"one text a line.*format: csv"),
        ("a.csv.gz", gzip.compress(saved().encode())[:-9], "", r"not a whole gzip file"),
        ("a.parquet.gz", "", "", r"packed already"),
        ("a.json", "[]", "", r"empty"),
        ("a.json", '[{"text": "a"}, 5]', "", r"row 2: there is no whole JSON object"),
        ("a.json", '[{"text": "a"}', "", r"row 2: there is no whole JSON object"),
        ("a.json", '[{"text": "a"}] [{"text": "b"}]', "", r"more follows"),
        ("a.conll", "a O\nb\n", "", r"line 2: 'b' does not have 2 columns"),
        ("a.xlsx", saved(), "", r"not a whole .xlsx"),
        ("a.xlsx", with_sheet(lambda xml: xml[:-300]), "", r"not a whole .xlsx"),
        ("a.xlsx", workbook(a=[HEADER], b=[HEADER]), "", r"sheets 'a', 'b'.*sheet: "),
        ("a.xlsx", workbook(train=[HEADER]), "sheet: trian", r"Did you mean 'train'"),
    ],
    ids=short,
)
def test_mistakes_get_a_clear_message(tmp_path, name, content, options, message):
    with pytest.raises(UserError, match=message):
        load(tmp_path, name, content, options)


def test_file_settings_are_refused_for_the_hub(tmp_path):
    with pytest.raises(UserError, match="`header` is a setting for a file"):
        load_dataset(put(tmp_path, "dataset.yaml", "train: {hub: ., header: false}"))
