"""The cheap stand-in for fine-tuning: a ridge head on the frozen encoder's vectors.

A policy turns a row into a mixture of variants, one kind for each chain of steps that can fire. Each
chain is encoded once. Probabilities only weigh the variants, so a trial costs a few small solves.
"""

import json
from collections import defaultdict
from collections.abc import Sequence
from itertools import compress, product
from math import prod

import numpy as np
import torch
from torch import Tensor

from autoaug.data.folds import Fold
from autoaug.models.encoder import load_encoder
from autoaug.models.workers import device, one_thread
from autoaug.policy import Policy
from autoaug.scoring.loss import Floats, class_weights
from autoaug.scoring.parts import Part
from autoaug.scoring.recipe import Recipe

_RIDGE = 1.0
# Variants of each row for one chain: few rows need several to show what an operation does.
_VARIANTS_IN_ALL, _MOST_VARIANTS = 300, 6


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


class Proxy:
    def __init__(self, parts: Sequence[Part], folds: Sequence[Fold], recipe: Recipe, seed: int) -> None:
        self._parts, self._folds, self._recipe, self._seed = parts, folds, recipe, seed
        self._encoder = load_encoder(parts[0].settings.model)
        texts = list(dict.fromkeys(text for part in parts for text in part.train.texts + part.held_out.texts))
        self._originals = {text: n for n, text in enumerate(texts)}
        self._vectors = self._encoder.embed(texts, recipe.max_length)
        self._copies = int(np.clip(_VARIANTS_IN_ALL // len(texts), 1, _MOST_VARIANTS))
        self._encoded: dict[str, tuple[Tensor, list[Tensor]]] = {}

    def logits(self, policy: Policy) -> Floats:
        """Class scores for the held-out rows, fold after fold."""
        mixture = [(self._encode(chain), chance) for chain, chance in chains(policy).items()]
        with one_thread():
            scores = []
            for k, part in enumerate(self._parts):
                variants = [(vectors[index[k]], chance) for (vectors, index), chance in mixture]
                held_out = self._vectors[[self._originals[text] for text in part.held_out.texts]]
                scores.append(self._predict(part, variants, held_out))
            return torch.cat(scores).cpu().double().numpy()

    def variants(self, chain: str, k: int) -> list[str]:
        """What a chain makes of fold k's training rows, copy after copy."""
        part = self._parts[k]
        augment = Policy.from_dict({"sub_policies": [json.loads(chain)]}).fit_corpus(part.corpus)
        # Ids from the whole set give a row the same draws in every fold, so its variants are shared.
        copies = self._copies if chain != "[]" else 1
        ids = (self._folds[k].train * copies + np.arange(copies)[:, None]).ravel()
        return augment(part.train.texts * copies, part.train.labels * copies, seed=self._seed, rows=ids)

    def _encode(self, chain: str) -> tuple[Tensor, list[Tensor]]:
        # Chains share nothing but the originals: rounding would otherwise depend on the order of trials.
        if chain not in self._encoded:
            index = dict(self._originals)
            by_fold = [
                torch.tensor([index.setdefault(text, len(index)) for text in self.variants(chain, k)], device=device())
                for k in range(len(self._parts))
            ]
            new = self._encoder.embed(list(index)[len(self._originals) :], self._recipe.max_length)
            self._encoded[chain] = (torch.cat([self._vectors, new]), by_fold)
        return self._encoded[chain]

    def _predict(self, part: Part, variants: Sequence[tuple[Tensor, float]], held_out: Tensor) -> Tensor:
        rows = len(part.train)
        row_weights = torch.tensor(class_weights(part.train.targets, self._recipe.balanced), dtype=torch.float32)
        x = torch.cat([vectors for vectors, _ in variants])
        weights = torch.cat([row_weights.repeat(len(v) // rows) * (chance * rows / len(v)) for v, chance in variants])
        weights = weights.to(device())
        y = torch.eye(len(part.train.classes))[part.train.targets].repeat(len(x) // rows, 1).to(device())
        x_mean, y_mean = weights @ x, weights @ y
        x -= x_mean
        weighted = x.T * (weights * rows)
        gram = weighted @ x + _RIDGE * torch.eye(x.shape[1], device=device())
        # No intercept: in a small fold it would only echo which classes the fold happens to lack.
        return (held_out - x_mean) @ torch.linalg.solve(gram, weighted @ (y - y_mean))
