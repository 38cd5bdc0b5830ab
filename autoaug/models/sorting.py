"""Sorting texts from elsewhere into the classes of the fitted rows."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

import torch
from torch import Tensor

from autoaug.models.encoder import load_encoder
from autoaug.models.keywords import class_aims
from autoaug.models.workers import one_thread


@lru_cache(maxsize=2)
def _vectors(model: str, texts: tuple[str, ...]) -> Tensor:
    """Every fold sorts the same pool."""
    return load_encoder(model).embed(texts, 128)


def by_class(
    model: str, rows: Mapping[str, Sequence[str]], names: Mapping[str, str | None], texts: tuple[str, ...]
) -> dict[str, list[str]]:
    """For each class, the texts that are nearer to its rows and name than to any other's, the surest first."""
    if len(rows) < 2 or not texts:
        return {label: list(texts) for label in rows}
    vectors = _vectors(model, texts)
    aims, centre = class_aims(model, rows, names, rows_against_name=2)
    with one_thread():
        best = (torch.nn.functional.normalize(vectors - centre) @ aims.T).topk(2)
        order = (best.values[:, 1] - best.values[:, 0]).argsort(stable=True).tolist()
    labels, nearest = list(rows), best.indices[:, 0].tolist()
    found: dict[str, list[str]] = {label: [] for label in labels}
    for n in order:
        found[labels[nearest[n]]].append(texts[n])
    return found
