"""Read a video or an animated picture, a frame at a time."""

from __future__ import annotations

import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple

import numpy as np
from PIL import ImageSequence

from lift import colour
from lift.errors import LiftError
from lift.orientation import Turned
from lift.photo import Photo
from lift.reading import DAMAGE, check_size, explained, from_image, open_image

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video import VideoFrame, VideoStream

ClipSource = Path | bytes
STILL_BRANDS = (b"hei", b"hev", b"avi", b"mif", b"msf", b"crx")
# The signs of a video's display matrix, to the EXIF orientation that does the same.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# Browsers play delays this short as 100 ms, so that is how their makers saw them.
SHORTEST_DELAY_MS, USUAL_DELAY_MS = 10, 100


class TimedPhoto(NamedTuple):
    """In seconds. `progress` is the share of the clip read so far."""

    photo: Photo
    start: float
    duration: float
    progress: float


def open_source(source: ClipSource) -> BinaryIO:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def video_format(source: ClipSource) -> str | None:
    """FFmpeg's name for the container. Left to guess, it would also follow playlists to other files and URLs."""
    with open_source(source) as file:
        header = file.read(12)
    if header[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free") and header[8:11] not in STILL_BRANDS:
        return "mov"
    return "matroska" if header.startswith(b"\x1a\x45\xdf\xa3") else None


def is_clip(source: ClipSource) -> bool:
    """By content. Unreadable files are left for the photo loader to explain."""
    try:
        if isinstance(source, Path) and not source.is_file():
            return False
        if video_format(source):
            return True
        with open_source(source) as file:
            image = open_image(file)
            return image.format in ("GIF", "WEBP", "PNG", "AVIF") and getattr(image, "is_animated", False)
    except (LiftError, *DAMAGE):
        return False


@contextmanager
def open_video(source: ClipSource) -> Iterator[InputContainer]:
    import av  # slow to import, and photos never need it

    try:
        with (
            open_source(source) as file,
            av.open(file, "r", format=video_format(source), metadata_errors="ignore") as container,
        ):
            yield container
    except av.FFmpegError as error:
        raise LiftError(f"truncated or damaged video ({error.strerror})") from error


def decoded(container: InputContainer, stream: VideoStream) -> Iterator[VideoFrame]:
    import av

    if "alpha_mode" not in map(str.lower, stream.metadata):
        return container.decode(stream)
    # FFmpeg's own VP8 and VP9 decoders skip the alpha.
    decoder: Any = av.CodecContext.create("libvpx-vp9" if stream.codec_context.name == "vp9" else "libvpx", "r")
    return (frame for packet in container.demux(stream) for frame in decoder.decode(packet))


def upright_photo(frame: VideoFrame, width: int) -> Photo:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    signs = np.sign(np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]).tolist() if matrix else ()
    has_alpha = any(component.is_alpha for component in frame.format.components)
    stored = frame.to_ndarray(format="rgba" if has_alpha else "rgb24", width=width)
    turned = Turned(stored, ORIENTATIONS.get(tuple(signs), 1)).upright()
    rgb = colour.from_code_points(np.ascontiguousarray(turned[..., :3]), frame.color_primaries, frame.color_trc)
    return Photo(rgb, np.ascontiguousarray(turned[..., 3]) if has_alpha else None)


def video_frames(container: InputContainer) -> Iterator[TimedPhoto]:
    if not container.streams.video:
        raise LiftError("the file holds no video")
    stream = container.streams.video[0]
    check_size(stream.width, stream.height)
    tick, usual = stream.time_base or 0, 1 / (stream.average_rate or 30)
    length = float(stream.duration * tick) if stream.duration else (container.duration or 0) / 1e6
    end = 0.0
    for frame in decoded(container, stream):
        photo = upright_photo(frame, round(frame.width * (stream.sample_aspect_ratio or 1)))
        start, duration = end if frame.time is None else frame.time, float(frame.duration * tick or usual)
        end = start + duration
        yield TimedPhoto(photo, start, duration, min(end / length, 1) if length else 0)
    # A whole file's length may be its sound's.
    if not end or ((stream.duration or not container.streams.audio) and end < length - 0.5):
        raise LiftError(f"truncated video: it stops after {end:.1f} of {length:.1f} seconds")


def animation_frames(file: BinaryIO) -> Iterator[TimedPhoto]:
    image, start = open_image(file), 0.0
    count = getattr(image, "n_frames", 1)
    for index, frame in enumerate(ImageSequence.Iterator(image), 1):
        photo, delay = from_image(frame), frame.info.get("duration", 0)
        duration = (delay if delay > SHORTEST_DELAY_MS else USUAL_DELAY_MS) / 1000
        yield TimedPhoto(photo, start, duration, index / count)
        start += duration


def read_clip(source: ClipSource) -> Iterator[TimedPhoto]:
    """Upright frames, in sRGB."""
    with explained(source if isinstance(source, Path) else "clip data"):
        if video_format(source):
            with open_video(source) as container:
                yield from video_frames(container)
        else:
            with open_source(source) as file:
                for frame in animation_frames(file):
                    photo = frame.photo
                    yield frame._replace(photo=Photo(colour.convert(photo.pixels, photo.profile, None), photo.alpha))
