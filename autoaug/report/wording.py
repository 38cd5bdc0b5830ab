"""A policy and a result in plain text."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from autoaug.errors import listed
from autoaug.ops import find_operation
from autoaug.policy import Policy, Step

if TYPE_CHECKING:
    from autoaug.tuning.result import Result


def describe_policy(policy: Policy) -> str:
    if not policy.steps:
        return "No augmentation: every row stays as it is."
    lines = []
    for steps in policy.sub_policies:
        share = 1 / len(policy.sub_policies)
        active = [step for step in steps if step.active]
        if len(active) == 1:
            lines.append(f"  {share * active[0].probability:4.0%} of rows: {_step(active[0])}")
        elif active:
            lines.append(f"  {share:4.0%} of rows, in this order:")
            lines += [f"         with chance {step.probability:.0%}, {_step(step)}" for step in active]
    if policy.protect:
        lines.append(f"  Never edited: {listed(policy.protect)}")
    return "\n".join(["Each time a row is drawn for training:", *lines])


def _step(step: Step) -> str:
    options = "".join(f", {name} {value}" for name, value in step.options.items())
    return f"{step.op} at magnitude {step.magnitude:g}{options}. {find_operation(step.op).summary}"


def describe_result(result: "Result") -> str:
    low, high = result.interval
    rows = {"test": "test rows", "held-out rows": "held-out rows", "cross-validation": "rows, by cross-validation"}
    seeds = f", {result.seeds} seeds" if result.seeds > 1 else ""
    steps = f", {result.steps} steps each" if result.steps else ""
    lines = [
        f"{result.metric} on {result.measured_rows:,} {rows.get(result.measured_on, 'rows')}{seeds}{steps}:",
        f"  baseline  {result.baseline:5.1f}",
    ]
    if result.policy.steps:
        drawn = "; drawn toward zero by its noise" if result.measured_on == "cross-validation" else ""
        lines += [
            f"  policy    {result.baseline + result.gain:5.1f}{'  (the baseline plus the gain)' * bool(drawn)}",
            f"  gain      {result.gain:+5.1f}  (95% interval {low:+.1f} to {high:+.1f}{drawn})",
        ]
    for name, part in result.breakdown.items():
        gain = ", gain {:+.1f} ({:+.1f} to {:+.1f})".format(part.gain, *part.interval) if result.policy.steps else ""
        lines.append(f"    {name}: baseline {part.baseline:.1f}{gain}")
    return "\n".join([*lines, "", f"Verdict: {result.verdict}. {advice(result)}"])


def advice(result: "Result") -> str:
    if result.verdict == "helps":
        return "The whole interval lies above zero."
    if result.verdict == "no gain":
        reason = "Any gain is below one point." if result.policy.steps else "Nothing beat the rows as they are."
        return f"{reason} Train without augmentation."
    doubt = f"The {'loss' if result.gain < 0 else 'gain'} may be real or noise."
    if not result.rows_to_settle:
        return f"{doubt} More test rows would settle it."
    seeds = f" and {result.seeds_to_settle:,} seeds (evaluate --seeds)" if result.seeds_to_settle else ""
    return f"{doubt} About {result.rows_to_settle:,} test rows{seeds} would settle it."


def usage(policy: Policy, policy_file: Path, dataset: Path, task: str) -> str:
    file, settings = (json.dumps(path.as_posix(), ensure_ascii=False) for path in (policy_file, dataset))
    if policy.feature_steps:
        return f"""It has steps inside the model, so train with FeatureTrainer in place of Trainer, or with FeatureLoss:

  from autoaug import AugmentedDataset, FeatureTrainer
  train = AugmentedDataset(train, {file}, tokenizer=tokenizer, dataset={settings})
  FeatureTrainer(model, args, train_dataset=train).train()"""
    call = "new_texts, new_labels = augment.examples" if task in ("tagging", "qa") else "new_texts = augment"
    out = "augmented.csv" if task in ("classification", "pairs") else "augmented.jsonl"
    return f"""To use it in your training:

  from autoaug import Policy
  augment = Policy.load({file}).fit(texts, labels, dataset={settings})
  {call}(texts, labels, seed=epoch)

or to write augmented copies of a file:

  autoaug apply {shlex.quote(str(policy_file))} FILE --dataset {shlex.quote(str(dataset))} --out {out}"""
