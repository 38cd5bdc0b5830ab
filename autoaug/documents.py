"""Reading the files that people write by hand, and saying what is wrong with them."""

import gzip
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TextIO, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from autoaug.errors import UserError, suggest
from autoaug.limits import LARGEST_JSON, LARGEST_YAML, check_depth, most_unpacked, too_deep, too_packed

T = TypeVar("T", bound=BaseModel)
StrPath = str | os.PathLike[str]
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
                inner = {
                    name: getattr(field.annotation, "model_fields", ()) for name, field in cls.model_fields.items()
                }
                homes = [
                    f"It belongs inside another, as in `{name}: {{{key}: ...}}`."
                    for name in inner
                    if key in inner[name]
                ]
                raise UserError(
                    f"There is no key {key!r}. {homes[-1] if homes else suggest(str(key), cls.model_fields)}"
                )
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


def is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


@lru_cache
def _check_gzip(path: Path, size: int, changed: int) -> None:
    """Unpacking is far quicker than parsing, so damage and bombs are found first, once for each version of a file."""
    try:
        with gzip.open(path) as file:
            if file.seek(most_unpacked(size) + 1) > most_unpacked(size):
                raise too_packed(path)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise UserError(f"{path}: this is not a whole gzip file. Copy it again, or take .gz off its name.") from None


@contextmanager
def open_text(path: Path, encoding: str | None = None, remedy: str = "Save the file as UTF-8.") -> Iterator[TextIO]:
    """A file as text, unpacked if its name ends in .gz, with its line endings untouched."""
    import chardet

    if is_gzip(path):
        _check_gzip(path, path.stat().st_size, path.stat().st_mtime_ns)
    with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
        start = file.read(200_000)
        file.seek(0)
        # ASCII may go on as UTF-8. And UTF-8 with a stray byte is an error: a code page would garble all the rest.
        read = start.decode("utf-8", "replace")
        broken = read.count("\ufffd")
        is_utf_8 = 3 * broken <= len(read) - len(read.encode("ascii", "ignore")) and b"\0" not in start[:4]
        encoding = encoding or (
            "utf-8-sig" if is_utf_8 else chardet.detect(start, include_encodings=_ENCODINGS)["encoding"] or "utf-8"
        )
        try:
            yield io.TextIOWrapper(file, encoding, newline="")
        except UnicodeError as error:
            at = (
                error.object[max(error.start - 30, 0) : error.end + 10]
                if isinstance(error, UnicodeDecodeError)
                else start[:40]
            )
            raise UserError(f"{path}: this is not {encoding.removesuffix('-sig')} text at {at!r}. {remedy}") from None


def require_file(path: Path) -> None:
    if not path.is_file():
        beside = [other.name for other in path.parent.glob("*") if other.is_file()]
        hint = suggest(path.name, beside) if beside else ""
        problem = "this is a folder, not a file" if path.is_dir() else "there is no such file"
        raise UserError(f"{path}: {problem}. {hint if hint.startswith('Did') else 'Check the path.'}")


def read_document(path: Path) -> Any:
    """A JSON file, or a YAML file with every scalar but null as the string that was typed."""
    require_file(path)
    is_yaml = path.suffix.lower() in (".yaml", ".yml")
    if path.stat().st_size > (largest := LARGEST_YAML if is_yaml else LARGEST_JSON):
        raise UserError(f"{path}: over {largest:,} bytes is too large for settings. Is it the right file?")
    if is_yaml:
        from autoaug.plain_yaml import parse_yaml

        with open_text(path) as file:
            data = parse_yaml(file.read(), path)
    else:
        try:
            data = json.loads(path.read_bytes())
        except json.JSONDecodeError as error:
            raise UserError(f"{path}: line {error.lineno}: this is not valid JSON ({error.msg}).") from None
        except RecursionError:
            raise too_deep(path) from None
        except ValueError:
            raise UserError(f"{path}: this is not a JSON or YAML file in UTF-8. Is it the right file?") from None
    check_depth(data, path)
    return data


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
    if suffix == ".json" and (path / "policy.json").is_file() and str(name) not in shipped:
        return path / "policy.json"
    if path.is_file() or path.suffix or len(Path(name).parts) > 1:
        return path
    if str(name) not in shipped:
        raise UserError(
            f"{name}: there is no such file, nor one of that name in {folder}/. {suggest(str(name), shipped)}"
        )
    return shipped[str(name)]
