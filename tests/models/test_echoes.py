from itertools import count, islice

import numpy as np
import pytest
import torch

from models.training import echoes
from models.training.feed import planes
from models.training.losses import Batch


@pytest.mark.parametrize(("patience", "fewest", "most"), [(np.inf, 0, 0), (-1, 360, 400)])
def test_batches_are_echoed_only_while_fresh_ones_are_slow(monkeypatch, patience, fewest, most):
    monkeypatch.setattr(echoes, "PATIENCE_SECONDS", patience)
    seen = [each.item() for each in islice(echoes.with_echoes(map(torch.tensor, count(1)), torch.neg), 500)]
    fresh = [each for each in seen if each > 0]
    assert fresh == list(range(1, len(fresh) + 1)) and fewest <= len(seen) - len(fresh) <= most


def test_an_echo_has_its_batch_s_type_and_layout(monkeypatch):
    monkeypatch.setattr(echoes, "PATIENCE_SECONDS", -1)
    batches = (planes(np.zeros((2, 4, 4, 3), np.uint8)) for _ in count())
    seen = list(islice(echoes.with_echoes(batches, lambda batch: batch.contiguous() + 1.0), 20))
    assert any(each.any() for each in seen) and len({(each.dtype, each.stride()) for each in seen}) == 1


@pytest.mark.parametrize("seed", range(5))
def test_reframing_keeps_the_whole_subject_under_its_alpha_and_white_white(seed):
    torch.manual_seed(seed)
    alphas = np.zeros((6, 96, 96), np.uint8)
    for alpha, (top, left, bottom, right) in zip(
        alphas, np.random.default_rng(seed).integers(8, 40, (6, 4)), strict=True
    ):
        alpha[top:-bottom, left:-right] = 255
    batch = Batch(planes(~alphas[..., None].repeat(3, axis=3)), planes(alphas), torch.ones(6), torch.ones(6))
    image, alpha, *_ = echoes.reframed(batch)
    assert not alpha[..., [0, -1]].any() and not alpha[..., [0, -1], :].any()
    assert (alpha.sum((1, 2, 3)) > batch.alpha.sum((1, 2, 3))).all()
    assert (image[:, :1][alpha == 0] >= 254).all() and (image[:, :1][alpha == 255] < 16).all()
