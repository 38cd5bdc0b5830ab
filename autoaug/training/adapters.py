"""Training rows that are augmented afresh each time they are read."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import Dataset

from autoaug.augmenter import Augmenter
from autoaug.data.config import Text, load_config
from autoaug.data.layout import Layout
from autoaug.data.readers import Record, Table
from autoaug.documents import StrPath
from autoaug.errors import UserError, listed
from autoaug.policy import Policy
from autoaug.training.targets import Targets

if TYPE_CHECKING:
    import datasets

_VISIT_STRIDE, _RANK_STRIDE = 2**32, 2**52
_FIT_OPTIONS = ("task", "label_names", "language", "model", "lexicon", "unlabeled", "models", "dataset")
_ROWS_TO_JUDGE = 50


class AugmentedDataset(Dataset[Any]):
    """Wraps training rows for a DataLoader or a Trainer. Split off evaluation rows first, and leave them bare.

    `rows` is a list, a torch or Hugging Face dataset or a DataFrame, whose rows are dicts, (text, label)
    pairs or strings. `policy` is an augmenter, or a policy to fit on these rows. With a `tokenizer`, each
    row also gets its tokens and a numeric label; or `prepare` turns each augmented row into what the model takes.
    The keywords of `Policy.fit` go to it, and any others to the tokenizer.
    """

    def __init__(
        self,
        rows: Any,
        policy: Augmenter | Policy | StrPath,
        *,
        tokenizer: Callable[..., Any] | None = None,
        prepare: Callable[[Any], Any] | None = None,
        text: str | int | Sequence[str] | None = None,
        label: str | int | None = None,
        seed: int = 0,
        **options: Any,
    ) -> None:
        fit_options = {name: options.pop(name) for name in _FIT_OPTIONS if name in options}
        if stray := [*(options if tokenizer is None else ()), *(fit_options if isinstance(policy, Augmenter) else ())]:
            raise UserError(f"There is no use for {listed(stray)} without a tokenizer, or with a fitted augmenter.")
        if isinstance(rows, str | os.PathLike | Mapping) or not hasattr(rows, "__len__"):
            raise UserError(f"Pass the training rows as a list, a dataset or a DataFrame, not a {type(rows).__name__}.")
        if hasattr(rows, "iloc"):
            rows = rows.to_dict("records") if rows.ndim == 2 else rows.tolist()
        if not len(rows):
            raise UserError("There are no rows to augment.")
        self._rows, self._tokenizer, self._prepare, self.seed = rows, tokenizer, prepare, seed
        self._tokenizer_options = {"truncation": True, "padding": True, "return_tensors": "pt"} | options
        self._places = text if isinstance(text, int) else 0, label if isinstance(label, int) else 1
        self.layout = self._layout(text, label, fit_options)
        self.augment = policy if isinstance(policy, Augmenter) else self._fitted(Policy.of(policy), fit_options)
        if tokenizer is not None and self.augment.task.has_spans:
            raise UserError(
                "Tags and answers must be lined up with the tokens. Pass your function for that as prepare=."
            )
        first = self._texts_and_labels(self._fetch([0]))[1] if self.tokenizes else None
        self.targets = Targets.of(self.augment.task, first[0], self._labels, self._names) if first else None
        # How often each row has been read. It lives in shared memory, because workers, persistent or not,
        # hold copies of everything else, and nothing tells them reliably that an epoch has begun.
        self._visits = torch.zeros(len(self._rows), dtype=torch.int64).share_memory_()

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return self.__getitems__(range(len(self))[index])
        return self.__getitems__([index])[0]

    def __getitems__(self, indices: Sequence[int]) -> list[Any]:
        rows, tokens = self.draw(indices)
        if self.tokenizes:
            rows = [
                (row if self.layout else {}) | {name: some[n] for name, some in tokens.items()}
                for n, row in enumerate(rows)
            ]
        return list(map(self._prepare, rows)) if self._prepare else rows

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._visits.share_memory_()

    @property
    def classes(self) -> list[Any] | None:
        """With a tokenizer, the labels in the order of the model's outputs, unless they were numbers already."""
        return self.targets.classes if self.targets else None

    @property
    def _names(self) -> list[str] | None:
        feature = getattr(self._rows, "features", {}).get(self.layout and self.layout.label)
        return getattr(getattr(feature, "feature", feature), "names", None)

    @property
    def tokenizes(self) -> bool:
        return self._tokenizer is not None

    def tokenized(self, texts: list[Any]) -> Any:
        assert self._tokenizer is not None
        sides = [texts] if isinstance(texts[0], str) else map(list, zip(*texts, strict=True))
        return self._tokenizer(*sides, **self._tokenizer_options)

    def visit(self, indices: Sequence[int]) -> tuple[list[Any], list[Any], list[Any] | None, list[int]]:
        """The stored rows, their texts and labels, and the ids of their next draws."""
        indices = [range(len(self))[index] for index in indices]
        # Processes of a distributed run count on their own, and must not repeat each other's draws.
        visits, rank, ids = self._visits.numpy(), int(os.environ.get("RANK", 0)), []
        for index in indices:
            ids.append(index + int(visits[index]) * _VISIT_STRIDE + rank % 2048 * _RANK_STRIDE)
            visits[index] += 1
        rows = self._fetch(indices)
        return rows, *self._texts_and_labels(rows), ids

    def draw(self, indices: Sequence[int]) -> tuple[list[Any], Mapping[str, Any]]:
        """The rows' next draws, and what a model takes of them."""
        rows, texts, labels, ids = self.visit(indices)
        if labels is None:
            texts, labels = self.augment(texts, seed=self.seed, rows=ids), [None] * len(rows)
        else:
            texts, labels = self.augment.examples(texts, labels, seed=self.seed, rows=ids)
        inputs = dict(self.tokenized(texts)) if self.tokenizes and texts else {}
        if self.targets:
            # The two names that a Trainer keeps and knows.
            name = "labels" if self.layout and self.layout.label != "label" else "label"
            inputs[name] = list(map(self.targets, labels))
        return list(map(self._changed, rows, texts, labels)), inputs

    def _labels(self) -> list[Any]:
        return self._texts_and_labels(self._fetch(list(range(len(self)))))[1] or []

    def _fetch(self, indices: list[int]) -> list[Any]:
        if indices and hasattr(self._rows, "__getitems__"):
            return self._rows.__getitems__(indices)
        return [self._rows[index] for index in indices]

    def _layout(self, text: Any, label: Any, options: Mapping[str, Any]) -> Layout | None:
        """None for rows that are not dicts."""
        top = self._fetch(list(range(min(len(self), _ROWS_TO_JUDGE))))
        if not isinstance(top[0], Mapping):
            return None
        if "input_ids" in top[0] and not (self.tokenizes or self._prepare):
            raise UserError("The rows are tokenised already, so new text would go unseen. Pass tokenizer=.")
        named, task = Text.model_validate(text) if text else None, options.get("task")
        if options.get("dataset"):
            # The rows may have been renamed since they were read, so its columns count only where they are found.
            config = load_config(options["dataset"])
            found = config.text and {*config.text.join, *(config.text.pair or ())} <= top[0].keys()
            named, task = named or (config.text if found else None), task or config.task
            label = label or (config.label if config.label in top[0] else None)
        records: list[Record] = [{k: v.tolist() if hasattr(v, "tolist") else v for k, v in row.items()} for row in top]
        table = Table("The rows", list(top[0]), enumerate(records), "row")
        return Layout.of(table, named, label, task, None, settings=("text=", "label="), needs_labels=False)

    def _texts_and_labels(self, rows: list[Any]) -> tuple[list[Any], list[Any] | None]:
        if layout := self.layout:
            texts = [layout.stored_text(row) for row in rows]
            return texts, None if layout.label is None else [row[layout.label] for row in rows]
        if not rows or isinstance(rows[0], str):
            return rows, None if rows else []
        text, label = self._places
        return [row[text] for row in rows], [row[label] for row in rows] if len(rows[0]) > 1 else None

    def _fitted(self, policy: Policy, options: dict[str, Any]) -> Augmenter:
        count = len(self) if policy.learns else min(len(self), _ROWS_TO_JUDGE)
        texts, labels = self._texts_and_labels(self._fetch(list(range(count))))
        found: dict[str, Any] = {
            "label_names": None if "dataset" in options else self._names,
            "task": self.layout and self.layout.task.name,
        }
        return policy.fit(texts, labels, **(found | options))

    def _changed(self, row: Any, text: Any, label: Any) -> Any:
        if self.layout:
            return {**row, **self.layout.changes(row, text, label)}
        new = dict(zip(self._places, (text, label), strict=True))
        return text if isinstance(row, str) else tuple(new.get(n, cell) for n, cell in enumerate(row))


