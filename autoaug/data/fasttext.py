"""fastText's lines: a text, with labels that begin with `__label__`."""

import re
from collections.abc import Iterator
from pathlib import Path

from autoaug.data.formats import FileOptions, Record, lines

LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


def read(path: Path, options: FileOptions) -> Iterator[tuple[int, Record]]:
    several = any(len(LABEL.findall(line)) > 1 for line in lines(path, options))
    for number, line in enumerate(lines(path, options), 1):
        if line.strip():
            text, labels = LABEL.sub("", line).strip(), LABEL.findall(line)
            yield number, {"text": text, "labels": labels} if several else {"text": text, "label": "".join(labels)}
