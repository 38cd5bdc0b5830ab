"""The rows that a dataset.yaml describes, checked and ready to train on."""

from collections import Counter
from dataclasses import dataclass, replace

from autoaug.data.config import DatasetConfig, MetricChoice, load_config
from autoaug.data.layout import Layout
from autoaug.data.pool import MOST_TEXTS, Pool
from autoaug.data.readers import Table, file_format, read_texts
from autoaug.data.settings import TextSettings
from autoaug.data.split import Split
from autoaug.documents import StrPath
from autoaug.errors import UserError, listed, suggest
from autoaug.labels import label_key, named_keys, spellings
from autoaug.tasks.base import as_text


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


def _layout(table: Table, config: DatasetConfig) -> Layout:
    return Layout.of(table, config.text, config.label, config.task, config.label_names)


def _rows(table: Table, layout: Layout, notes: list[str], *, group: str | None) -> Split:
    group_column = table.column(group, "`group` in dataset.yaml") if group else None
    texts, labels, groups, skipped = [], [], [], []
    for place, record in table.records:
        text, label = layout.read(table, place, record)
        if text is None or label is None:
            skipped.append(place)
            continue
        texts.append(text)
        labels.append(label)
        groups.append(as_text(record.get(group_column)).strip() or None if group_column else None)
    if not texts:
        raise UserError(f"{table.source}: no row has both a text and a label. Is it the right file?")
    if skipped:
        notes.append(
            f"{table.source}: left out {len(skipped):,} with no text or no label ({table.place} {listed(skipped, 5)})."
        )
    return Split(texts, labels, [], groups if group else None, layout.task)


def _settings(config: DatasetConfig, table: Table, layout: Layout) -> TextSettings:
    """The file's settings, with a ClassLabel's names under any that the file gives."""
    names = named_keys(table.class_names.get(layout.label or "")) | (config.label_names or {})
    return config.settings.model_copy(update={"label_names": names, "task": layout.task.name})


def text_settings(path: StrPath, *, with_names: bool, with_pool: bool) -> TextSettings:
    config = load_config(path)
    if with_pool and config.unlabeled:
        return load_dataset(path).settings
    if with_names and (config.train.file is None or config.train.file.suffix.lower() == ".parquet"):
        table = config.train.open(config.wanted, "train")
        return _settings(config, table, _layout(table, config))
    return config.settings


def load_dataset(path: StrPath) -> Dataset:
    config, notes = load_config(path), list[str]()
    table = config.train.open(config.wanted, "train")
    layout = _layout(table, config)
    train, settings = _rows(table, layout, notes, group=config.group), _settings(config, table, layout)
    if train.task.one_label and len(set(map(type, train.labels))) > 1:
        train = replace(train, labels=list(map(label_key, train.labels)))
    rows = zip(train.texts, train.labels, strict=True)
    train = replace(train, classes=sorted({name for row in rows for name in train.task.classes(*row)}))
    _check_classes(train, table.source, notes)
    if not train.task.has_spans:
        _check_names(path, config, train, notes)
    if config.objective == "robust" and train.task.has_spans:
        raise UserError(f"{path}: objective: `robust` is not for the task {train.task.name}. Remove it.")
    test = _test(config, train, notes) if config.test else None
    if config.unlabeled:
        known = [field for split in (train, test) if split for fields in split.fields for field in fields]
        settings = settings.model_copy(update={"unlabeled": _pool(config, layout, known, notes)})
    return Dataset(str(path), config, settings, train, test, _metric(path, config, settings, train), notes)


