"""Which region a click means, given the mask so far.

No one network or rule is right often enough. So crops at two scales each propose regions, and the one that looks
most like a mistake with the click in its middle is taken.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.masks import widened
from lift.imaging.matte import Coarse
from lift.imaging.odds import colour_odds
from lift.matting.pipeline import SQUARE
from lift.runtime.prompt import Point, depth_in
from lift.selection.proposals import SIDE, Crop, Proposal
from lift.selection.scene import Region, Scene

FIRST_ZOOM = 0.55  # of the photo's longer side
# A region under 1/8 of its crop is looked at again, in a crop 3 times its size.
MIN_EXTENT, CONTEXT = 1 / 8, 3
MIN_CROP, MAX_ZOOMS = 128, 3
OUTLINE_WIDTH, CLEAR_ODDS = 9, 3
# Regions of all sizes are compared at points on rings around the click, whose radii are shares of the wider crop.
RADII = np.geomspace(0.004, 1.1, 48)[:, None]
ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False) + 2.4 * np.arange(48)[:, None]


class Evidence(NamedTuple):
    """What speaks for a proposal."""

    centred: float  # the click's depth in it, as a share of its greatest depth
    agreement: float  # its mean IoU with all the proposals
    cut_off: float  # the share of its outline that is only the crop's rim
    touch_score: float
    colour: float  # how much its colours belong to the side that it would join
    matte: float  # the share of it that the network itself puts on that side
    share: float  # of all that the click could change


# Fitted to the IoU gained by simulated clicks on the held-out training photos, by benchmarks.click_weights.
WEIGHTS = Evidence(11.0, 24.5, -18.3, 3.4, 2.4, 1.7, -10.9)


def overlaps(proposals: Sequence[Proposal], pixel: Point) -> np.ndarray:
    """N×N IoUs."""
    reach = RADII * max(max(each.crop.window.width, each.crop.window.height) for each in proposals)
    x, y = pixel[0] + 0.5 + reach * np.cos(ANGLES), pixel[1] + 0.5 + reach * np.sin(ANGLES)

    def sampled(proposal: Proposal) -> np.ndarray:
        window = proposal.crop.window
        cells = (y - window.top) / window.height, (x - window.left) / window.width
        rows, columns = (np.clip(SIDE * each + 1, 0, SIDE + 1).astype(int) for each in cells)
        return (np.pad(proposal.mask, 1)[rows, columns] * RADII).ravel()

    samples = np.array([sampled(each) for each in proposals])
    shared = np.einsum("an,bn->ab", samples, samples)
    return shared / (shared.diagonal() + shared.diagonal()[:, None] - shared + 1e-12)


def evidence_for(proposals: Sequence[Proposal], pixel: Point) -> np.ndarray:
    """A row of Evidence for each proposal."""
    rows = []
    for (crop, mask, score), agreement in zip(proposals, overlaps(proposals, pixel).mean(axis=1), strict=True):
        depth, cut_off = depth_in(mask), int(np.count_nonzero(mask & crop.rim))
        outline = int(np.count_nonzero(widened(mask, 3) & ~mask)) + cut_off
        colour, matte = crop.odds[mask].clip(-3, 3).mean(), crop.agrees[mask].mean()
        centred, share = depth[crop.cell] / depth.max(), np.count_nonzero(mask) / np.count_nonzero(crop.piece)
        rows.append(Evidence(centred, agreement, cut_off / max(outline, 1), score, colour, matte, share))
    return np.array(rows)


def extent(crop: Crop, mask: np.ndarray) -> float:
    """The longer side of a mask's box, in the photo's pixels."""
    _, _, width, height = cv2.boundingRect(mask.view(np.uint8))
    return max(width * crop.window.width, height * crop.window.height) / SIDE


def window_around(pixel: Point, side: float, frame: Box) -> Box:
    """A square, moved and cut to fit the photo."""
    width, height = (min(round(max(side, MIN_CROP)), most) for most in (frame.width, frame.height))
    left = min(max(int(pixel[0]) - width // 2, 0), frame.width - width)
    top = min(max(int(pixel[1]) - height // 2, 0), frame.height - height)
    return Box(left, top, left + width, top + height)


def ranked_proposals(scene: Scene, pixel: Point, adds: bool) -> tuple[list[Proposal], np.ndarray]:
    """The proposals of the last two crops, zooming until the best one is seen large enough; and their evidence."""
    photo, wider = scene.photo, Crop(scene, scene.look(), pixel, adds)
    side = min(FIRST_ZOOM * max(photo.width, photo.height), CONTEXT * extent(wider, wider.piece))
    for _ in range(MAX_ZOOMS):
        closer = Crop(scene, scene.pipeline.look(photo, window_around(pixel, side, photo.frame)), pixel, adds)
        if not (proposals := wider.proposals + closer.proposals):
            return [], np.zeros((0, len(WEIGHTS)))
        evidence = evidence_for(proposals, pixel)
        size = extent(*proposals[(evidence @ WEIGHTS).argmax()][:2])
        if size >= MIN_EXTENT * side or side <= 2 * MIN_CROP:
            break
        wider, side = closer, CONTEXT * size
    return proposals, evidence


def outlined(mask: np.ndarray, image: np.ndarray) -> np.ndarray:
    """A proposal as uint8 at the size of the `image`, with its outline moved to where colours clearly put it."""
    rough = cv2.resize(mask * np.uint8(255), SQUARE, interpolation=cv2.INTER_CUBIC) > 127
    core, reach = ~widened(~rough, OUTLINE_WIDTH), widened(rough, OUTLINE_WIDTH)
    odds = colour_odds(image, core & widened(~core, OUTLINE_WIDTH), widened(reach, OUTLINE_WIDTH) & ~reach)
    is_clear = reach & ~core & (np.abs(odds) > CLEAR_ODDS) & core.any()
    return cv2.GaussianBlur(np.where(is_clear, odds > 0, rough) * np.uint8(255), (3, 3), 0)


def clicked_region(scene: Scene, pixel: Point, adds: bool) -> Region | None:
    """The mistake under a click."""
    proposals, evidence = ranked_proposals(scene, pixel, adds)
    if not proposals:
        return None
    merit = evidence @ WEIGHTS
    crop, mask, _ = proposals[merit.argmax()]
    # Its expected IoU, if each proposal is the right one with a chance that grows with its merit.
    chances = np.exp(merit - merit.max())
    score = float(overlaps(proposals, pixel)[merit.argmax()] @ chances / chances.sum())
    return Region(Coarse(outlined(mask, scene.photo.view(crop.window, SQUARE)), crop.window), score)
