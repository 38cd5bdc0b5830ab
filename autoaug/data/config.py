"""dataset.yaml."""

from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from autoaug.data.aliases import Model, beside, config_file
from autoaug.data.guessing import guess_settings
from autoaug.data.settings import CommonSettings, TextSettings
from autoaug.data.source import Source
from autoaug.documents import Document, StrPath, read_document, validated
from autoaug.errors import UserError, suggest

WHOLE_METRICS = ("accuracy", "macro_f1", "weighted_f1", "micro_f1", "entity_f1", "token_f1")
CLASS_METRICS = ("f1", "recall")


class Text(Document):
    """A column, written as its name; two, written as a list; or several to be read as one text."""

    join: tuple[str, ...] = ()
    pair: tuple[str, str] | None = None

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        data = [data] if isinstance(data, str) else data
        if isinstance(data, list | tuple):
            data = {"pair" if len(data) == 2 else "join": data} if len(data) <= 2 else {}
        if isinstance(data, dict) and (len(data) != 1 or not all(data.values())):
            raise UserError("Name one column, or two for pairs. To read columns as one text, write {join: [a, b]}.")
        return data

    @property
    def first(self) -> str:
        return (self.pair or self.join)[0]


class MetricChoice(Document):
    """Written as `macro_f1`, or as `{f1: LABEL}` or `f1:LABEL` for one class."""

    name: str
    label: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _spelled(cls, data: Any) -> Any:
        if isinstance(data, dict) and len(data) == 1 and "name" not in data:
            data = ":".join(map(str, *data.items()))
        if not isinstance(data, str):
            return data
        name, _, label = (part.strip() for part in data.partition(":"))
        name = name.lower().replace("-", "_").replace(" ", "_")
        name = {f"f1_{mean}": f"{mean}_f1" for mean in ("macro", "micro", "weighted")}.get(name, name)
        if name not in WHOLE_METRICS + CLASS_METRICS:
            raise UserError(f"There is no metric {name!r}. {suggest(name, WHOLE_METRICS + CLASS_METRICS)}")
        if (name in CLASS_METRICS) != bool(label):
            raise UserError("Write accuracy, macro_f1 or weighted_f1, or for one class {f1: LABEL} or {recall: LABEL}.")
        return {"name": name, "label": label or None}


class Training(Document):
    steps: PositiveInt | None = None
    lr: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    max_length: int | None = Field(None, ge=8)


class Budget(Document):
    trials: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    folds: int = Field(5, ge=2)
    rows: int | None = Field(None, ge=20)
    prior: Path | None = None
    proxy: Literal["frozen", "finetune"] = "frozen"
    cpus_per_trial: PositiveFloat = 1
    gpus_per_trial: float | None = Field(None, ge=0, le=1)

    @field_validator("prior")
    @classmethod
    def _prior_path(cls, prior: Path | None, info: ValidationInfo) -> Path | None:
        return prior and beside(prior, info)


class DatasetConfig(CommonSettings):
    train: Source
    test: Source | None = None
    unlabeled: Source | None = None
    text: Text | None = None
    label: str | None = None
    group: str | None = None
    metric: MetricChoice | None = None
    objective: Literal["clean", "robust"] = "clean"
    training: Training = Training.model_construct()
    space: str = "default"
    search: Budget = Budget.model_construct()

    @field_validator("space")
    @classmethod
    def _space_path(cls, space: str, info: ValidationInfo) -> str:
        return str(beside(space, info)) if Path(space).suffix else space

    @field_validator("models")
    @classmethod
    def _no_servers(cls, models: dict[str, Model]) -> dict[str, Model]:
        # A dataset.yaml travels with its data, and must not be able to send anyone's key or text away.
        if any(model.url for model in models.values()):
            raise UserError(f"A server cannot be named here. Put it under `models` in {config_file()}.")
        return models

    @property
    def wanted(self) -> str:
        """A column by which a file's header is known."""
        return self.text.first if self.text else "text"

    @property
    def settings(self) -> TextSettings:
        """Without the unlabelled texts, which are read only when they are needed."""
        return TextSettings.model_construct(**{name: getattr(self, name) for name in CommonSettings.model_fields})


def _settings_in(file: Path) -> Any:
    """What a settings file says, or the guess for a data file."""
    if file.suffix.lower() in (".yaml", ".yml") or not file.is_file():
        return read_document(file)
    if file.suffix.lower() == ".json":
        with suppress(UserError):
            if isinstance(data := read_document(file), dict) and "train" in data:
                return data
    return guess_settings(file)


def load_config(path: StrPath) -> DatasetConfig:
    data = _settings_in(file := Path(path))
    if not isinstance(data, dict):
        raise UserError(f"{file}: this holds no settings. It needs at least a line such as `train: train.csv`.")
    # A key with nothing after it means the default.
    given = {key: value for key, value in data.items() if value is not None}
    return validated(DatasetConfig, given, file, folder=file.parent)
