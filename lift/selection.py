"""From the points and box that a user gives, to one mask."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from lift.errors import LiftError
from lift.instances import pieces_of, pieces_under, widened
from lift.photo import Box
from lift.pipeline import Choice
from lift.prompt import Point, Prompt, cell_at

# A touch whose best mask is predicted to be this poor has landed on the backdrop.
LEAST_SCORE = 0.25
BOX_SLACK = 0.01


def make_prompt(frame: Box, at: Iterable[Point], not_at: Iterable[Point], box: Sequence[float] | None) -> Prompt:
    """Check pixel positions against the photo's `frame`, and restate them as shares of it."""
    size = f"{frame.width}x{frame.height}"

    def share(x: float, y: float) -> Point:
        return x / frame.width, y / frame.height

    def point(x: float, y: float) -> Point:
        if not (0 <= x < frame.width and 0 <= y < frame.height):
            raise LiftError(f"the point {x:g},{y:g} is outside the {size} photo")
        return share(x + 0.5, y + 0.5)

    prompt = Prompt(tuple(point(*each) for each in at), tuple(point(*each) for each in not_at))
    if box is None:
        if not prompt.include:
            raise LiftError("a selection needs a point to include, or a box")
        return prompt
    if len(box) != 4 or not (box[0] < box[2] and box[1] < box[3]):
        raise LiftError(f"a box is left, top, right, bottom, with some width and height, not {tuple(box)}")
    if min(box) < 0 or box[2] > frame.width or box[3] > frame.height:
        raise LiftError(f"the box {','.join(f'{side:g}' for side in box)} is not inside the {size} photo")
    return prompt._replace(box=(*share(*box[:2]), *share(*box[2:])))


def covers(mask: np.ndarray, point: Point) -> bool:
    return bool(widened(mask > 127, 7)[cell_at(point, len(mask))])


def confined(mask: np.ndarray, prompt: Prompt) -> np.ndarray:
    """Only what is inside the box or, with no box, what is joined to a point or nearly so."""
    side, allowed = len(mask), np.zeros(mask.shape, bool)
    if prompt.box:
        left, top, right, bottom = np.clip(
            np.rint(side * (prompt.box + BOX_SLACK * np.array([-1, -1, 1, 1]))), 0, side
        ).astype(int)
        allowed[top:bottom, left:right] = True
        return np.asarray(mask * allowed)
    for point in prompt.include:
        allowed[cell_at(point, side)] = True
    pieces = pieces_of(widened(mask > 127, 15))
    return np.asarray(mask * pieces_under(pieces, allowed)[pieces])


def select_mask(choose: Callable[[Prompt], Choice], prompt: Prompt) -> Choice | None:
    """The network reads a prompt as one thing. Points that it leaves out mean further things, which are added."""
    parts = [choose(prompt)]
    if len(prompt.include) > 1 or (prompt.box and prompt.include):
        for point in prompt.include:
            if not any(covers(part.mask, point) for part in parts):
                parts.append(choose(Prompt((point,), prompt.exclude)))
    parts = [part for part in parts if part.score >= LEAST_SCORE or prompt.box]
    if not parts:
        return None
    mask = confined(np.max([part.mask for part in parts], axis=0), prompt)
    return Choice(mask, min(part.score for part in parts)) if mask.max() > 127 else None
