"""The smooth score that policies are ranked by. Accuracy on a few dozen rows is too coarse for that."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from autoaug.data.split import Ints
from autoaug.tasks.base import Floats


def log_probabilities(logits: Floats, sizes: Ints, among_words: bool) -> Floats:
    """`sizes` says how many lines each row has."""
    if among_words:
        return np.concatenate([log_softmax(row, axis=0) for row in np.split(logits, sizes.cumsum()[:-1])])
    return log_softmax(logits, axis=1)


def calibrated_losses(logits: Floats, wanted: Floats, sizes: Ints, weights: Floats, among_words: bool) -> Floats:
    """Each row's log-loss at the best temperature, so that mere confidence earns nothing."""
    logits = logits - logits.mean(0 if among_words else 1, keepdims=True)
    logits /= logits.std() + 1e-12
    # A tagged row's loss is taken for each word of an entity, which makes it as large as a classified row's.
    first, tagged = sizes.cumsum() - sizes, max(1, wanted[:, 1:].sum() / len(sizes))

    def losses(sharpness: float) -> Floats:
        lines = (wanted * log_probabilities(sharpness * logits, sizes, among_words)).sum(1)
        return -np.add.reduceat(lines, first) / tagged

    # The upper bound keeps rows that are all right from scoring an unbeatable zero.
    best = minimize_scalar(lambda sharpness: weights @ losses(sharpness), bounds=(0, 8), options={"xatol": 1e-3})
    return losses(best.x)


def class_weights(targets: Ints, balanced: bool) -> Floats:
    """Row weights that sum to one: equal for each class if balanced, else for each row."""
    weights = 1 / np.bincount(targets)[targets] if balanced else np.ones(len(targets))
    return weights / weights.sum()
