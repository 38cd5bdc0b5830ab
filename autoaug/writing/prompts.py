"""Prompts, and the cache on disk that has every answer given so far."""

import os
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from autoaug.data.aliases import Model
from autoaug.documents import digest
from autoaug.errors import UserError, printable
from autoaug.text.arrays import well_formed

TEMPERATURE = 0.9
# Part of every key. Raise it with any change to how answers are drawn or read.
_METHOD = 1


@dataclass(frozen=True)
class Prompt:
    """`turns` are the user's and the model's by turns, and `characters` about the answer's length.

    `sample` tells apart several answers to one prompt, and is None for the likeliest answer.
    """

    model: Model
    turns: tuple[str, ...]
    characters: int
    sample: int | None

    @cached_property
    def key(self) -> str:
        model = [self.model.url, self.model.model, None if self.model.url else _files(self.model.model)]
        return digest([_METHOD, TEMPERATURE, model, self.turns, self.characters, self.sample])

    @property
    def messages(self) -> list[dict[str, str]]:
        turns = map(well_formed, self.turns)
        return [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]


@cache
def _files(model: str) -> list[tuple[str, int, int]]:
    """A folder may be trained further under the same name."""
    files = sorted(Path(model).iterdir()) if Path(model).is_absolute() and Path(model).is_dir() else []
    return [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]


@contextmanager
def _cache() -> Iterator[sqlite3.Connection]:
    from platformdirs import user_cache_path

    folder = Path(os.environ.get("AUTOAUG_CACHE") or user_cache_path("autoaug"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(folder / "answers.db", timeout=60, isolation_level=None)) as connection:
            connection.execute("create table if not exists answers (key text primary key, answer text not null)")
            yield connection
    except sqlite3.Error as error:
        raise UserError(
            f"{folder / 'answers.db'}: {error}. Make room, or set AUTOAUG_CACHE to another folder."
        ) from None


def _to_standard_error(note: str) -> None:
    print(printable(note), file=sys.stderr)


def answers(prompts: Sequence[Prompt], say: Callable[[str], None] = _to_standard_error) -> list[str]:
    """One line for each, which is empty for a refusal or a reply that was cut off. Each is stored as it comes."""
    with _cache() as stored:

        def known(prompt: Prompt) -> str | None:
            found = stored.execute("select answer from answers where key = ?", [prompt.key]).fetchone()
            return found and found[0]

        wanted: dict[Model, list[Prompt]] = {}
        for prompt in {prompt.key: prompt for prompt in prompts}.values():
            if known(prompt) is None:
                wanted.setdefault(prompt.model, []).append(prompt)
        for model, some in wanted.items():
            what = f"Sending {len(some):,} requests to {model.url}" if model.url else f"Writing {len(some):,} texts"
            say(f"{what} with {model.model}. Answers are kept, so none is asked for twice.")
        for model, some in wanted.items():
            if model.url:
                from autoaug.writing.server import replies
            else:
                from autoaug.writing.local import replies
            for prompt, reply in replies(model, some):
                stored.execute("insert or ignore into answers values (?, ?)", [prompt.key, _first_line(reply)])
        return [known(prompt) or "" for prompt in prompts]


def _first_line(reply: str) -> str:
    """Without a preamble such as `Here it is:`, and without quotes around the whole."""
    lines = [line.strip() for line in well_formed(reply).splitlines()]
    line = next((line for line in lines if line and not line.endswith(":")), "")
    return line[1:-1] if line.count('"') == 2 and line[0] == line[-1] == '"' else line
