"""Bounds on input, far above real use, so that a wrong or hostile file is refused before it fills the memory."""

from typing import Any

from autoaug.errors import UserError

LONGEST_TEXT = 5_000_000
MOST_COLUMNS = 16_384
LARGEST_JSON, LARGEST_YAML = 20_000_000, 1_000_000
LONGEST_EXPANDED_YAML = 5_000_000
DEEPEST = 50
# Text packs to a tenth at best. A small file may be all repeats, and does no harm.
_UNPACKING_RATIO, _ALWAYS_UNPACKED = 100, 50_000_000


def too_long(place: str) -> UserError:
    return UserError(f"{place}: over {LONGEST_TEXT:,} characters is too long for one row. Shorten it, or split it.")


def too_deep(place: object) -> UserError:
    return UserError(f"{place}: lists and mappings are nested over {DEEPEST} deep. Is it the right file?")


def check_depth(data: Any, place: object) -> None:
    level = [data]
    for _ in range(DEEPEST + 1):
        nests = [value.values() if isinstance(value, dict) else value for value in level if type(value) in (list, dict)]
        if not nests:
            return
        level = [value for nest in nests for value in nest]
    raise too_deep(place)


def most_unpacked(packed: int) -> int:
    return max(_ALWAYS_UNPACKED, _UNPACKING_RATIO * packed)


def too_packed(place: object) -> UserError:
    return UserError(
        f"{place}: it unpacks to over {_UNPACKING_RATIO} times its size. If you trust it, save its rows unpacked."
    )
