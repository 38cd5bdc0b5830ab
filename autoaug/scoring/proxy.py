"""The cheap stand-in for fine-tuning: a ridge head on the frozen encoder's vectors.

A policy turns a row into a mixture of variants, one kind for each chain of steps that can fire. Each
chain is encoded once. Probabilities only weigh the variants, so a trial costs a few small solves.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, product
from math import prod

import numpy as np
import torch
from torch import Tensor

from autoaug.augmenter import Augmenter
from autoaug.data.folds import Fold
from autoaug.data.split import Ints, Split
from autoaug.models.encoder import load_encoder
from autoaug.models.reading import Reader
from autoaug.models.workers import device, one_thread, run_all, to_device
from autoaug.policy import Policy
from autoaug.scoring.loss import class_weights
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe
from autoaug.tasks.base import Floats
from autoaug.text.arrays import ranges
from autoaug.training.features import FeatureLoss

_RIDGE = 1.0
# Variants of each row for one chain: few rows need several to show what an operation does.
_VARIANTS_IN_ALL, _MOST_VARIANTS = 300, 6
# Folds cannot share those that are made inside the model.
_MOST_FEATURE_VARIANTS = 2
_MOST_UNLABELLED = 500


def chains(policy: Policy) -> dict[str, float]:
    """Each sequence of steps that can fire, as JSON, with its probability."""
    chances: dict[str, float] = defaultdict(float)
    sub_policies = policy.sub_policies or ((),)
    for sub_policy in sub_policies:
        steps = [step for step in sub_policy if step.active]
        for fires in product([False, True], repeat=len(steps)):
            chance = prod(s.probability if on else 1 - s.probability for s, on in zip(steps, fires, strict=True))
            chain = [step.model_dump() | {"probability": 1} for step in compress(steps, fires)]
            chances[json.dumps(chain)] += chance / len(sub_policies)
    return {chain: chance for chain, chance in sorted(chances.items()) if chance > 0}


@dataclass(frozen=True)
class _Lines:
    """One fold's lines of `vectors` under one chain, what the head should make of them, and their weights."""

    vectors: Tensor
    index: Tensor | slice
    wanted: Tensor
    weights: Tensor


class _Table:
    """The vectors of distinct texts."""

    def __init__(self, reader: Reader, splits: Sequence[Split], known: "_Table | None" = None) -> None:
        self._first: dict[tuple[str, ...], int] = dict(known._first) if known else {}
        new, lines = [], len(known.vectors) if known else 0
        for split in splits:
            for text, fields, size in zip(split.texts, split.fields, split.sizes.tolist(), strict=True):
                if fields not in self._first:
                    self._first[fields], lines = lines, lines + size
                    new.append(text)
        self.vectors: Tensor = torch.cat([known.vectors, reader.embed(new)]) if known else reader.embed(new)

    def index(self, rows: Split) -> Tensor:
        return to_device(ranges(np.array([self._first[fields] for fields in rows.fields], np.int64), rows.sizes))


