"""A `transformers.Trainer` for policies that have steps inside the model."""

from typing import Any

from transformers import Trainer

from autoaug.errors import UserError
from autoaug.training.adapters import AugmentedDataset
from autoaug.training.features import FeatureLoss


class FeatureTrainer(Trainer):
    """Takes a Trainer's arguments. `train_dataset` is an `AugmentedDataset` with a tokenizer."""

    def __init__(self, *arguments: Any, train_dataset: AugmentedDataset, **keywords: Any) -> None:
        if not isinstance(train_dataset, AugmentedDataset) or not train_dataset.targets:
            raise UserError("Pass `train_dataset=AugmentedDataset(rows, policy, tokenizer=tokenizer)`, with labels.")
        self._rows, self._targets = train_dataset, train_dataset.targets
        # The loss needs the rows' texts, and a batch holds tensors alone. So it carries the rows' numbers.
        numbers: Any = [{"input_ids": [n]} for n in range(len(train_dataset))]
        super().__init__(*arguments, train_dataset=numbers, **keywords)  # type: ignore[misc]
        # The loss is a mean, which the Trainer must scale when it accumulates gradients.
        self.model_accepts_loss_kwargs = False

    def compute_loss(self, model: Any, inputs: dict[str, Any], *arguments: Any, **keywords: Any) -> Any:
        if not model.training:
            return super().compute_loss(model, inputs, *arguments, **keywords)

        def forward(texts: list[str]) -> Any:
            return model(**self._rows.tokenized(texts).to(self.args.device)).logits

        _, texts, labels, ids = self._rows.visit(inputs["input_ids"][:, 0].tolist())
        loss = FeatureLoss(self._rows.augment, self.model, forward)
        return loss(texts, labels or (), map(self._targets, labels or ()), seed=self._rows.seed, rows=ids)
