"""What one run of the command was asked to do."""

from pathlib import Path
from typing import NamedTuple

from lift.io.naming import numbered
from lift.io.videos import ClipSource, video_format
from lift.render.style import Style
from lift.selection.edits import Edit
from lift.video.read import is_clip

PHOTO_FORMAT, CLIP_FORMAT, OPAQUE_VIDEO_FORMAT = "png", "webp", "mp4"


class Request(NamedTuple):
    """At most one of `out_file` and `out_folder` is set. With neither, outputs go beside their photos."""

    inputs: list[Path]
    is_batch: bool
    out_file: Path | None
    out_folder: Path | None
    format: str | None
    overwrite: bool
    json: bool
    report: Path | None
    style: Style
    instances: bool
    only: tuple[str, ...]
    edits: list[Edit]
    box: tuple[float, ...] | None
    from_mask: Path | None
    as_is: bool
    min_confidence: float
    model: Path | None
    device: str
    threads: int | None
    detail: str

    def format_for(self, source: ClipSource) -> str:
        if self.format or not is_clip(source):
            return self.format or PHOTO_FORMAT
        return OPAQUE_VIDEO_FORMAT if self.style.is_opaque and video_format(source) else CLIP_FORMAT

    def first_file(self, target: Path) -> Path:
        return numbered(target, 1) if self.instances else target
