"""The smooth score that policies are ranked by. Accuracy on a few dozen rows is too coarse for that."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from autoaug.data.split import Ints

Floats = NDArray[np.float64]


def calibrated_losses(logits: Floats, targets: Ints, weights: Floats) -> Floats:
    """Each row's log-loss at the best temperature, so that mere confidence earns nothing."""
    logits = logits - logits.mean(1, keepdims=True)
    logits /= logits.std() + 1e-12
    rows = np.arange(len(targets))

    def losses(sharpness: float) -> Floats:
        return -log_softmax(sharpness * logits, axis=1)[rows, targets]

    # The upper bound keeps rows that are all right from scoring an unbeatable zero.
    best = minimize_scalar(lambda sharpness: weights @ losses(sharpness), bounds=(0, 8), options={"xatol": 1e-3})
    return losses(best.x)


def class_weights(targets: Ints, balanced: bool) -> Floats:
    """Row weights that sum to one: equal for each class if balanced, else for each row."""
    weights = 1 / np.bincount(targets)[targets] if balanced else np.ones(len(targets))
    return weights / weights.sum()
