"""Which region a box or a stroke means, given the mask so far."""

from __future__ import annotations

import math

import cv2
import numpy as np

from lift.imaging.geometry import Box, fitted
from lift.imaging.masks import pieces_of, pieces_under, widened
from lift.imaging.matte import Coarse
from lift.imaging.odds import colour_odds
from lift.matting.pipeline import SQUARE, with_context
from lift.selection.edits import Edit
from lift.selection.instances import snap
from lift.selection.pick import prompt_for
from lift.selection.scene import Region, Scene

BOX_CONTEXT = 0.3
# A box whose thing is less than this share of it was drawn over a patch, not around a thing.
MIN_THING_SHARE = 0.05
STROKE_SIDE = 768
# A brush passes over colours that are this much more usual around it than along its middle.
FOREIGN_ODDS = -2.0


def boxed_region(scene: Scene, edit: Edit) -> Region:
    """The thing that the box is drawn around. If that is in already, its holes; if there is none, the whole box."""
    box = edit.bounds(scene.photo.frame)
    window = with_context(box, scene.photo, BOX_CONTEXT)
    prompt, inside = prompt_for(edit, window), np.zeros(SQUARE, bool)
    inside[Box(*(round(share * SQUARE[0]) for share in prompt.box or ())).slices] = True
    look = scene.pipeline.look(scene.photo, window)
    mask, score = scene.pipeline.choose(look, prompt)
    changeable = scene.changeable(edit.adds, window, SQUARE)
    is_open = changeable > 127
    pieces = pieces_of(is_open)
    enclosed = is_open & ~pieces_under(pieces, ~inside)[pieces]
    thing = snap(look.coarse.matte if edit.adds else changeable, mask) * inside
    if not edit.adds and np.array_equal(enclosed, is_open & inside):  # the box cuts through nothing
        thing = inside * np.uint8(255)
    elif np.count_nonzero((thing > 127) & is_open) < MIN_THING_SHARE * np.count_nonzero(is_open & inside):
        is_done = edit.adds and np.count_nonzero(thing > 127) >= MIN_THING_SHARE * np.count_nonzero(inside)
        thing = np.maximum(thing, (enclosed if is_done else inside) * np.uint8(255))
    return Region(Coarse(thing, window), score)


def brushed(edit: Edit, window: Box, size: tuple[int, int], radius: float) -> np.ndarray:
    """A boolean mask over `window` at `size`, of the pixels within `radius` (in the photo's pixels) of the path.

    Each leg covers one run of each row, so a long stroke costs its rows and not its area.
    """
    scale = np.divide(size, (window.width, window.height))
    path = (np.array(edit.points) + 0.5 - window[:2]) * scale - 0.5
    reach = max(radius * scale.max(), 0.71) + 1e-6  # at least the nearest pixel
    steps = np.zeros((size[1], size[0] + 1), np.int32)  # +1 where a run starts, -1 past its end
    for start, end in zip(path, [*path[1:], path[-1]], strict=True):
        top, bottom = min(start[1], end[1]) - reach, max(start[1], end[1]) + reach
        rows = np.arange(max(math.ceil(top), 0), min(math.floor(bottom) + 1, size[1]))
        (across, down), ends = end - start, []
        with np.errstate(invalid="ignore", divide="ignore"):  # NaN where a row misses a round end or a side
            for side in (-1, 1):
                ends += [x + side * np.sqrt(reach**2 - (rows - y) ** 2) for x, y in (start, end)]
                x, y = start + side * reach * np.array([-down, across]) / np.hypot(across, down)
                along = (rows - y) / down
                ends.append(np.where((along >= 0) & (along <= 1), x + along * across, np.nan))
        first, past = np.ceil(np.fmin.reduce(ends)), np.floor(np.fmax.reduce(ends)) + 1
        for columns, step in ((first, 1), (past, -1)):
            steps[rows, np.nan_to_num(columns).clip(0, size[0]).astype(int)] += step
    return np.cumsum(steps, axis=1, out=steps)[:, :-1] > 0


def stroked_region(scene: Scene, edit: Edit) -> Region:
    """What the brush covers, up to the edges of what its middle runs over."""
    window = edit.bounds(scene.photo.frame).grown(round(edit.radius) + 8).within(scene.photo.frame)
    size = fitted(window.width, window.height, STROKE_SIDE)
    middle, brush = (brushed(edit, window, size, share * edit.radius) for share in (0.25, 1))
    odds = colour_odds(scene.photo.view(window, size), middle, widened(brush, 15) & ~middle)
    alike = cv2.medianBlur((odds > FOREIGN_ODDS).view(np.uint8), 5).view(bool)
    pieces = pieces_of(brush & alike)
    return Region(Coarse(cv2.blur(pieces_under(pieces, middle)[pieces] * np.uint8(255), (3, 3)), window), 1.0)
