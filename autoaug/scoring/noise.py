"""The noise that `objective: robust` scores held-out rows under."""

from dataclasses import replace

from autoaug.data.folds import units
from autoaug.data.split import Split
from autoaug.policy import Policy

NOISE_OPERATIONS = ("keyboard_typo", "ocr_error")
_SHARE_OF_WORDS = 0.3
# Fixed, so that every policy and every run is scored on the same texts, and far from any seed that trains.
_SEED = 2**40


def with_noisy_copies(rows: Split, language: str) -> Split:
    """The rows, and then each again with typing or OCR errors. A copy is grouped with its row."""
    steps = [[{"op": op, "probability": 1, "magnitude": _SHARE_OF_WORDS}] for op in NOISE_OPERATIONS]
    noise = Policy.from_dict({"sub_policies": steps}).fit([], task=rows.task.name, language=language)
    grouped = replace(rows, groups=list(map(str, units(rows))))
    return Split.joined([grouped, replace(grouped, texts=noise(rows.texts, seed=_SEED))])
