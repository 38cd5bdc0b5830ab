"""A search from start to end: its settings, its run folder and what it leaves there."""

import math
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

from autoaug.data.dataset import load_dataset
from autoaug.documents import StrPath, write_json
from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.progress import progress_bar
from autoaug.scoring.parts import prepare
from autoaug.scoring.scorer import Scorer
from autoaug.scoring.trainings import Trainer, Trainings
from autoaug.tuning.exploring import on_this_machine, starting_points
from autoaug.tuning.folder import OUTPUTS, STAGING, identity, provenance, run_folder
from autoaug.tuning.plan import Plan, make_plan, usable_space
from autoaug.tuning.result import Outcome, Result, save_predictions
from autoaug.tuning.searching import DEFAULT_TRIALS, Search
from autoaug.tuning.setting import Setting, check_count
from autoaug.tuning.space import Space
from autoaug.tuning.study import Study, stored_study

# How many of the latest trials a proposal ignores. They may still be running, and waiting would idle the workers.
_LEAST_WINDOW, _WINDOW_PER_SLOT = 8, 3


def search(
    dataset: StrPath | Sequence[StrPath],
    *,
    out: StrPath | None = None,
    seed: int = 0,
    trials: int | None = None,
    minutes: float | None = None,
    space: StrPath | None = None,
    start: Policy | StrPath | None = None,
    trainer: Trainer | None = None,
    ray: str | None = None,
    progress: bool = True,
) -> Result:
    """Finds the policy with the best expected gain on a dataset.yaml, and measures it on rows that had no say.

    Given several files, it finds one policy for all. `out` names the run folder; the same call again resumes it.
    `trials`, `minutes` and `space` override the first file's. `start` is a policy to try first. `trainer` takes
    the place of the built-in fine-tuning. `ray` is the address of a Ray cluster to work on, or "auto".
    """
    started = time.monotonic()
    check_count("trials", trials, 1)
    check_count("minutes", minutes, 0.01)
    datasets = [load_dataset(path) for path in ([dataset] if isinstance(dataset, str | os.PathLike) else dataset)]
    if not datasets:
        raise UserError("The list of datasets is empty. Give at least one dataset.yaml.")
    if len({data.train.digest for data in datasets}) < len(datasets):
        raise UserError("Two of the datasets have the same training rows, which would count twice. Give each once.")
    config = datasets[0].config
    if trials is None and minutes is None:
        trials, minutes = config.search.trials, config.search.minutes
    trials = trials or (None if minutes else DEFAULT_TRIALS)
    asked = Space.load(space or config.space)
    first = None if start is None else Policy.of(start)

    with progress_bar(progress) as bar, ExitStack() as stack:
        settings = [
            Setting(data, bar, seed, f"{data.path}: " if len(datasets) > 1 else "", trainer is not None)
            for data in datasets
        ]
        plans = [make_plan(setting, first) for setting in settings]
        for plan in plans:
            asked = usable_space(plan, asked)
            plan.setting.note_truncation(plan.rows)
        steps = [*(asked.step(name, 1, 0) for name in asked.operations), *(first.steps if first else ())]
        models = [plan.corpus.resolve(step.alias) for plan in plans for step in steps if step.alias]
        cluster = None
        if ray is not None:
            from autoaug.cluster.joining import joined

            names = {plan.settings.model for plan in plans}
            # Generators run here, so only the models of edits have to travel.
            edits = [step.alias for step in steps if step.alias and not step.operation.rewrites]
            names |= {plan.corpus.resolve(alias).model for plan in plans for alias in edits} - {""}
            cluster = stack.enter_context(joined(ray, config.search, names, trainer))
            bar.say(f"The cluster has room for {cluster.slots} trials at once.")
        folder = stack.enter_context(run_folder(out))
        stored = stack.enter_context(stored_study(folder, identity(plans, asked, first, models, trainer)))
        for plan in plans:
            prepare(steps, [*plan.parts, *filter(None, [plan.final])], bar.say)
        scorer = Scorer([plan.scored for plan in plans], config.search.proxy == "finetune", trainer)
        run = Search(plans, scorer, Trainings(trainer, bar, folder / "trainings", cluster))
        deadline = run.prepare(started + 60 * (minutes or math.inf))
        study = None
        try:
            with nullcontext((cluster, cluster.slots)) if cluster else on_this_machine(scorer) as (executor, slots):
                study = Study(stored, asked, seed, window=max(_LEAST_WINDOW, _WINDOW_PER_SLOT * slots))
                # On a cluster a few trials wait their turn, so that no worker waits for the driver.
                at_once = slots + (slots // 4 + 1 if cluster else 0)
                run.explore(
                    study, starting_points(asked, plans, first), executor, at_once, trials or math.inf, deadline
                )
            chosen = run.choose()
            outcomes = run.measure(chosen)
        except KeyboardInterrupt:
            if out is not None and study and study.scored:
                # A finished search that is being extended keeps its confirmed policy.
                path = folder / ("unconfirmed.json" if (folder / "result.json").exists() else "policy.json")
                _signed(run.best_so_far(study), plans, study, unconfirmed=True).save(path)
                bar.say(f"The best policy so far is in {path}, marked unconfirmed: its gain has not been measured.")
            raise

        policy = _signed(chosen, plans, study)
        result = Result.of(policy, outcomes, policy.provenance["trials"], started)
        if out is not None:
            _save(folder, result, study, plans, outcomes)
    return result


def _save(folder: Path, result: Result, study: Study, plans: Sequence[Plan], outcomes: Sequence[Outcome]) -> None:
    """All are written before any takes its place, so that a full disk leaves the earlier set whole."""
    # Imported late, so that a mistake in the user's files is reported without the wait for matplotlib.
    from autoaug.report.findings import findings
    from autoaug.report.page import write_report

    with TemporaryDirectory(dir=folder, prefix=STAGING) as scratch:
        new = Path(scratch)
        result.policy.save(new / "policy.json")
        save_predictions(outcomes, new / "predictions.jsonl")
        write_report(findings(result, study, plans, outcomes, folder), new / "report.html")
        write_json(new / "result.json", result.to_dict())
        for name in OUTPUTS:
            (new / name).replace(folder / name)
    (folder / "unconfirmed.json").unlink(missing_ok=True)


def _signed(policy: Policy, plans: Sequence[Plan], study: Study, **marks: bool) -> Policy:
    finished = sum(not trial.error for trial in study.trials.values())
    protect = tuple(term for term in plans[0].settings.protect if all(term in p.settings.protect for p in plans))
    return policy.model_copy(update={"protect": protect, "provenance": provenance(plans, finished) | marks})
