"""Stratified folds and samples that never part duplicates or the rows of one group."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from autoaug.data.split import Ints, Split, canonical
from autoaug.errors import UserError


@dataclass(frozen=True)
class Fold:
    train: Ints
    held_out: Ints


def units(split: Split) -> Ints:
    """A number for each row, shared by the rows that must stay together."""
    rows = np.arange(len(split))
    first: dict[object, int] = {}
    # Questions on one context would give each other's answers away.
    texts = (fields[-1] if split.task.has_spans else "\0".join(fields) for fields in split.fields)
    links = [first.setdefault(canonical(text), n) for n, text in enumerate(texts)]
    groups = split.groups or [None] * len(split)
    links += [n if group is None else first.setdefault((group,), n) for n, group in enumerate(groups)]
    graph = coo_array((np.ones(len(links)), (np.tile(rows, 2), links)), shape=(len(split), len(split)))
    return connected_components(graph, directed=False)[1].astype(np.int64)


def _unit_counts(split: Split, unit: Ints) -> Ints:
    counts = np.zeros((unit.max() + 1, len(split.classes) + 1), np.int64)
    np.add.at(counts, (unit.repeat(list(map(len, split.members))), np.concatenate(split.members)), 1)
    return counts


def make_folds(split: Split, count: int, seed: int) -> list[Fold]:
    """Up to `count` folds, by iterative stratification.

    Where rows have one class, a class with only one unit of rows is always trained on and never held out.
    """
    unit, one_label = units(split), split.task.one_label
    counts = _unit_counts(split, unit)
    lone = ((counts > 0).sum(0) == 1) & one_label
    movable = (counts[:, lone].sum(1) == 0).nonzero()[0]
    if len(movable) < 2 and not one_label:
        raise UserError("Cross-validation needs at least two different texts that are of different groups. Add rows.")
    if len(movable) < 2 or (one_label and (counts[movable].sum(0) > 0).sum() < 2):
        raise UserError(
            "Cross-validation needs at least two classes that each have two different texts"
            f"{' from different groups' if split.groups else ''}. Add rows; five for each class is a good start."
        )
    movable = np.random.default_rng(seed).permutation(movable)
    shares = counts / np.maximum(counts.sum(0), 1)
    # Units that weigh most in their class go first, while there is still room to even them out.
    movable = movable[np.argsort(-shares[movable].max(1), kind="stable")]
    filled = np.zeros((min(count, len(movable)), counts.shape[1]), np.int64)
    place = np.full(len(counts), -1)
    for n in movable.tolist():
        place[n] = np.lexsort((filled.sum(1), filled @ shares[n]))[0]
        filled[place[n]] += counts[n]
    return [Fold((place[unit] != k).nonzero()[0], (place[unit] == k).nonzero()[0]) for k in range(len(filled))]


def sample(split: Split, size: int, seed: int, *, each_class: int = 0, whole_units: bool = False) -> Ints:
    """About `size` rows in the classes' proportions, with at least `each_class` of a class that has them.

    With `whole_units`, it is fit to be held out from the rest: it parts no unit and takes no class whole.
    """
    unit = units(split) if whole_units else np.arange(len(split))
    total = split.counts
    wanted = np.maximum(np.round(total * size / len(split)), each_class)
    most = total // 2 if whole_units else total
    order = np.argsort(unit, kind="stable")
    members = np.split(split.targets[order], np.diff(unit[order]).nonzero()[0] + 1)
    taken, chosen = np.zeros_like(total), []
    for n in np.random.default_rng(seed).permutation(len(members)).tolist():
        if (taken[members[n]] < wanted[members[n]]).any():
            after = taken + np.bincount(members[n], minlength=len(total))
            if (after <= most).all():
                taken = after
                chosen.append(n)
    return np.isin(unit, chosen).nonzero()[0]
