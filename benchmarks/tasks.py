"""Default searches on the other tasks and languages, each measured on test rows. It resumes.

python benchmarks/tasks.py DATA [SET ...]
"""

import sys
from pathlib import Path
from typing import Any

from common import few_shot, print_table, read
from searches import HEADER, line, searched

# Long rows and the multilingual encoder cost several times as much, so those sets get three folds.
FEWER = {"search": {"folds": 3}}
# Each set's training rows (a number, or so many of each class), test rows and settings.
SETS: dict[str, tuple[int | str, int, dict[str, Any]]] = {
    "snips_slots": (100, 700, {}),
    "wnut17": (100, 1000, {}),
    "sick": ("20 a class", 1000, {}),
    "goemotions": (200, 1000, {}),
    "zh_waimai": ("10 a class", 500, {"language": "zh", **FEWER}),
    "de_10kgnad": ("5 a class", 206, {"language": "de", "training": {"max_length": 64}, **FEWER}),
    "xquad_en": (64, 351, {"training": {"max_length": 256}, **FEWER}),
}


def found(data: Path, name: str) -> list[object]:
    size, tested, keys = SETS[name]
    train = (
        read(data, name, "train")[:size] if isinstance(size, int) else few_shot(data, name, int(size.split()[0]), 0)[0]
    )
    result = searched(f"task-{name}", train, read(data, name, "test")[:tested], **keys)
    return [name, result["metric"], *line(result)[1:]]


if __name__ == "__main__":
    print_table(["set", "metric", *HEADER[1:]], (found(Path(sys.argv[1]), name) for name in sys.argv[2:] or SETS))
