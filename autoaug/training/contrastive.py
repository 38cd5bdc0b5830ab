"""Positive pairs and hard negatives for contrastive training."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any

from autoaug.augmenter import Augmenter, as_texts
from autoaug.documents import StrPath
from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.training.adapters import AugmentedDataset

if TYPE_CHECKING:
    import datasets

_OPPOSITES = [{"op": op, "probability": 1, "magnitude": 1} for op in ("antonym_replace", "negate")]


def contrastive_dataset(
    texts: Iterable[str],
    policy: Policy | StrPath,
    *,
    negatives: Policy | StrPath | bool = False,
    seed: int = 0,
    **fit_options: Any,
) -> "datasets.Dataset":
    """Two independent views of each text as `anchor` and `positive`, drawn afresh each time a row is read.

    With `negatives`, a policy or True for antonyms and negations, there is a `negative` too.
    """
    import datasets

    texts = as_texts(texts)
    policy = Policy.of(policy)
    policy.require_kept_labels()
    sides = {"anchor": policy, "positive": policy}
    if negatives:
        built_in = {"sub_policies": [[step] for step in _OPPOSITES]}
        sides["negative"] = Policy.from_dict(built_in) if negatives is True else Policy.of(negatives)
        if len(set(texts)) < 2:
            raise UserError("Negatives need at least two different texts.")
    fitted: dict[str, Augmenter] = {name: one.fit(texts, **fit_options) for name, one in sides.items()}
    views = {name: AugmentedDataset(texts, one, seed=3 * seed + n) for n, (name, one) in enumerate(fitted.items())}
    rows = datasets.Dataset.from_dict({name: range(len(texts)) for name in views})
    return rows.with_transform(partial(_transform, texts, views))


def _transform(texts: list[str], views: dict[str, AugmentedDataset], batch: dict[str, Any]) -> dict[str, Any]:
    drawn = {name: views[name].__getitems__(indices) for name, indices in batch.items()}
    for place, (row, new) in enumerate(zip(batch.get("negative", ()), drawn.get("negative", ()), strict=True)):
        # A text that could not be turned round must not be its own negative, so another text stands in.
        if new == texts[row]:
            drawn["negative"][place] = next(t for n in range(len(texts)) if (t := texts[row - 1 - n]) != new)
    return drawn
