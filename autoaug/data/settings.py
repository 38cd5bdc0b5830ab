"""The settings that fitting a policy needs, whether they come from dataset.yaml or from `fit`."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, InstanceOf, PlainSerializer, StringConstraints, ValidationInfo, field_validator

from autoaug.data.aliases import Alias, Model, beside, folder_or_name
from autoaug.data.pool import Pool
from autoaug.documents import Document, read_document
from autoaug.errors import UserError
from autoaug.labels import named_keys, plain
from autoaug.tasks import TaskName

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
Term = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
Lexicon = Mapping[str, str | Sequence[str]] | Sequence[Sequence[str]]


def _encoder_for(language: str) -> str:
    return DEFAULT_MODEL if language == "en" else MULTILINGUAL_MODEL


class CommonSettings(Document):
    task: TaskName | None = None
    label_names: dict[str, str | None] | None = None
    language: str = "en"
    protect: tuple[Term, ...] = ()
    model: str = Field(default_factory=lambda given: _encoder_for(given.get("language", "en")))
    models: dict[Alias, Model] = Field(default_factory=dict)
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
        return folder_or_name(model, info)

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


class TextSettings(CommonSettings):
    unlabeled: Annotated[InstanceOf[Pool], PlainSerializer(repr)] | None = None

    @field_validator("unlabeled", mode="before")
    @classmethod
    def _pool(cls, texts: Any) -> Any:
        if isinstance(texts, str | os.PathLike):
            from autoaug.data.readers import read_texts

            texts = read_texts(Path(texts), "text")
        if texts is None or isinstance(texts, Pool):
            return texts
        rows = plain(texts)
        if isinstance(texts, Mapping) or hasattr(texts, "columns") or not all(isinstance(row, str) for row in rows):
            raise UserError("Give a file or a list of strings.")
        return Pool(tuple(rows))


def _read_lexicon(path: Path) -> Any:
    if path.suffix.lower() in (".json", ".yaml", ".yml"):
        return read_document(path)
    from autoaug.data.delimited import cells

    return [[cell.strip() for cell in row if cell.strip()] for _, row in cells(path)]