class Proxy:
    def __init__(self, parts: Sequence[Part], folds: Sequence[Fold], recipe: Recipe, seed: int) -> None:
        self._parts, self._folds, self._recipe, self._seed = parts, folds, recipe, seed
        self._task = parts[0].train.task
        self._reader = Reader(load_encoder(parts[0].settings.model), self._task, recipe.max_length)
        self._originals = _Table(self._reader, [split for part in parts for split in (part.train, part.held_out)])
        self._held_out = [self._originals.vectors[self._originals.index(part.held_out)] for part in parts]
        self._copies = int(np.clip(_VARIANTS_IN_ALL // len(self._originals.vectors), 1, _MOST_VARIANTS))
        self._encoded: dict[str, list[_Lines]] = {}

    def logits(self, policy: Policy) -> Floats:
        """The head's scores for the held-out rows, fold after fold."""
        mixture = [(self._encode(chain), chance) for chain, chance in chains(policy).items()]
        agreement = sum(step.magnitude * share for step, share in policy.shares if step.op == "consistency")
        pool = self._pool if agreement and self._parts[0].corpus.unlabeled else None
        with one_thread():
            scores = [
                self._predict(k, [(lines[k], chance) for lines, chance in mixture], pool, agreement)
                for k in range(len(self._parts))
            ]
            return torch.cat(scores).cpu().double().numpy()

    def variants(self, chain: str, k: int) -> Split:
        """What a chain of text steps makes of fold k's training rows, copy after copy."""
        rows, ids = self._copied(k, self._copies if chain != "[]" else 1)
        texts, labels = self._fitted(chain, k).examples(rows.texts, rows.labels, seed=self._seed, rows=ids)
        return replace(rows, texts=texts, labels=labels)

    @cached_property
    def _pool(self) -> Tensor:
        texts = self._parts[0].corpus.unlabeled
        return self._reader.embed(texts[:: len(texts) // _MOST_UNLABELLED + 1])

    def _fitted(self, chain: str, k: int) -> Augmenter:
        return Policy.from_dict({"sub_policies": [json.loads(chain)]}).fit_corpus(self._parts[k].corpus)

    def _copied(self, k: int, copies: int) -> tuple[Split, Ints]:
        """Ids from the whole set give a row the same draws in every fold, so its variants are shared."""
        train, ids = self._parts[k].train, self._folds[k].train * copies + np.arange(copies)[:, None]
        return train.take([*range(len(train))] * copies), ids.ravel()

    def _weights(self, k: int, rows: Split) -> Tensor:
        train = self._parts[k].train
        weights = np.tile(class_weights(train.targets, self._recipe.balanced), len(rows) // len(train))
        return to_device((weights.repeat(rows.sizes) / (weights @ rows.sizes)).astype(np.float32))

    def _encode(self, chain: str) -> list[_Lines]:
        # Chains share nothing but the originals: rounding would otherwise depend on the order of trials.
        if chain not in self._encoded:
            folds = range(len(self._parts))
            fitted = [self._fitted(chain, k) for k in folds]
            if fitted[0].has_features:
                self._encoded[chain] = run_all(lambda k: self._perturbed(fitted[k], k), folds)
                return self._encoded[chain]
            made = [self.variants(chain, k) for k in folds]
            table = _Table(self._reader, made, self._originals)
            wanted = [to_device(np.concatenate(rows.wanted, dtype=np.float32)) for rows in made]
            self._encoded[chain] = [
                _Lines(table.vectors, table.index(made[k]), wanted[k], self._weights(k, made[k])) for k in folds
            ]
        return self._encoded[chain]

    @torch.no_grad()
    def _perturbed(self, augment: Augmenter, k: int) -> _Lines:
        """Runs feature steps in the frozen encoder. A step that needs a loss gets that of the nearest centroid."""
        train, body = self._parts[k].train, self._reader.encoder.trainable_copy()
        own = self._originals.vectors[self._originals.index(train)]
        members = to_device(np.concatenate(train.wanted, dtype=np.float32))
        centroids = torch.nn.functional.normalize(members.T @ (own - own.mean(0)))

        def criterion(vectors: Tensor, targets: Tensor) -> Tensor:
            return torch.nn.functional.cross_entropy(vectors @ centroids.T, targets)

        rows, ids = self._copied(k, min(self._copies, _MOST_FEATURE_VARIANTS))
        steps = FeatureLoss(augment, body, lambda texts: self._reader.line_by_line(texts, body))
        order, made = np.random.default_rng(self._seed).permutation(len(rows)), []
        for some in np.array_split(order, len(rows) // self._recipe.batch_size + 1):
            batch = rows.take(some.tolist())
            arguments = batch.texts, batch.labels, batch.targets, self._seed, ids[some], criterion, len(rows.classes)
            made.append(steps.perturbed(*arguments)[:2])
        vectors, wanted = map(torch.cat, zip(*made, strict=True))
        return _Lines(vectors, slice(None), wanted, self._weights(k, rows)[to_device(order)])

    def _predict(
        self, k: int, variants: Sequence[tuple[_Lines, float]], pool: Tensor | None, agreement: float
    ) -> Tensor:
        x = torch.cat([lines.vectors[lines.index] for lines, _ in variants])
        y = torch.cat([lines.wanted for lines, _ in variants])
        weights = torch.cat([lines.weights * chance for lines, chance in variants])
        if pool is not None:
            # On a frozen encoder, what agreeing on the pool comes to is one round of learning its surer half.
            best = self._ridge(k, x, y, weights, pool).topk(2)
            sure = (best.values[:, 0] - best.values[:, 1]).topk(len(pool) // 2 + 1).indices
            x, y = (
                torch.cat([x, pool[sure]]),
                torch.cat([y, torch.eye(y.shape[1], device=device())[best.indices[sure, 0]]]),
            )
            weights = torch.cat([weights, weights.new_full([len(sure)], agreement / len(sure))]) / (1 + agreement)
        return self._ridge(k, x, y, weights, self._held_out[k])

    def _ridge(self, k: int, x: Tensor, y: Tensor, weights: Tensor, asked: Tensor) -> Tensor:
        x_mean, y_mean = weights @ x, weights @ y
        x = x - x_mean
        weighted = x.T * (weights * int(self._parts[k].train.sizes.sum()))
        gram = weighted @ x + _RIDGE * torch.eye(x.shape[1], device=device())
        scores = (asked - x_mean) @ torch.linalg.solve(gram, weighted @ (y - y_mean))
        # With one label for each row, an intercept would only echo which classes a small fold happens to lack.
        return scores if self._task.one_label else scores + y_mean
