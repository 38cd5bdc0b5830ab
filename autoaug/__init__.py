"""Finds the text-augmentation policy that really helps a dataset."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from autoaug.augmenter import Augmenter
    from autoaug.errors import UserError
    from autoaug.ops import operation
    from autoaug.policy import Policy
    from autoaug.running import search
    from autoaug.training.adapters import AugmentedDataset, augment_dataset
    from autoaug.training.contrastive import contrastive_dataset
    from autoaug.training.features import FeatureLoss
    from autoaug.training.trainer import FeatureTrainer
    from autoaug.tuning.evaluation import evaluate

__all__ = [
    "AugmentedDataset",
    "Augmenter",
    "FeatureLoss",
    "FeatureTrainer",
    "Policy",
    "UserError",
    "augment_dataset",
    "contrastive_dataset",
    "evaluate",
    "operation",
    "search",
]

# Loaded on first use: applying a policy must not wait for torch, nor `--help` for NumPy.
_HOMES = {
    "AugmentedDataset": "training.adapters",
    "augment_dataset": "training.adapters",
    "Augmenter": "augmenter",
    "contrastive_dataset": "training.contrastive",
    "FeatureLoss": "training.features",
    "FeatureTrainer": "training.trainer",
    "Policy": "policy",
    "UserError": "errors",
    "evaluate": "tuning.evaluation",
    "operation": "ops",
    "search": "running",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'autoaug' has no attribute {name!r}")
    return getattr(import_module(f"autoaug.{_HOMES[name]}"), name)
