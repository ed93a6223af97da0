"""Read a video or an animated picture, a frame at a time."""

from __future__ import annotations

import itertools
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from PIL import ImageSequence

from lift.errors import LiftError, TooLargeError
from lift.imaging import colour
from lift.imaging.geometry import Box
from lift.imaging.orientation import Turned
from lift.imaging.photo import Photo
from lift.io.read import DAMAGE, check_size, explained, from_image, open_image
from lift.io.videos import ClipSource, clean_aperture, is_cut_avi, is_cut_matroska, open_source, video_format
from lift.video.timeline import Timeline

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.filter import Graph
    from av.video import VideoFrame, VideoStream

MAX_SECONDS = 2 * 3600
MAX_FRAME_PIXELS = 36_000_000  # 8K
MAX_TS_GUESS = 12 * 3600  # its clock wraps in 26 hours, so a step back looks like a leap of over half that
CUT_CHECKS = {"matroska": is_cut_matroska, "avi": is_cut_avi}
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
UNSPECIFIED = 2  # ITU-T H.273
# In seconds: headers round the length, and some leave out the last frame's.
LENGTH_TOLERANCE = 0.5
# Browsers play delays this short as 100 ms, so that is how their makers saw them.
MIN_DELAY_MS, USUAL_DELAY_MS = 10, 100


class TimedPhoto(NamedTuple):
    """In seconds. `progress` is the share of the clip read so far."""

    photo: Photo
    start: float
    duration: float
    progress: float


class Decoded(NamedTuple):
    """A TimedPhoto whose pixels are still FFmpeg's."""

    frame: VideoFrame
    start: float
    duration: float
    progress: float


def check_ffmpeg() -> None:
    if find_spec("av") is None:
        raise LiftError("clips need lift's video extra: in the checkout, run pip install '.[video]'")


def check_length(seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds + LENGTH_TOLERANCE:
        raise TooLargeError(f"the clip is over the limit of {max_seconds / 60:g} minutes; cut it into parts")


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
    check_ffmpeg()
    import av  # slow to import, and photos never need it

    # Before version 19, PyAV fails on tags that are not UTF-8 unless it is told otherwise.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}
    try:
        with open_source(source) as file, av.open(file, "r", format=video_format(source), **lenient) as container:
            yield container
    except av.FFmpegError as error:
        raise LiftError(f"truncated or damaged video ({error.strerror})") from error


def decoder_for(stream: VideoStream) -> Any:
    import av

    if stream.codec_context is None:
        raise LiftError("the video's codec is not one that FFmpeg can decode")
    if "alpha_mode" not in map(str.lower, stream.metadata):
        return stream
    # FFmpeg's own VP8 and VP9 decoders skip the alpha.
    return av.CodecContext.create("libvpx-vp9" if stream.codec_context.name == "vp9" else "libvpx", "r")


def upright_photo(frame: VideoFrame, stretch: float, aperture: tuple[Box, Box] | None) -> Photo:
    """`stretch` is a stored pixel's width over its height."""
    width = round(frame.width * stretch)
    matrix = frame.side_data.get("DISPLAYMATRIX")
    signs = np.sign(np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]).tolist() if matrix else ()
    has_alpha = any(component.is_alpha for component in frame.format.components)
    # As players do. FFmpeg takes all untagged video for BT.601.
    is_hd = max(frame.width, frame.height) >= 1280 or min(frame.width, frame.height) > 576
    assumed = "ITU709" if frame.colorspace == UNSPECIFIED and is_hd else None
    stored = frame.to_ndarray(format="rgba" if has_alpha else "rgb24", width=width, src_colorspace=assumed)
    if aperture and aperture[0] == (0, 0, frame.width, frame.height):  # else the decoder has cropped it
        left, top, right, bottom = aperture[1]
        stored = stored[top:bottom, round(left * stretch) : round(right * stretch)]
    turned = Turned(stored, ORIENTATIONS.get(tuple(signs), 1)).upright()
    rgb = colour.from_code_points(np.ascontiguousarray(turned[..., :3]), frame.color_primaries, frame.color_trc)
    return Photo(rgb, np.ascontiguousarray(turned[..., 3]) if has_alpha else None)


def filtered(graph: Graph, frame: Any) -> Iterator[Any]:
    """Whatever a filter has ready once it is given `frame`. None flushes it."""
    graph.push(frame)
    with suppress(BlockingIOError, EOFError):
        while True:
            yield graph.pull()


