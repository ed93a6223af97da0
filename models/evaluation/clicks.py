"""A simulated user, who clicks on a cutout's worst mistake."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from lift.results import Cutout
from lift.runtime.prompt import depth_in


class Click(NamedTuple):
    adds: bool
    at: tuple[int, int]

    def on(self, cutout: Cutout) -> Cutout:
        return (cutout.add if self.adds else cutout.remove)(self.at)


def next_click(
    alpha: np.ndarray, truth: np.ndarray, known: np.ndarray | bool = True, rng: np.random.Generator | None = None
) -> Click | None:
    """On the pixel deepest in a mistake; or with `rng`, as a hand would, on any that is half as deep."""
    solid = alpha > 0.5
    missing, extra = depth_in(truth & ~solid & known), depth_in(solid & ~truth & known)
    adds = bool(missing.max() > extra.max())
    if not (depth := missing if adds else extra).any():
        return None
    y, x = rng.choice(np.argwhere(depth >= depth.max() / 2)) if rng else np.argwhere(depth == depth.max())[0]
    return Click(adds, (int(x), int(y)))
