"""What the server does for a request, on a worker thread."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import quote

from fastapi import HTTPException, Response

from lift import parsing
from lift.errors import LiftError, NoSubjectError, TooLargeError
from lift.imaging.canvas import of_array
from lift.imaging.geometry import fitted
from lift.imaging.photo import Photo
from lift.io import write
from lift.io.memory import SpareMemory
from lift.io.naming import ending
from lift.io.read import read_photo
from lift.lifter import Lifter
from lift.matting.quality import MIN_GOOD_QUALITY
from lift.results import Cutout, Result, all_of, chosen_subject, encoded, with_settings
from lift.selection.edits import Edit, parse_edit, parse_pick, parse_place
from lift.selection.kinds import kinds_named
from lift.server.cache import History, Lifted, PhotoCache
from lift.server.limits import Limits
from lift.server.schema import CutoutOptions, GateOptions, InstanceSummary, Kept, Subjects
from lift.video.read import is_clip

EDIT_PARSERS: dict[str, Callable[[str], Edit]] = {
    "at": parse_pick,
    "not_at": partial(parse_place, "remove"),
    "edit": parse_edit,
}


def edits_in(query: Iterable[tuple[str, str]]) -> list[Edit]:
    """In the order given. Raises ValueError."""
    return [EDIT_PARSERS[name](text) for name, text in query if name in EDIT_PARSERS]


def subject_for(lifted: Lifted, result: Result, options: CutoutOptions, edits: list[Edit]) -> Cutout:
    if options.instance and (options.at or options.not_at or options.box):
        raise LiftError("instance cannot be combined with at, not_at or box")
    for edit in edits:  # before any is worked out
        edit.check(lifted.photo.frame)
    only = kinds_named(options.only) if options.only else ()
    # Up to the last pick, the edits may decide what the selection starts from.
    count = max((number for number, edit in enumerate(edits, 1) if edit.tool == "pick"), default=0)

    def start() -> Cutout:
        if not options.instance:
            box = parsing.box(options.box) if options.box else None
            return chosen_subject(result, edits[:count], box, options.with_main, only)
        instances = (all_of(result, only) if only else result).instances
        if options.instance > len(instances):
            raise NoSubjectError(f"there is no instance {options.instance}: the photo has {len(instances)}")
        return copy(instances[options.instance - 1])

    key = options.min_confidence, options.detail, options.instance, options.box, options.with_main, only
    return lifted.history.state((key, edits[:count]), start, edits[count:])


def gated(result: Result, options: GateOptions) -> Result:
    return with_settings(result, options.min_confidence, options.detail)


def summary(lifted: Lifted) -> dict[str, Any]:
    photo, result, _ = lifted
    verdict = {"found": result.found, "confidence": result.confidence, "quality": result.quality}
    return {"width": photo.width, "height": photo.height, **verdict, "doubtful": result.quality < MIN_GOOD_QUALITY}


class Service:
    def __init__(self, lifter: Lifter, limits: Limits) -> None:
        self.memory = SpareMemory()
        self.lifter, self.limits, self.cache = lifter, limits, PhotoCache(limits)

    def lift(self, upload: bytes, options: GateOptions) -> Lifted:
        try:
            photo = read_photo(upload, self.limits.photo_pixels, self.memory)
        except LiftError as error:
            raise HTTPException(413 if isinstance(error, TooLargeError) else 415, str(error)) from error
        if not options.first_frame and is_clip(upload):
            raise HTTPException(415, "this is an animation: lift it with the command, or pass first_frame=true")
        return Lifted(photo, gated(self.lifter(photo), options), History(photo, self.limits))

    def keep(self, lifted: Lifted) -> Kept:
        return Kept(id=self.cache.put(lifted), **summary(lifted))

    def kept(self, key: str) -> Lifted:
        if lifted := self.cache.get(key):
            return lifted
        raise HTTPException(404, "that photo is not kept here any more; send it again")

    def subjects(self, lifted: Lifted) -> Subjects:
        # Copies, or each instance would hold on to a full-size matte.
        instances = [
            InstanceSummary(box=copy(each).box, score=each.score, kind=each.kind) for each in lifted.result.instances
        ]
        return Subjects(**summary(lifted), box=lifted.result.box, instances=instances)

    def preview(self, photo: Photo, side: int) -> Response:
        small = of_array(photo.view(photo.frame, fitted(photo.width, photo.height, side)), photo.profile)
        return Response(b"".join(write.encode(small, "jpg", threads=1)), media_type="image/jpeg")

    def cutout(self, lifted: Lifted, options: CutoutOptions, query: Iterable[tuple[str, str]]) -> Response:
        """`query` has the request's parameters in their order, which `options` has lost."""
        result = gated(lifted.result, options)
        backdrop = self.kept(options.background_photo).photo if options.background_photo else None
        try:
            style, subject = options.style(backdrop), subject_for(lifted, result, options, edits_in(query))
        except ValueError as error:
            raise LiftError(str(error)) from error
        name = PureWindowsPath(options.name).stem + ending(options.mask, options.format)
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
            "Lift-Confidence": f"{result.confidence:.4f}",
            "Lift-Quality": f"{result.quality:.4f}",
        }
        media_type = f"image/{write.FORMATS[options.format].pillow_name.lower()}"
        content = b"".join(
            encoded(subject, options.format, style, max_pixels=self.limits.picture_pixels, longest=options.preview or 0)
        )
        return Response(content, headers=headers, media_type=media_type)
