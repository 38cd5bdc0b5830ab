"""Where a dataset's rows are, and how to read them."""

import os
from pathlib import Path
from typing import Any, Self

from pydantic import ValidationInfo, model_validator

from autoaug.data.aliases import beside
from autoaug.data.formats import FileOptions
from autoaug.data.readers import Table, read_file, read_hub
from autoaug.errors import UserError


class Source(FileOptions):
    """A file, written as its path, or a Hugging Face dataset."""

    file: Path | None = None
    hub: str | None = None
    config: str | None = None
    split: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _located(cls, data: Any, info: ValidationInfo) -> Any:
        if isinstance(data, list):
            raise UserError("Give one file, not a list. Join the files first.")
        if isinstance(data, str | os.PathLike):
            data = {"hub" if beside(data, info).is_dir() else "file": data}
        if isinstance(data, dict) and isinstance(data.get("file"), str | os.PathLike):
            return data | {"file": beside(data["file"], info)}
        if isinstance(data, dict) and data.get("hub") and beside(str(data["hub"]), info).is_dir():
            return data | {"hub": str(beside(data["hub"], info).resolve())}
        return data

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if (self.file is None) == (self.hub is None):
            raise UserError("Give a file's path, or {hub: NAME, config: ..., split: ...}.")
        if self.hub and (given := [key for key in FileOptions.model_fields if getattr(self, key) is not None]):
            raise UserError(f"`{given[0]}` is a setting for a file, not for a Hugging Face dataset. Remove it.")
        return self

    def open(self, wanted: str, split: str) -> Table:
        """`wanted` is a column that a file's header has, and `split` a Hugging Face dataset's unless one is set."""
        if self.file:
            return read_file(self.file, wanted, self)
        return read_hub(self.hub or "", self.config, self.split or split)
