"""Carry mattes from one frame to the next by optical flow."""

from __future__ import annotations

from typing import Any, NamedTuple

import cv2
import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.matte import Coarse
from lift.imaging.photo import Photo
from lift.matting.pipeline import SQUARE

FLOW_SIZE = 256, 256
MISMATCH = 7.0  # the difference in grey levels over which trust in the flow fades
TRUSTS = np.exp(-np.square(np.arange(256, dtype=np.float32) / MISMATCH).clip(max=20))
CARRIED_WEIGHT = 0.35  # of the last matte in the new one, where the flow is fully trusted


def moved(picture: np.ndarray, flow: np.ndarray) -> np.ndarray:
    no_second_map: Any = None  # some versions of OpenCV's stubs refuse None
    return cv2.remap(
        picture, flow, no_second_map, cv2.INTER_LINEAR | cv2.WARP_RELATIVE_MAP, borderMode=cv2.BORDER_REPLICATE
    )


class Motion(NamedTuple):
    """Over `window` at the network's size: where each pixel came from, and from 0 to 1 how far that can be trusted."""

    window: Box
    flow: np.ndarray
    trust: np.ndarray

    def carry(self, last: Coarse) -> np.ndarray:
        return moved(last.view(self.window, SQUARE), self.flow)

    def blend(self, carried: np.ndarray, fresh: np.ndarray) -> np.ndarray:
        weight = CARRIED_WEIGHT * self.trust
        return cv2.blendLinear(carried, fresh, weight, 1 - weight)


class Flow:
    def __init__(self) -> None:
        self._estimator = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._estimator.setFinestScale(1)

    def between(self, last: Photo, photo: Photo, window: Box) -> Motion:
        now, before = (cv2.cvtColor(each.view(window, FLOW_SIZE), cv2.COLOR_RGB2GRAY) for each in (photo, last))
        flow = self._estimator.calc(now, before, None)  # type: ignore[call-overload]
        trust = cv2.LUT(cv2.blur(cv2.absdiff(now, moved(before, flow)), (3, 3)), TRUSTS)
        return Motion(window, cv2.resize(flow * (SQUARE[0] / FLOW_SIZE[0]), SQUARE), cv2.resize(trust, SQUARE))
