"""What a .txt file holds, since several formats go by that name."""

import re
from itertools import islice
from pathlib import Path

from autoaug.data import conll, fasttext
from autoaug.data.columns import KNOWN_NAMES, folded
from autoaug.data.formats import FileOptions, lines

_LINES_TO_JUDGE = 200
_TAG = re.compile(r"O|[BIESLU]-.+")


def text_format(path: Path, wanted: str, options: FileOptions) -> str:
    top = [line for line in islice(lines(path, options), _LINES_TO_JUDGE) if line.strip()]
    shown = {
        "fasttext": sum(bool(fasttext.LABEL.search(line)) for line in top),
        "conll": sum(len(row) > 1 and bool(_TAG.fullmatch(row[-1])) for row in map(conll.fields, top)),
        "tsv": sum("\t" in line for line in top),
    }
    if most := [kind for kind, count in shown.items() if 2 * count > len(top)]:
        return most[0]
    first = [folded(cell).strip('"') for cell in re.split("[,;|]", "".join(top[:1]))]
    return "csv" if len((KNOWN_NAMES | {folded(wanted)}).intersection(first)) > 1 else "lines"
