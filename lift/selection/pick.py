"""From one touch or box, to the mask of the whole thing that it means."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from lift.imaging.geometry import Box
from lift.imaging.masks import pieces_of, pieces_under, widened
from lift.imaging.matte import Coarse
from lift.imaging.photo import Photo
from lift.matting.clean import cleaned
from lift.matting.pipeline import SQUARE, Choice, Look, Pipeline, closer_window
from lift.runtime.cues import Cue
from lift.runtime.prompt import Prompt, cell_at
from lift.selection.edits import Edit

# A touch whose best mask is predicted to be this poor has landed on the backdrop.
MIN_SCORE = 0.25
BOX_SLACK = 0.01
REACH = 12


def prompt_for(edit: Edit, window: Box) -> Prompt:
    """A click or a box, restated in shares of `window`."""
    shares = (np.array(edit.points) + 0.5 * (edit.tool != "box") - window[:2]) / (window.width, window.height)
    (left, top), (right, bottom) = shares[[0, -1]].tolist()
    return Prompt(box=(left, top, right, bottom)) if edit.tool == "box" else Prompt(((left, top),))


def confined(choice: Choice, prompt: Prompt) -> Choice:
    """Only what is inside the box or, with no box, what is joined to a point or nearly so."""
    side, allowed = len(choice.mask), np.zeros(choice.mask.shape, bool)
    if prompt.box:
        corners = side * (prompt.box + BOX_SLACK * np.array([-1, -1, 1, 1]))
        left, top, right, bottom = np.rint(corners).clip(0, side).astype(int)
        allowed[top:bottom, left:right] = True
    else:
        for point in prompt.include:
            allowed[cell_at(point, side)] = True
        pieces = pieces_of(widened(choice.mask > 127, 15))
        allowed = pieces_under(pieces, allowed)[pieces]
    return choice._replace(mask=choice.mask * allowed)


def pick(choose: Callable[[Prompt], Choice], frame: Box, edit: Edit) -> Choice | None:
    """The touch network's rough mask of the thing under a click or in a box."""
    edit.check(frame)
    prompt = prompt_for(edit, frame)
    choice = confined(choose(prompt), prompt)
    return choice if choice.mask.max() > 127 and (choice.score >= MIN_SCORE or prompt.box) else None


def corrected(pipeline: Pipeline, photo: Photo, look: Look, rough: Coarse, edit: Edit) -> Coarse:
    window = look.coarse.window
    prompt, mask = prompt_for(edit, window), rough.view(window, SQUARE)
    cue = Cue("redraw") if prompt.box else Cue("pick", prompt.include[0])
    # The touch network is the better judge of what belongs together, so only what is near its mask may be added.
    matte = cleaned(pipeline.correct(photo, look, mask, cue)) * widened(mask > 127, 2 * REACH + 1)
    matte = confined(Choice(matte, 0), prompt).mask
    return Coarse(matte if matte.max() > 127 else mask, window)


def outlined(pipeline: Pipeline, photo: Photo, look: Look, mask: np.ndarray, edit: Edit) -> Coarse:
    """A picked thing's mask with its true outline, seen up close if it is small."""
    first = corrected(pipeline, photo, look, Coarse(mask, photo.frame), edit)
    window = closer_window(photo, first)
    if window is None:
        return first
    return corrected(pipeline, photo, pipeline.look(photo, window.joined(edit.bounds(photo.frame))), first, edit)
