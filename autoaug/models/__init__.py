"""Encoders and the hardware that runs them. Every module in here imports torch."""

# On a cluster's worker: where each of the driver's model folders has been copied to.
COPIED_FOLDERS: dict[str, str] = {}
