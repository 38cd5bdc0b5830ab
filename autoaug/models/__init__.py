"""Encoders and the hardware that runs them. They import torch, so they are imported only when a model is needed."""

# On a cluster's worker: where each of the driver's model folders has been copied to.
COPIED_FOLDERS: dict[str, str] = {}
