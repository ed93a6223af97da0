"""Which region a click means, given the mask so far. The network sees the whole photo, then a small region up close."""

from __future__ import annotations

import cv2
import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.masks import piece_at, steepened, widened
from lift.imaging.matte import Coarse
from lift.imaging.odds import colour_odds
from lift.matting.pipeline import SQUARE, Look
from lift.runtime.contract import SIZE
from lift.runtime.cues import Cue, clicked_change, expected_iou, open_to
from lift.runtime.prompt import Point, Prompt, cell_at
from lift.selection.scene import Region, Scene

# A region is looked at again in a window this many times its size, if that has so many times the detail.
# A second closer look mostly repeats the first, so it must gain more.
CONTEXT, WORTHWHILE_ZOOMS = 2.5, (1.7, 3.0)
MAX_ZOOM = 7
MIN_WINDOW = 96
# A closer look that removes more of its window has lost the small thing that it came for, and would cut a square out.
MAX_WINDOW_SHARE = 0.8
FIRMNESS = 12
FOREIGN_ODDS = -5.0  # a colour that under 1 in 150 of a region's pixels come near


def share_of(window: Box, pixel: Point) -> Point:
    return (pixel[0] + 0.5 - window.left) / window.width, (pixel[1] + 0.5 - window.top) / window.height


def only_at(cell: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(SQUARE, bool)
    mask[cell] = True
    return mask


def region_in(scene: Scene, look: Look, pixel: Point, adds: bool) -> Region:
    window = look.coarse.window
    point = share_of(window, pixel)
    mask = scene.alpha.view(window, SQUARE)
    thing = scene.pipeline.choose(look, Prompt((point,))).mask if adds else None
    alpha = scene.pipeline.correct(scene.photo, look, mask, Cue("add" if adds else "remove", point, thing=thing))
    chance = clicked_change(alpha, mask, adds, point)
    rest = open_to(mask, adds, cell_at(point, len(mask))) & (chance < 0.5)
    # The network's maps are small, so it spills over sharp edges onto colours that belong to what stays.
    odds = np.exp(cv2.blur(colour_odds(scene.photo.preview(len(mask), window), chance > 0.5, rest), (5, 5)).clip(max=0))
    chance = chance * odds / (chance * odds + 1 - chance)
    # A chance is not a transparency: left soft, it would give the region a grey rim.
    return Region(Coarse(steepened(chance, FIRMNESS, solid=1), window), expected_iou(chance))


def window_around(box: Box, side: float, frame: Box) -> Box:
    """A square, moved and cut to fit the photo."""
    width, height = (min(round(side), most) for most in (frame.width, frame.height))
    left = min(max((box.left + box.right - width) // 2, 0), frame.width - width)
    top = min(max((box.top + box.bottom - height) // 2, 0), frame.height - height)
    return Box(left, top, left + width, top + height)


def overlooked_hole(scene: Scene, region: Region, spot: Box) -> Region | None:
    """A hole a few cells wide is lost on the whole photo, and the click is then taken for one on the thing around it.

    What gives it away is that the clicked colour is foreign to that thing.
    """
    photo, cell = scene.photo, cell_at(share_of(scene.photo.frame, spot[:2]), SIZE)
    if colour_odds(photo.preview(SIZE), region.coarse.matte > 127, only_at(cell))[cell] > FOREIGN_ODDS:
        return None
    return hole_by_colour(scene, region, spot)


def hole_by_colour(scene: Scene, region: Region, spot: Box) -> Region | None:
    """The small, enclosed patch of the clicked colour, if there is one."""
    photo = scene.photo
    window = window_around(spot, max(max(photo.width, photo.height) / MAX_ZOOM, MIN_WINDOW), photo.frame)
    image, cell = photo.preview(SIZE, window), cell_at(share_of(window, spot[:2]), SIZE)
    clicked, rim = widened(only_at(cell), 5), scene.rim(window, SQUARE)
    is_open = scene.changeable(False, window, SQUARE) > 127
    hole = piece_at((colour_odds(image, clicked, is_open) > 0) & is_open, cell)
    return Region(Coarse(hole * np.uint8(255), window), region.score) if hole.any() and not hole[rim].any() else None


def clicked_region(scene: Scene, pixel: tuple[int, int], adds: bool) -> Region | None:
    """The mistake under a click."""
    photo, spot = scene.photo, Box(*pixel, pixel[0] + 1, pixel[1] + 1)
    region, side = region_in(scene, scene.look(), pixel, adds), float(max(photo.width, photo.height))
    for worthwhile in WORTHWHILE_ZOOMS:
        box = spot.joined(region.coarse.subject_box() or spot)
        closer_side = max(CONTEXT * max(box.width, box.height), side / MAX_ZOOM, MIN_WINDOW)
        if worthwhile * closer_side > side:
            if not adds and region.coarse.window == photo.frame:
                region = overlooked_hole(scene, region, spot) or region
            break
        side, look = closer_side, scene.pipeline.look(photo, window_around(box, closer_side, photo.frame))
        closer = region_in(scene, look, pixel, adds)
        if not adds and np.mean(closer.coarse.matte > 127) > MAX_WINDOW_SHARE:
            region = hole_by_colour(scene, region, spot) or region
            break
        if closer.coarse.matte.any() or not region.coarse.matte.any():
            region = closer
    return region if region.coarse.matte.any() else None
