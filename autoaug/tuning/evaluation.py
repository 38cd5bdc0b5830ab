"""Training with and without a given policy."""

import time
from pathlib import Path

from autoaug.data.dataset import load_dataset
from autoaug.documents import StrPath, write_json
from autoaug.policy import Policy
from autoaug.progress import progress_bar
from autoaug.scoring.measuring import TEST_SEEDS, measure
from autoaug.scoring.parts import prepare
from autoaug.scoring.trainings import Trainer, Trainings
from autoaug.tuning.result import MeasuredOn, Outcome, Result, save_predictions
from autoaug.tuning.setting import Setting, check_count


def evaluate(
    policy: Policy | StrPath,
    dataset: StrPath,
    *,
    seeds: int | None = None,
    seed: int = 0,
    trainer: Trainer | None = None,
    out: StrPath | None = None,
    progress: bool = True,
) -> Result:
    """Compares the policy with no augmentation on the dataset's `test`, or else by cross-validation.

    `out` names a folder for evaluation.json and both sides' predictions.
    """
    started = time.monotonic()
    check_count("seeds", seeds, 1)
    policy = Policy.of(policy)
    policy.require_kept_labels()
    data = load_dataset(dataset)
    settings = data.settings.model_copy(update={"protect": (*data.settings.protect, *policy.protect)})
    with progress_bar(progress) as bar:
        setting = Setting(data, bar, seed, own_trainer=trainer is not None)
        on: MeasuredOn = "test" if data.test else "cross-validation"
        if data.test:
            parts = [setting.part(data.train, data.test, settings)]
        else:
            parts = setting.fold_parts(data.train, setting.folds(data.train), settings)
        setting.require_target([part.held_out for part in parts])
        policy.check(parts[0].corpus)
        setting.note_truncation(data.train)
        prepare(policy.steps, parts, bar.say)
        repeats = seeds or (TEST_SEEDS if data.test and policy.steps else 1)
        if policy.steps and repeats * len(parts) == 1:
            setting.note("With one seed the interval counts the noise of rows only, so it is too narrow.")
        if not data.test and data.train.digest in str(policy.provenance):
            setting.note("The policy was chosen on these rows, which flatters it. The search's own verdict does not.")
        recipe = setting.recipe(data.train, None if data.test else len(parts))
        bar.plan(recipe.steps * repeats * len(parts) * (2 if policy.steps else 1))
        bar.stage("Training with and without the policy")
        measurement = measure(
            Trainings(trainer, bar), [policy] * len(parts), parts, recipe, setting.metric, seed, repeats
        )
        outcomes = [Outcome(setting, measurement, on, None if trainer else recipe.steps)]
        result = Result.of(policy, outcomes, 0, started)
    if out:
        save_predictions(outcomes, Path(out) / "evaluation-predictions.jsonl")
        write_json(Path(out) / "evaluation.json", result.to_dict())
    return result
