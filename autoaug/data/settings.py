"""The settings that fitting a policy needs, whether they come from dataset.yaml or from `fit`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import StringConstraints, ValidationInfo, field_validator

from autoaug.documents import Document, read_document
from autoaug.errors import UserError
from autoaug.labels import named_keys

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Lexicon = Mapping[str, str | Sequence[str]] | Sequence[Sequence[str]]


def beside(path: str | os.PathLike[str], info: ValidationInfo) -> Path:
    """Paths in a file are relative to that file."""
    return Path((info.context or {}).get("folder", "")) / Path(path).expanduser()


class TextSettings(Document):
    label_names: dict[str, str | None] | None = None
    language: str = "en"
    protect: tuple[Term, ...] = ()
    model: str = DEFAULT_MODEL
    lexicon: dict[Term, tuple[Term, ...]] | None = None

    @field_validator("label_names", mode="before")
    @classmethod
    def _by_label(cls, names: Any) -> Any:
        return named_keys(names) if isinstance(names, Iterable) and not isinstance(names, str) else names

    @field_validator("language")
    @classmethod
    def _language_code(cls, language: str) -> str:
        code = re.fullmatch(r"([a-z]{2,3})(?:[-_]\w+)*", language.lower())
        if not code:
            raise UserError(f"{language!r} is not a language code. Use one such as en, de or zh.")
        return code[1]

    @field_validator("protect", mode="before")
    @classmethod
    def _listed(cls, terms: Any) -> Any:
        return [terms] if isinstance(terms, str) else terms or ()

    @field_validator("model", mode="before")
    @classmethod
    def _folder_or_name(cls, model: Any, info: ValidationInfo) -> Any:
        if isinstance(model, str | os.PathLike):
            if (str(model).startswith((".", "~")) or Path(model).is_absolute()) and not beside(model, info).is_dir():
                raise UserError(f"There is no folder {beside(model, info)}. Check the path.")
            return str(beside(model, info).resolve() if beside(model, info).is_dir() else model)
        return model

    @field_validator("lexicon", mode="before")
    @classmethod
    def _lexicon_entries(cls, lexicon: Any, info: ValidationInfo) -> Any:
        """A mapping works one way; the terms of a group, or of a table's row, all stand for each other."""
        if isinstance(lexicon, str | os.PathLike):
            lexicon = _read_lexicon(beside(lexicon, info))
        if isinstance(lexicon, Mapping):
            if empty := [term for term, options in lexicon.items() if not options]:
                raise UserError(f"{empty[0]!r} has nothing to become. Give it one or more terms.")
            return {term: [options] if isinstance(options, str) else options for term, options in lexicon.items()}
        if isinstance(lexicon, list | tuple):
            entries: dict[str, list[str]] = {}
            for group in lexicon:
                if not isinstance(group, list | tuple) or len(set(map(str, group))) < 2:
                    raise UserError(f"{group!r} is not a group of two or more terms, such as [invoice, bill].")
                for term in group:
                    entries.setdefault(str(term), []).extend(other for other in group if other != term)
            return entries
        return lexicon


def _read_lexicon(path: Path) -> Any:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        return read_document(path)
    from autoaug.data.delimited import cells

    return [[cell.strip() for cell in row if cell.strip()] for _, row in cells(path)]
