"""The rows that a dataset.yaml describes, checked and ready to train on."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from autoaug.data.config import DatasetConfig, MetricChoice, load_config
from autoaug.data.readers import Record, Table
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.documents import StrPath
from autoaug.errors import UserError, listed, suggest
from autoaug.labels import Label, label_key, named_keys, spellings

JOINER = "\n"


@dataclass(frozen=True)
class Dataset:
    """`notes` says what was left out or looks wrong."""

    path: str
    config: DatasetConfig
    settings: TextSettings
    train: Split
    test: Split | None
    metric: MetricChoice
    notes: list[str]


def cell_text(table: Table, place: int, record: Record, column: str) -> str:
    value = record.get(column)
    if isinstance(value, list | dict | bytes):
        raise UserError(f"{table.source}: {table.place} {place}: {column!r} holds a {type(value).__name__}, not text.")
    return value if isinstance(value, str) else "" if _missing(value) else str(value)


def joined(parts: Iterable[str]) -> str:
    return JOINER.join(part for part in parts if part.strip())


def cell_label(table: Table, place: int, record: Record, column: str) -> Label | None:
    value = record.get(column)
    if isinstance(value, str):
        return value.strip() or None
    if isinstance(value, list | dict):
        raise UserError(f"{table.source}: {table.place} {place}: {column!r} holds {value!r}. Give each row one label.")
    # Hugging Face datasets mark a hidden label with -1.
    if _missing(value) or (value == -1 and column in table.class_names):
        return None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _missing(value: Any) -> bool:
    return value is None or (isinstance(value, float) and math.isnan(value))


def _rows(table: Table, config: DatasetConfig, notes: list[str], *, group: str | None) -> Split:
    text_columns = [table.column(name, "`text` in dataset.yaml") for name in config.text.join]
    label_column = table.column(config.label, "`label` in dataset.yaml")
    group_column = table.column(group, "`group` in dataset.yaml") if group else None
    if label_column in text_columns:
        raise UserError(f"{table.source}: {label_column!r} is named as both the text and the label. Change one.")
    texts, labels, groups, skipped = [], [], [], []
    for place, record in table.records:
        text = joined(cell_text(table, place, record, column) for column in text_columns)
        label = cell_label(table, place, record, label_column)
        if not text or label is None:
            skipped.append(place)
            continue
        texts.append(text)
        labels.append(label)
        groups.append(cell_text(table, place, record, group_column).strip() or None if group_column else None)
    if not texts:
        raise UserError(f"{table.source}: no row has both a text and a label. Is it the right file?")
    if skipped:
        notes.append(
            f"{table.source}: left out {len(skipped):,} with no text or no label ({table.place} {listed(skipped, 5)})."
        )
    return Split(texts, labels, [], groups if group else None)


def _settings(config: DatasetConfig, table: Table) -> TextSettings:
    """The file's settings, with a ClassLabel's names under any that the file gives."""
    stored = table.class_names.get(table.column(config.label, "`label` in dataset.yaml"))
    return config.settings.model_copy(update={"label_names": named_keys(stored) | (config.label_names or {})})


def text_settings(path: StrPath, *, with_names: bool) -> TextSettings:
    config = load_config(path)
    stores_names = config.train.file is None or config.train.file.suffix.lower() == ".parquet"
    return (
        _settings(config, config.train.open(config.text.join[0], "train"))
        if with_names and stores_names
        else config.settings
    )


def load_dataset(path: StrPath) -> Dataset:
    config, notes = load_config(path), list[str]()
    table = config.train.open(config.text.join[0], "train")
    train = _rows(table, config, notes, group=config.group)
    settings = _settings(config, table)
    mixed = len(set(map(type, train.labels))) > 1
    labels = [label_key(label) if mixed else label for label in train.labels]
    train = replace(train, labels=labels, classes=sorted(set(labels)))
    _check_classes(train, table.source, notes)
    keys = [label_key(label) for label in train.classes]
    stray = [key for key in config.label_names or () if not any(key in spellings(label) for label in keys)]
    if stray and len(stray) == len(config.label_names or ()):
        raise UserError(f"{path}: label_names: its keys are not labels of the data, which are {listed(keys)}.")
    if stray:
        notes.append(f"label_names has names for {listed(stray)}, which no training row has as its label.")
    test = _test(config, train, notes) if config.test else None
    return Dataset(str(path), config, settings, train, test, _metric(path, config, settings, train), notes)


def _check_classes(train: Split, source: str, notes: list[str]) -> None:
    if len(train.classes) < 2:
        raise UserError(
            f"{source}: every row has the label {train.classes[0]!r}. Classification needs two classes or more."
        )
    if (train.counts == 1).sum() > len(train) / 2:
        raise UserError(
            f"{source}: most rows have a label of their own ({len(train.classes):,} labels in {len(train):,} rows). "
            "Check `label` in dataset.yaml, or add rows for each class."
        )
    spellings = Counter(label_key(label).casefold() for label in train.classes)
    if alike := [label for label in train.classes if spellings[label_key(label).casefold()] > 1]:
        notes.append(f"The labels {listed(alike)} differ only by case, and count as different classes.")


def _test(config: DatasetConfig, train: Split, notes: list[str]) -> Split:
    assert config.test
    table = config.test.open(config.text.join[0], "test")
    test = _rows(table, config, notes, group=None)
    known = {label_key(label): label for label in train.classes}
    keys = [label_key(label) for label in test.labels]
    unknown = sorted(set(keys) - known.keys())
    if known.keys().isdisjoint(keys):
        raise UserError(
            f"{table.source}: its labels ({listed(unknown, 5)}) are none of the training rows' ({listed(known, 5)}). "
            "Use the same labels in both."
        )
    if unknown:
        notes.append(f"No training row has the test labels {listed(unknown)}; both sides get those rows wrong.")
    if repeated := sum(map(set(train.texts).__contains__, test.texts)):
        notes.append(f"{repeated:,} test rows also stand in train, which flatters both sides.")
    return Split(test.texts, [known.get(key, key) for key in keys], train.classes)


def _metric(path: StrPath, config: DatasetConfig, settings: TextSettings, train: Split) -> MetricChoice:
    """The metric, with a class that is given by its name turned into its label."""
    choice = config.metric or MetricChoice(name="macro_f1" if train.uneven else "accuracy")
    keys = [label_key(label) for label in train.classes]
    labels = {(settings.label_names or {}).get(key) or key: key for key in keys} | {key: key for key in keys}
    if choice.label is not None and choice.label not in labels:
        raise UserError(f"{path}: metric: there is no class {choice.label!r}. {suggest(choice.label, labels)}")
    return choice.model_copy(update={"label": labels.get(choice.label or "")})
