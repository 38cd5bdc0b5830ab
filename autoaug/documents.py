"""Reading the files that people write by hand, and saying what is wrong with them."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from autoaug.errors import UserError, suggest

T = TypeVar("T", bound=BaseModel)
StrPath = str | os.PathLike[str]
LARGEST_DOCUMENT = 20_000_000
_ENCODINGS = (
    "utf-16",
    "utf-16-le",
    "cp1252",
    "cp1250",
    "cp1251",
    "cp1253",
    "cp1254",
    "cp1255",
    "cp1256",
    "gb18030",
    "cp932",
    "cp949",
)


class Document(BaseModel):
    """Refuses unknown keys, since a mistyped one would otherwise be a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        for key in data if isinstance(data, dict) else ():
            if key not in cls.model_fields:
                raise UserError(f"There is no key {key!r}. {suggest(str(key), cls.model_fields)}")
        return data


def validated(model: type[T], data: Any, source: object, **context: Any) -> T:
    try:
        return model.model_validate(data, context=context)
    except ValidationError as error:
        raise UserError(_worded(error, source)) from None


def _worded(error: ValidationError, source: object) -> str:
    first = error.errors()[0]
    place = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in first["loc"]).lstrip(".")
    problem = first["msg"].removeprefix("Value error, ")
    if first["type"] == "missing":
        problem = "This key is required. Add it."
    elif first["type"] != "value_error":
        problem = re.sub(r"a valid dictionary.*", "a set of keys and values", problem)
        problem = f"{problem.replace('valid tuple', 'list')}, but it is {repr(first['input'])[:80]}."
    return f"{source}: {place}: {problem}" if place else f"{source}: {problem}"


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """A file as text, with its line endings untouched."""
    import chardet

    with path.open("rb") as file:
        start = file.read(200_000)
    # ASCII may go on as UTF-8. And UTF-8 with a stray byte is an error: a code page would garble all the rest.
    read = start.decode("utf-8", "replace")
    broken = read.count("\ufffd")
    is_utf_8 = 3 * broken <= len(read) - len(read.encode("ascii", "ignore")) and b"\0" not in start[:4]
    encoding = "utf-8-sig" if is_utf_8 else chardet.detect(start, include_encodings=_ENCODINGS)["encoding"]
    try:
        with path.open(encoding=encoding or "utf-8", newline="") as text:
            yield text
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end + 10]
        raise UserError(f"{path}: this is not {error.encoding} text at {near!r}. Save the file as UTF-8.") from None


def require_file(path: Path) -> None:
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*") if other.is_file()]
        hint = suggest(path.name, beside) if beside else ""
        problem = "this is a folder, not a file" if path.is_dir() else "there is no such file"
        raise UserError(f"{path}: {problem}. {hint if hint.startswith('Did') else 'Check the path.'}")


def read_document(path: Path) -> Any:
    """A JSON file, or a YAML file with every scalar but null as the string that was typed."""
    require_file(path)
    if path.stat().st_size > LARGEST_DOCUMENT:
        raise UserError(f"{path}: over {LARGEST_DOCUMENT:,} bytes is too large for settings. Is it the right file?")
    try:
        if path.suffix.lower() in (".yaml", ".yml"):
            from autoaug.plain_yaml import parse_yaml

            with open_text(path) as file:
                return parse_yaml(file.read(), path)
        return json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise UserError(f"{path}: line {error.lineno}: this is not valid JSON ({error.msg}).") from None
    except (UnicodeDecodeError, RecursionError):
        raise UserError(f"{path}: this is not a JSON or YAML file in UTF-8. Is it the right file?") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` once it is written whole, so that a failure damages nothing."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{os.getpid()}.{path.name}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def digest(data: Any) -> str:
    return hashlib.sha256(json.dumps(data, sort_keys=True, default=str).encode()).hexdigest()[:24]


def write_json(path: Path, data: Any) -> None:
    with replacing(path) as scratch:
        scratch.write_text(json.dumps(data, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def shipped_or_file(name: StrPath, folder: str, suffix: str, base: Path = Path()) -> Path:
    """The user's file of this name, or else the one that comes with the package."""
    package = Path(__file__).parent
    # A wheel carries these folders inside the package; a checkout has them beside it.
    home = package / folder if (package / folder).is_dir() else package.parent / folder
    shipped = {path.stem: path for path in sorted(home.glob(f"*{suffix}"))}
    path = base / Path(name).expanduser()
    if path.is_file() or path.suffix or len(Path(name).parts) > 1:
        return path
    if str(name) not in shipped:
        raise UserError(
            f"{name}: there is no such file, nor one of that name in {folder}/. {suggest(str(name), shipped)}"
        )
    return shipped[str(name)]
