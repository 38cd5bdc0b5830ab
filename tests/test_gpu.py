"""What only a card can show. All of it is skipped without one."""

import numpy as np
import pytest
import torch
from conftest import LABELS, TEST, TEXTS, write_dataset

from autoaug import search
from autoaug.data.settings import DEFAULT_MODEL
from autoaug.data.split import Split
from autoaug.models.encoder import load_encoder
from autoaug.models.workers import device, run_all, worker_count
from autoaug.policy import NO_AUGMENTATION
from autoaug.scoring.finetune import fine_tune, memory_needed
from autoaug.scoring.recipe import Recipe

pytestmark = pytest.mark.skipif(device().type == "cpu", reason="needs a GPU")
on_cuda = pytest.mark.skipif(device().type != "cuda", reason="needs CUDA")
TRAIN = Split(TEXTS, LABELS, sorted(set(LABELS)))


def trained(seed=0, steps=15, on_step=lambda: None):
    recipe = Recipe(steps, None, 16, 128, False)
    return fine_tune(DEFAULT_MODEL, recipe, TRAIN, NO_AUGMENTATION.fit([]), TEXTS, seed, on_step)


def test_vectors_stay_on_the_device():
    assert load_encoder(DEFAULT_MODEL).embed(TEXTS, 128).device.type == device().type


@pytest.mark.parametrize("proxy", ["frozen", "finetune"])
def test_a_search_runs(tmp_path, proxy):
    dataset = write_dataset(tmp_path, test=TEST, training={"steps": 15}, search={"proxy": proxy, "trials": 6})
    assert search(dataset, progress=False).baseline > 45


@on_cuda
def test_no_step_waits_for_the_card():
    modes = iter([0, "error", "error", "error", 0])
    try:
        found = trained(steps=5, on_step=lambda: torch.cuda.set_sync_debug_mode(next(modes)))
    finally:
        torch.cuda.set_sync_debug_mode(0)
    assert found.shape == (32, 4)


@on_cuda
def test_trainings_share_a_card_and_come_out_as_they_do_alone():
    assert worker_count(memory_needed(DEFAULT_MODEL)) > 1
    assert np.array(run_all(trained, range(4))) == pytest.approx(np.array([trained(n) for n in range(4)]), abs=0.05)
