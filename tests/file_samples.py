"""Small data files, and ways to save and load them."""

import csv
import io
import zipfile

import openpyxl

from autoaug.data.dataset import load_dataset
from autoaug.data.readers import read_file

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