def _pool(config: DatasetConfig, layout: Layout, known: list[str], notes: list[str]) -> Pool:
    """Rows that repeat a labelled one are left out here, once for every fold and for the test."""
    source = config.unlabeled
    assert source
    if source.file and not source.format and file_format(source.file) == "txt":
        texts = read_texts(source.file, config.wanted, source)
    else:
        table = source.open(config.wanted, "train")
        columns = tuple(table.column(name, "`text` in dataset.yaml") for name in layout.text)
        bare = replace(layout, text=columns, label=None)
        rows = (bare.read(table, place, record)[0] for place, record in table.records)
        texts = [field for text in rows if text is not None for field in layout.task.fields(text)]
    pool = Pool(tuple(texts)).without(known)
    if len(pool.texts) < len(texts):
        notes.append(
            f"Using {len(pool.texts):,} of the {len(texts):,} unlabelled texts: none that repeats another, a training "
            f"row or a test row, and at most {MOST_TEXTS:,}."
        )
    return pool


def _check_names(path: StrPath, config: DatasetConfig, train: Split, notes: list[str]) -> None:
    keys = [label_key(label) for label in train.classes]
    stray = [key for key in config.label_names or () if not any(key in spellings(label) for label in keys)]
    if stray and len(stray) == len(config.label_names or ()):
        raise UserError(f"{path}: label_names: its keys are not labels of the data, which are {listed(keys)}.")
    if stray:
        notes.append(f"label_names has names for {listed(stray)}, which no training row has as its label.")


def _check_classes(train: Split, source: str, notes: list[str]) -> None:
    if not train.classes and not train.task.among_words:
        raise UserError(f"{source}: no row has any label or entity. Check `label` in dataset.yaml.")
    if train.task.one_label and len(train.classes) < 2:
        raise UserError(
            f"{source}: every row has the label {train.classes[0]!r}. Classification needs two classes or more."
        )
    if train.task.one_label and (train.counts == 1).sum() > len(train) / 2:
        raise UserError(
            f"{source}: most rows have a label of their own ({len(train.classes):,} labels in {len(train):,} rows). "
            "Check `label` in dataset.yaml, or add rows for each class."
        )
    spellings = Counter(label_key(label).casefold() for label in train.classes)
    if alike := [label for label in train.classes if spellings[label_key(label).casefold()] > 1]:
        notes.append(f"The labels {listed(alike)} differ only by case, and count as different classes.")


def _test(config: DatasetConfig, train: Split, notes: list[str]) -> Split:
    assert config.test
    table = config.test.open(config.wanted, "test")
    test, task = _rows(table, _layout(table, config), notes, group=None), train.task
    if type(test.task) is not type(task):
        raise UserError(f"{table.source}: its columns are not those of the training rows. Use the same in both.")
    known = {label_key(label): label for label in train.classes}
    keys = [label_key(name) for row in zip(test.texts, test.labels, strict=True) for name in task.classes(*row)]
    unknown = sorted(set(keys) - known.keys())
    if known and known.keys().isdisjoint(keys):
        raise UserError(
            f"{table.source}: its labels ({listed(unknown, 5)}) are none of the training rows' ({listed(known, 5)}). "
            "Use the same labels in both."
        )
    if unknown:
        notes.append(f"No training row has the test labels {listed(unknown)}; both sides get those rows wrong.")
    if repeated := sum(map(set(train.fields).__contains__, test.fields)):
        notes.append(f"{repeated:,} test rows also stand in train, which flatters both sides.")
    labels = [known.get(key, key) for key in keys] if task.one_label else test.labels
    return Split(test.texts, labels, train.classes, None, task)


def _metric(path: StrPath, config: DatasetConfig, settings: TextSettings, train: Split) -> MetricChoice:
    """The metric, with a class that is given by its name turned into its label."""
    choice = config.metric or MetricChoice(name="macro_f1" if train.uneven else train.task.metrics[0])
    if choice.name not in train.task.metrics:
        raise UserError(f"{path}: metric: the task {train.task.name} has only {listed(train.task.metrics)}.")
    keys = [label_key(label) for label in train.classes]
    labels = {(settings.label_names or {}).get(key) or key: key for key in keys} | {key: key for key in keys}
    if choice.label is not None and choice.label not in labels:
        raise UserError(f"{path}: metric: there is no class {choice.label!r}. {suggest(choice.label, labels)}")
    return choice.model_copy(update={"label": labels.get(choice.label or "")})
