import cv2
import numpy as np
import pytest

from lift.matting.foreground import local_colours, own_colours

TAN, SIDE = (215, 180, 130), 200
ACROSS = np.tile(np.arange(SIDE, dtype=np.float32), (SIDE, 1))


def recovered(colours, true_alpha, alpha, backdrop):
    """The colours of the pixels that `alpha` calls soft, in a photo made with `true_alpha`."""
    photo = (true_alpha[..., None] * colours + (1 - true_alpha[..., None]) * backdrop).round().astype(np.uint8)
    soft = (alpha > 0) & (alpha < 1)
    nearby = (cv2.resize(field, (SIDE, SIDE))[soft] for field in local_colours(photo, alpha))
    return own_colours(photo[soft].astype(np.float32), alpha[soft], *nearby).astype(int), soft


@pytest.mark.parametrize("screen", [(15, 185, 55), (10, 70, 200)])
def test_fur_loses_a_screens_hue_though_its_alpha_is_too_high(screen):
    body, fur = (ACROSS < 80).astype(np.float32), (ACROSS >= 80) & (ACROSS < 100)
    colours, _ = recovered(TAN, body + np.float32(0.6) * fur, body + np.float32(0.8) * fur, screen)
    cast = colours.mean(axis=0) - TAN
    assert np.abs(cast - cast.mean()).max() < 15


def test_a_part_of_the_backdrops_own_hue_keeps_it():
    colours = np.where(ACROSS[..., None] < 90, (30, 40, 200), (250, 150, 20))
    alpha = np.clip((103 - ACROSS) / 4, 0, 1)
    found, soft = recovered(colours, alpha, alpha, (190, 130, 10))
    assert np.abs(found - colours[soft]).max() < 12
