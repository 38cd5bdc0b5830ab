"""Rules for choosing among the policies of the table of gains, judged without training again.

    python benchmarks/choice_rules.py DATA

Each set is judged with a prior, and a best policy, that come from the other sets.
"""

import sys
from pathlib import Path

import numpy as np
from common import SETS, print_table
from gain_table import POLICIES, SAMPLES, gains, planned, prior_without, proxied

from autoaug.policy import NO_AUGMENTATION
from autoaug.tuning.choice import Chooser
from autoaug.tuning.prior import GainTable


def chosen_gains(data: Path, name: str, sample: int) -> dict[str, float]:
    prior = prior_without(name)
    others, plan = GainTable.load(prior), planned(data, name, sample, search={"prior": str(prior)})
    policies, logits = [NO_AUGMENTATION, *POLICIES.values()], proxied(data, name, sample)
    losses = np.array([plan.scored.losses(some) for some in logits])
    loss, chooser = losses @ plan.scored.weights, Chooser([], [plan.evidence()])
    real = np.r_[0, gains(data, name, sample)["clean"]]
    return {
        "chance": real[1:].mean(),
        "best on the other sets": real[1 + list(POLICIES).index(others.ranked("clean")[0])],
        "proxy accuracy": real[np.argmax([(some.argmax(1) == plan.scored.held_out.targets).mean() for some in logits])],
        "proxy log-loss": real[loss.argmin()],
        "prior": real[np.argmax([plan.prior(policy, loss[0])[0] for policy in policies])],
        "prior and proxy log-loss (ours)": real[chooser.over(policies, losses).choice()],
        "hindsight": real.max(),
    }


if __name__ == "__main__":
    found = [[chosen_gains(Path(sys.argv[1]), name, sample) for sample in SAMPLES] for name in SETS]
    means = {rule: [np.mean([one[rule] for one in samples]) for samples in found] for rule in found[0][0]}
    rows = [[rule, *(f"{gain:+.1f}" for gain in [*row, np.mean(row)])] for rule, row in means.items()]
    print_table(["chosen by", *SETS, "mean"], rows)