def augment_dataset(
    rows: "datasets.Dataset", policy: Augmenter | Policy | StrPath, **options: Any
) -> "datasets.Dataset":
    """As `AugmentedDataset`, for code that needs a real `datasets.Dataset`. It works in a Trainer too."""
    if not hasattr(rows, "add_column"):
        raise UserError(f"This takes a datasets.Dataset, not a {type(rows).__name__}. AugmentedDataset takes any rows.")
    source = AugmentedDataset(rows, policy, **options)
    assert source.layout
    # A transform is not told which rows it has, so the text column holds each row's index instead. Should the
    # transform be lost, as `with_format` loses it, training then fails and does not quietly go unaugmented.
    # A Trainer drops every column that its model does not take, so `input_ids` holds the index as well.
    carriers = [source.layout.text[0], *(["input_ids"] if source.tokenizes or options.get("prepare") else [])]
    stored = rows.with_format(None)
    for name in carriers:
        stored = stored.add_column(f"{name} index", list(range(len(rows))))
        stored = stored.remove_columns([name] if name in rows.column_names else []).rename_column(f"{name} index", name)
    return stored.with_transform(partial(_transform, source, carriers, bool(options.get("prepare"))))


def _transform(source: AugmentedDataset, carriers: list[str], prepared: bool, batch: dict[str, Any]) -> dict[str, Any]:
    indices = next((batch[name] for name in carriers if name in batch), None)
    if indices is None:
        return batch
    if prepared:
        rows = source.__getitems__(indices)
        return {name: [row[name] for row in rows] for name in rows[0]}
    rows, tokens = source.draw(indices)
    assert source.layout
    moved = [
        *source.layout.text,
        *source.layout.per_token,
        *([source.layout.label] if source.layout.task.has_spans else []),
    ]
    return {**batch, **{name: [row[name] for row in rows] for name in moved if name and name in batch}, **tokens}
