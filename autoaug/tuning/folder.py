"""The run folder: who may use it, and which search it belongs to."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import filelock

from autoaug.data.aliases import Model
from autoaug.documents import StrPath, digest
from autoaug.errors import UserError
from autoaug.policy import Policy
from autoaug.scoring.trainings import Trainer
from autoaug.tuning.plan import Plan
from autoaug.tuning.space import Space

OUTPUTS = ("policy.json", "predictions.jsonl", "report.html", "result.json")
STAGING = ".autoaug-staging-"


@contextmanager
def run_folder(out: StrPath | None) -> Iterator[Path]:
    if out is None:
        with TemporaryDirectory() as scratch:
            yield Path(scratch)
        return
    folder = Path(out)
    if folder.is_file():
        raise UserError(f"{folder}: this is a file. Name a folder with --out.")
    folder.mkdir(parents=True, exist_ok=True)
    if not (folder / "study.db").exists() and (held := [name for name in OUTPUTS if (folder / name).exists()]):
        raise UserError(
            f"{folder}: this holds a {held[0]} that a search would replace. Name another folder with --out."
        )
    try:
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UserError(f"{folder}: another search is running here. Wait, or name another folder with --out.") from None
    with lock:
        # What a killed search was in the middle of writing.
        for staged in folder.glob(f"{STAGING}*"):
            shutil.rmtree(staged)
        yield folder


def identity(
    plans: Sequence[Plan], space: Space, start: Policy | None, models: Sequence[Model], trainer: Trainer | None
) -> dict[str, Any]:
    """All that the result depends on but the test rows, under the names that a refusal gives."""
    configs = [plan.setting.dataset.config for plan in plans]
    return {
        "training rows": [plan.rows.digest for plan in plans],
        "seed": plans[0].setting.seed,
        "space": digest(space.model_dump()),
        "starting policy": start and digest(start.to_dict()["sub_policies"]),
        "settings": [
            digest([plan.settings.model_dump(), config.training.model_dump(), config.search.folds])
            for plan, config in zip(plans, configs, strict=True)
        ],
        "models": digest([[model.url, model.model, model.vectors] for model in models]),
        "metric": [plan.setting.metric.title for plan in plans],
        "objective": [config.objective for config in configs],
        "proxy": configs[0].search.proxy,
        "trainer": trainer and getattr(trainer, "__name__", type(trainer).__name__),
    }


def provenance(plans: Sequence[Plan], trials: int) -> dict[str, Any]:
    """Nothing here comes from the test rows or the clock, so the same search writes the same file."""

    def of(plan: Plan) -> dict[str, Any]:
        model, data = plan.settings.model, plan.setting.dataset
        return {
            "model": Path(model).name if Path(model).is_absolute() else model,
            "task": data.train.task.name,
            "metric": plan.setting.metric.title,
            "objective": data.config.objective,
            "data": data.train.digest,
            "rows": len(data.train),
            "classes": len(data.train.classes),
        }

    found_on = of(plans[0]) if len(plans) == 1 else {"datasets": list(map(of, plans))}
    return {"autoaug": version("autoaug"), **found_on, "seed": plans[0].setting.seed, "trials": trials}
