"""What the alias in a step's `options` stands for. A policy cannot name a file or an address itself."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field, PositiveFloat, PositiveInt, StringConstraints, ValidationInfo, model_validator

from autoaug.documents import Document, read_document, validated
from autoaug.errors import UserError, suggest

Alias = Annotated[str, StringConstraints(pattern=r"^[A-Za-z0-9][\w.-]*$", max_length=64)]
BUILT_IN = {
    "distilbert": "distilbert/distilbert-base-uncased",
    "bert": "google-bert/bert-base-uncased",
    "bert-multilingual": "google-bert/bert-base-multilingual-cased",
    "roberta": "FacebookAI/roberta-base",
    "opus-mt": "Helsinki-NLP/opus-mt-{source}-{target}",
    "flan-t5-small": "google/flan-t5-small",
    "flan-t5-base": "google/flan-t5-base",
    "smollm2-135m": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "smollm2-360m": "HuggingFaceTB/SmolLM2-360M-Instruct",
    "smollm2-1.7b": "HuggingFaceTB/SmolLM2-1.7B-Instruct",
}


def beside(path: str | os.PathLike[str], info: ValidationInfo) -> Path:
    """Paths in a file are relative to that file."""
    return Path((info.context or {}).get("folder", "")) / Path(path).expanduser()


def folder_or_name(model: Any, info: ValidationInfo) -> Any:
    if not isinstance(model, str | os.PathLike):
        return model
    path, name = beside(model, info), str(model)
    # A translator's name has a place for each language, so its folders cannot be looked for yet.
    if name.startswith((".", "~")) or Path(name).is_absolute():
        if not path.is_dir() and "{source}" not in name:
            raise UserError(f"There is no folder {path}. Check the path.")
        return str(path.resolve())
    return str(path.resolve()) if path.is_dir() else name


class Model(Document):
    """A Hugging Face model or a folder, written as its name; a file of word vectors; or a model on a server."""

    model: str = ""
    vectors: Path | None = None
    url: str | None = Field(None, pattern=r"^https?://[^@\s]+$")
    key_env: str | None = Field(None, pattern=r"^[A-Za-z_]\w*$")
    timeout: PositiveFloat = 60
    at_once: PositiveInt = 4

    @model_validator(mode="before")
    @classmethod
    def _located(cls, data: Any, info: ValidationInfo) -> Any:
        data = {"model": data} if isinstance(data, str | os.PathLike) else data
        if not isinstance(data, dict) or data.get("url"):
            return data
        if isinstance(data.get("vectors"), str | os.PathLike):
            return data | {"vectors": beside(data["vectors"], info).resolve()}
        model = data.get("model", "")
        return data | {"model": BUILT_IN.get(str(model)) or (model and folder_or_name(model, info))}

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if bool(self.model) == bool(self.vectors) or (self.vectors and self.url):
            raise UserError("Give a model's name or folder, {vectors: FILE}, or {url: ADDRESS, model: NAME}.")
        return self


class _Models(Document):
    models: dict[Alias, Model] = Field(default_factory=dict)


def config_file() -> Path:
    from platformdirs import user_config_path

    return Path(os.environ.get("AUTOAUG_CONFIG") or user_config_path("autoaug") / "config.yaml")


def resolve(alias: str, given: Mapping[str, Model], encoder: str, language: str) -> Model:
    """By the dataset's `models`, else the user's configuration, else the built-in table."""
    roles = {"encoder": encoder, "writer": BUILT_IN["smollm2-360m"], "translator": BUILT_IN["opus-mt"]}
    roles["masked"] = BUILT_IN["distilbert" if language == "en" else "bert-multilingual"]
    known = {name: Model.model_construct(model=model) for name, model in (BUILT_IN | roles).items()}
    if (file := config_file()).is_file() or os.environ.get("AUTOAUG_CONFIG"):
        known |= validated(_Models, read_document(file) or {}, file, folder=file.parent).models
    known |= given
    if alias not in known:
        raise UserError(
            f"No model has the alias {alias!r}. Say what it is under `models` in dataset.yaml or in {file}. "
            f"{suggest(alias, known)}"
        )
    return known[alias]
