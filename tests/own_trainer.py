"""A user's trainer, in a module of their own. It needs no torch, so workers start quickly."""

import os
import time

import numpy as np


def logging_trainer(log):
    """It notes each process that runs it in `log`."""

    def trainer(rows, augment, held_out, seed):
        time.sleep(0.05)
        with log.open("a") as file:
            file.write(f"{os.getpid()}\n")
        texts = augment(rows.texts * 3, rows.labels * 3, seed=seed)
        counts = np.ones((len(held_out), len(rows.classes)))
        for text, target in zip(texts, np.tile(rows.targets, 3), strict=True):
            counts[:, target] += [len(set(text.split()) & set(other.split())) for other in held_out]
        return counts / counts.sum(1, keepdims=True)

    log.touch()
    return trainer