def deinterlaced(frames: Iterator[Decoded], stream: VideoStream) -> Iterator[Decoded]:
    """A camcorder's two fields, woven together, would comb every moving edge."""
    import av

    for first in frames:
        if not first.frame.interlaced_frame:
            yield first
            continue
        graph, waiting = av.filter.Graph(), deque[Decoded]()
        source = graph.add_buffer(
            None, first.frame.width, first.frame.height, first.frame.format, None, stream.time_base
        )
        graph.link_nodes(source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink"))
        graph.configure()
        for each in itertools.chain([first], frames, [None]):
            waiting.extend([each] if each else [])
            for frame in filtered(graph, each.frame if each else None):
                yield waiting.popleft()._replace(frame=frame)


def decoded_frames(container: InputContainer, kind: str, max_seconds: float) -> Iterator[Decoded]:
    stream = container.streams.video[0]
    decoder = decoder_for(stream)
    check_size(stream.codec_context.width, stream.codec_context.height, MAX_FRAME_PIXELS)
    tick, usual = stream.time_base or 0, 1 / (stream.average_rate or 30)
    first = float((stream.start_time or 0) * tick)
    # Matroska gives only the whole file's length, which may be that of any track.
    last = first + float(stream.duration * tick) if stream.duration else (container.duration or 0) / 1e6
    # A transport stream's length is a guess, which a jump in its clock makes wild. A live recording gives none.
    has_length = last > first and kind != "mpegts"
    check_length(last - first if last - first < MAX_TS_GUESS or has_length else 0, max_seconds)
    timeline, others_end, share, delay = Timeline(kind, first), 0.0, 0.0, None
    has_begun = kind != "mpegts"  # a broadcast is recorded from any moment, and means nothing before a key frame
    for packet in container.demux(stream) if stream.duration else container.demux():
        if packet.stream is not stream:
            others_end = max(others_end, float(((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0)))
            continue
        has_begun |= packet.is_keyframe
        for frame in decoder.decode(packet) if has_begun else ():
            time, duration = frame.time, float(frame.duration * tick or usual)
            if kind == "avi":  # it has only the times of decoding, which B-frames delay
                delay = float((frame.dts or 0) * tick) - first if delay is None else delay
                time = None if frame.dts is None else float(frame.dts * tick) - delay
            start = timeline(time, duration)
            done = (timeline.end - first) / (last - first) if has_length else (packet.pos or 0) / (container.size or 1)
            share = max(share, min(done, 1))
            yield Decoded(frame, start, duration, share)
    if timeline.end == first or (has_length and max(timeline.end, others_end) < last - LENGTH_TOLERANCE):
        raise LiftError(f"truncated video: it stops after {timeline.end - first:.1f} of {last - first:.1f} seconds")


def video_frames(source: ClipSource, kind: str, max_seconds: float) -> Iterator[TimedPhoto]:
    if kind in CUT_CHECKS and CUT_CHECKS[kind](source):
        raise LiftError("truncated video: the file is shorter than its header says")
    aperture = clean_aperture(source) if kind == "mov" else None
    with open_video(source) as container:
        if not container.streams.video:
            raise LiftError("the file holds no video")
        stream = container.streams.video[0]
        for frame, start, duration, share in deinterlaced(decoded_frames(container, kind, max_seconds), stream):
            check_size(frame.width, frame.height, MAX_FRAME_PIXELS)
            photo = upright_photo(frame, float(stream.sample_aspect_ratio or 1), aperture)
            yield TimedPhoto(photo, start, duration, share)


def animation_frames(source: ClipSource) -> Iterator[TimedPhoto]:
    with open_source(source) as file:
        image, start = open_image(file), 0.0
        check_size(*image.size, MAX_FRAME_PIXELS)
        count = getattr(image, "n_frames", 1)
        # An APNG may start with a picture for viewers that cannot play it.
        posters = int(image.info.get("default_image", False))
        for index, frame in itertools.islice(enumerate(ImageSequence.Iterator(image), 1), posters, None):
            photo, delay = from_image(frame), frame.info.get("duration", 0)
            duration = (delay if delay > MIN_DELAY_MS else USUAL_DELAY_MS) / 1000
            in_srgb = Photo(colour.convert(photo.pixels, photo.profile, None), photo.alpha)
            yield TimedPhoto(in_srgb, start, duration, index / count)
            start += duration


def frame_count(source: ClipSource) -> int:
    """Roughly, from the header. 0 if that cannot be read."""
    try:
        if not video_format(source):
            with open_source(source) as file:
                return getattr(open_image(file), "n_frames", 1)
        with open_video(source) as container:
            return round((container.duration or 0) / 1e6 * (container.streams.video[0].average_rate or 30))
    except (LiftError, *DAMAGE):
        return 0


def read_clip(source: ClipSource, max_seconds: float = MAX_SECONDS) -> Iterator[TimedPhoto]:
    """Upright frames, in sRGB."""
    with explained(source if isinstance(source, Path) else "clip data"):
        kind, origin = video_format(source), None
        for frame in video_frames(source, kind, max_seconds) if kind else animation_frames(source):
            origin = frame.start if origin is None else origin
            check_length(frame.start - origin, max_seconds)  # not every header says
            yield frame
