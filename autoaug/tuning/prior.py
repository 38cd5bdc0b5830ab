from autoaug.policy import Policy


def prior(policy: Policy, rows: int) -> tuple[float, float]:
    return 0.0, 3.0 * bool(policy.steps)
