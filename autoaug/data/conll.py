"""CoNLL: a token and its tag on each line, and an empty line after each sentence."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from autoaug.data.columns import find_column
from autoaug.data.formats import FileOptions, Record, lines
from autoaug.errors import UserError, listed
from autoaug.limits import LONGEST_TEXT, too_long

DOCUMENT_START = "-DOCSTART-"


def fields(line: str) -> list[str]:
    """A token may hold spaces where tabs part the columns."""
    line = line.strip(" \t\r\n")
    # A comment such as `# id = 7`. By themselves, `#` and `#word` are tokens.
    if line.startswith("# ") and "\t" not in line and " = " in line:
        return []
    return [field for part in line.split("\t" if "\t" in line else " ") if (field := part.strip(" "))]


def read(path: Path, options: FileOptions) -> Iterator[tuple[int, Record]]:
    tokens: list[str] = []
    tags: list[str] = []
    width = size = 0
    for number, line in enumerate(chain(lines(path, options), [""]), 1):
        row = fields(line)
        if not row or row[0] == DOCUMENT_START:
            if tokens:
                yield number - len(tokens), {"tokens": tokens, "tags": tags}
            tokens, tags, size = [], [], 0
            continue
        width = width or max(len(row), 2)
        if len(row) != width:
            raise UserError(
                f"{path}: line {number}: {line.strip()[:60]!r} does not have {width} columns. "
                "Give every line as many: the token first and its tag last, with tabs between."
            )
        if (size := size + len(line)) > LONGEST_TEXT:
            raise too_long(f"{path}: line {number - len(tokens)}")
        tokens.append(row[0])
        tags.append(row[-1])


def sentences(path: Path, columns: list[str], records: Iterable[Record]) -> Iterator[str]:
    """The text of each record's tokens and tags. The format has no place for other columns."""
    names = [find_column("tokens", columns), find_column("tags", columns) or find_column("ner_tags", columns)]
    if None in names:
        raise UserError(
            f"{path}: CoNLL needs the columns tokens and tags, not {listed(columns)}. Write .jsonl instead."
        )
    for number, record in enumerate(records, 1):
        tokens, tags = (record.get(name or "") for name in names)
        if not (isinstance(tokens, list) and isinstance(tags, list) and len(tokens) == len(tags) > 0):
            raise UserError(
                f"{path}: row {number}: CoNLL needs a list of tokens, each with a tag. Write .jsonl instead."
            )
        for token, tag in zip(tokens, tags, strict=True):
            line = f"{token}\t{tag}"
            if fields(line) != [token, str(tag)] or token == DOCUMENT_START or re.search("[\r\n]", line):
                raise UserError(f"{path}: row {number}: CoNLL cannot hold {token!r} as {tag!r}. Write .jsonl instead.")
            yield line + "\n"
        yield "\n"
