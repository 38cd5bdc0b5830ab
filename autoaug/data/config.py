"""dataset.yaml."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator, model_validator

from autoaug.data.settings import TextSettings, beside
from autoaug.data.source import Source
from autoaug.documents import Document, StrPath, read_document, validated
from autoaug.errors import UserError, suggest

WHOLE_METRICS = ("accuracy", "macro_f1", "weighted_f1")
CLASS_METRICS = ("f1", "recall")


class Text(Document):
    """A column, written as its name, or several to be read as one text."""

    join: tuple[str, ...] = Field(min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _named(cls, data: Any) -> Any:
        if isinstance(data, list) and len(data) > 1:
            raise UserError("Text pairs are not supported. To read columns as one text, write {join: [a, b]}.")
        return {"join": [data]} if isinstance(data, str) else {"join": data} if isinstance(data, list) else data


class MetricChoice(Document):
    """Written as `macro_f1`, or as `{f1: LABEL}` or `f1:LABEL` for one class."""

    name: Literal["accuracy", "macro_f1", "weighted_f1", "f1", "recall"]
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
        name = {"f1_macro": "macro_f1", "f1_weighted": "weighted_f1"}.get(name, name)
        if name not in WHOLE_METRICS + CLASS_METRICS:
            raise UserError(f"There is no metric {name!r}. {suggest(name, WHOLE_METRICS + CLASS_METRICS)}")
        if (name in CLASS_METRICS) != bool(label):
            raise UserError("Write accuracy, macro_f1 or weighted_f1, or for one class {f1: LABEL} or {recall: LABEL}.")
        return {"name": name, "label": label or None}


class Training(Document):
    steps: PositiveInt | None = None
    lr: PositiveFloat | None = None
    batch_size: PositiveInt = 16
    max_length: int = Field(128, ge=8)


class Budget(Document):
    trials: PositiveInt | None = None
    minutes: PositiveFloat | None = None
    folds: int = Field(5, ge=2)
    rows: int = Field(1000, ge=20)
    prior: Path | None = None
    proxy: Literal["frozen", "finetune"] = "frozen"
    cpus_per_trial: PositiveFloat = 1
    gpus_per_trial: float | None = Field(None, ge=0, le=1)

    @field_validator("prior")
    @classmethod
    def _prior_path(cls, prior: Path | None, info: ValidationInfo) -> Path | None:
        return prior and beside(prior, info)


class DatasetConfig(TextSettings):
    train: Source
    test: Source | None = None
    text: Text = Text.model_construct(join=("text",))
    label: str = "label"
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

    @property
    def settings(self) -> TextSettings:
        return TextSettings.model_construct(**{name: getattr(self, name) for name in TextSettings.model_fields})


def load_config(path: StrPath) -> DatasetConfig:
    file = Path(path)
    if file.is_file() and file.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise UserError(f"{file}: this is not a dataset.yaml. Write one beside it with the line `train: {file.name}`.")
    data = read_document(file)
    if not isinstance(data, dict):
        raise UserError(f"{file}: this holds no settings. It needs at least a line such as `train: train.csv`.")
    # A key with nothing after it means the default.
    given = {key: value for key, value in data.items() if value is not None}
    return validated(DatasetConfig, given, file, folder=file.parent)
