"""Training rows that are augmented afresh each time they are read."""

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import torch
from torch.utils.data import Dataset

from autoaug.augmenter import Augmenter
from autoaug.documents import StrPath
from autoaug.errors import UserError, listed
from autoaug.policy import Policy

if TYPE_CHECKING:
    import datasets

_VISIT_STRIDE, _RANK_STRIDE = 2**32, 2**52
_FIT_OPTIONS = ("label_names", "language", "model", "lexicon", "dataset")


class AugmentedDataset(Dataset[Any]):
    """Wraps training rows for a DataLoader or a Trainer. Split off evaluation rows first, and leave them bare.

    `rows` is a list, a torch or Hugging Face dataset or a DataFrame, whose rows are dicts, (text, label)
    pairs or strings. `policy` is an augmenter, or a policy to fit on these rows. With a `tokenizer`, each
    row also gets its tokens. The keywords of `Policy.fit` go to it, and any others to the tokenizer.
    """

    def __init__(
        self,
        rows: Any,
        policy: Augmenter | Policy | StrPath,
        *,
        tokenizer: Callable[..., Any] | None = None,
        text: str | int = "text",
        label: str | int = "label",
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
        self._rows = rows
        self._tokenizer, self._seed = tokenizer, seed
        self._tokenizer_options = {
            "truncation": True,
            "padding": True,
            "return_tensors": "pt",
        } | options
        self._text, self._label = self._columns(text, label)
        self._augment = policy if isinstance(policy, Augmenter) else self._fitted(policy, fit_options)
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
        rows, texts, tokens = self.draw(indices)
        if self._tokenizer is None:
            return [self._with_text(row, text) for row, text in zip(rows, texts, strict=True)]
        return [
            self._as_dict(row, text) | {name: values[n] for name, values in tokens.items()}
            for n, (row, text) in enumerate(zip(rows, texts, strict=True))
        ]

    def draw(self, indices: Sequence[int]) -> tuple[list[Any], list[str], Mapping[str, Any]]:
        """The stored rows, their next texts, and those texts' tokens."""
        indices = [range(len(self))[index] for index in indices]
        rows = self._fetch(indices)
        texts = self._drawn(*self._texts_and_labels(rows), indices)
        return rows, texts, self._tokenizer(texts, **self._tokenizer_options) if self._tokenizer and texts else {}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._visits.share_memory_()

    def _drawn(self, texts: list[str], labels: list[Any] | None, indices: Sequence[int]) -> list[str]:
        # Processes of a distributed run count on their own, and must not repeat each other's draws.
        visits, rank, ids = self._visits.numpy(), int(os.environ.get("RANK", 0)), []
        for index in indices:
            ids.append(index + int(visits[index]) * _VISIT_STRIDE + rank % 2048 * _RANK_STRIDE)
            visits[index] += 1
        return self._augment(texts, labels, seed=self._seed, rows=ids)

    def _fetch(self, indices: list[int]) -> list[Any]:
        if indices and hasattr(self._rows, "__getitems__"):
            return self._rows.__getitems__(indices)
        return [self._rows[index] for index in indices]

    def _columns(self, text: str | int, label: str | int) -> tuple[Any, Any]:
        """Where a row has its text and its label. None stands for the row itself, and for no label."""
        if not len(self._rows):
            raise UserError("There are no rows to augment.")
        row = self._rows[0]
        if isinstance(row, str):
            return None, None
        if not isinstance(row, Mapping):
            return text if isinstance(text, int) else 0, label if isinstance(label, int) else 1 if len(
                row
            ) > 1 else None
        if text not in row:
            raise UserError(f"The rows have no column {text!r}, only {listed(row)}. Name the right one with text=.")
        if "input_ids" in row and self._tokenizer is None:
            raise UserError("The rows are tokenised already, so new text would go unseen. Pass tokenizer=.")
        return text, next((name for name in (label, "labels") if name in row), None)

    def _texts_and_labels(self, rows: list[Any]) -> tuple[list[str], list[Any] | None]:
        texts = rows if self._text is None else [row[self._text] for row in rows]
        return texts, None if self._label is None else [row[self._label] for row in rows]

    def _fitted(self, policy: Policy | StrPath, options: dict[str, Any]) -> Augmenter:
        policy = policy if isinstance(policy, Policy) else Policy.load(policy)
        names = getattr(getattr(self._rows, "features", {}).get(self._label), "names", None)
        texts, labels = self._texts_and_labels(self._fetch(list(range(len(self._rows)))) if policy.learns else [])
        return policy.fit(texts, labels, **(options if "dataset" in options else {"label_names": names} | options))

    def _with_text(self, row: Any, text: str) -> Any:
        if isinstance(row, Mapping):
            return {**row, self._text: text}
        return text if self._text is None else (*row[: self._text], text, *row[self._text + 1 :])

    def _as_dict(self, row: Any, text: str) -> dict[str, Any]:
        if isinstance(row, Mapping):
            return self._with_text(row, text)
        return {} if self._label is None else {"label": row[self._label]}


def augment_dataset(
    rows: "datasets.Dataset", policy: Augmenter | Policy | StrPath, **options: Any
) -> "datasets.Dataset":
    """As `AugmentedDataset`, for code that needs a real `datasets.Dataset`. It works in a Trainer too."""
    if not hasattr(rows, "add_column"):
        raise UserError(f"This takes a datasets.Dataset, not a {type(rows).__name__}. AugmentedDataset takes any rows.")
    source = AugmentedDataset(rows, policy, **options)
    # A transform is not told which rows it has, so the text column holds each row's index instead. Should the
    # transform be lost, as `with_format` loses it, training then fails and does not quietly go unaugmented.
    # A Trainer drops every column that its model does not take, so `input_ids` holds the index as well.
    carriers = [options.get("text", "text"), *(["input_ids"] if options.get("tokenizer") is not None else [])]
    stored = rows.with_format(None)
    for name in carriers:
        stored = stored.add_column(f"{name} index", list(range(len(rows))))
        stored = stored.remove_columns([name] if name in rows.column_names else []).rename_column(f"{name} index", name)
    return stored.with_transform(partial(_transform, source, carriers))


def _transform(source: AugmentedDataset, carriers: list[str], batch: dict[str, Any]) -> dict[str, Any]:
    indices = next((batch[name] for name in carriers if name in batch), None)
    if indices is None:
        return batch
    _, texts, tokens = source.draw(indices)
    return {**batch, **({carriers[0]: texts} if carriers[0] in batch else {}), **tokens}
