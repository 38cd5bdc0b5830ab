import csv
import datetime
import gzip
import io
import json
import time
import zipfile
from contextlib import suppress

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest
import yaml
from conftest import one_step, read_jsonl
from hypothesis import given, settings
from hypothesis import strategies as st

from autoaug import UserError
from autoaug.data.dataset import load_dataset
from autoaug.data.guessing import guess_settings, init
from autoaug.data.readers import read_file, read_texts
from autoaug.data.writers import write_file
from autoaug.documents import read_document
from autoaug.limits import LONGEST_TEXT
from autoaug.plain_yaml import one_line, parse_yaml

ROWS = [("NA", "01"), ('She said "café", then;\nleft\tearly', "01"), ("None", "2"), ("It’s 5 € à la crème", "2")]
RECORDS = [{"text": text, "label": label} for text, label in ROWS]
HEADER = ("text", "label")
SENTENCES = [f"This is message number {n}" for n in range(20)]
TAGGED = [
    {"tokens": ["#", "New York", "#1"], "tags": ["O", "B-place", "O"]},
    {"tokens": ['"', "Jo"], "tags": ["O", "B-person"]},
]


def saved(delimiter=",", header=HEADER, above=(), rows=ROWS, **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, **options).writerows([*above, header, *rows[:2], [], ["", ""], *rows[2:]])
    return buffer.getvalue()


def workbook(**sheets):
    book, buffer = openpyxl.Workbook(write_only=True), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(buffer)
    return buffer.getvalue()


def with_sheet(change, rows=(HEADER, *ROWS)):
    """A workbook whose sheet's XML has been edited."""
    buffer = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(workbook(a=rows))) as old,
        zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if "worksheets/" in name else old.read(name))
    return buffer.getvalue()


def put(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def load(folder, name, content, options=""):
    put(folder, name, content)
    return load_dataset(put(folder, "dataset.yaml", f"train: {{file: {name}, {options}}}"))


def records(path, wanted="text"):
    return [record for _, record in read_file(path, wanted).records]


def short(value):
    return value if isinstance(value, str) and len(value) < 30 and value.isprintable() else ""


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


# Writing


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


# Guessing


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


# Limits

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
