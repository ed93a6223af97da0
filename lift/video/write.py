"""Encode frames as an animated picture or a video, keeping their timing and the source's sound."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from typing import Any, BinaryIO, NamedTuple

import av
import cv2
import numpy as np
from av.container import OutputContainer
from PIL import Image

from lift.errors import LiftError
from lift.imaging.tags import NO_TAGS, Tags
from lift.io.stamp import NAME
from lift.io.videos import ClipSource, video_format
from lift.io.write import APNG, CLIP_FORMATS, MP4, ClipFormat
from lift.video.credits import add_xmp, video_metadata
from lift.video.finish import FINISHERS
from lift.video.read import open_video
from lift.video.sound import Sound, sound_of

MILLISECOND = Fraction(1, 1000)
BT709 = 1  # ITU-T H.273
CLEAR_INDEX = 255


class TimedPixels(NamedTuple):
    """H×W×1, 3 or 4 uint8, and seconds."""

    pixels: np.ndarray
    start: float
    duration: float


def paletted(rgba: np.ndarray) -> av.VideoFrame:
    """GIF's alpha is all or nothing."""
    is_clear = rgba[..., 3] < 128
    image = Image.fromarray(rgba[..., :3] * ~is_clear[..., None]).quantize(CLEAR_INDEX, Image.Quantize.FASTOCTREE)
    palette, colours = np.zeros((256, 4), np.uint8), np.reshape(image.getpalette() or [], (-1, 3))[:CLEAR_INDEX]
    palette[:CLEAR_INDEX, 0], palette[: len(colours), 1:] = 255, colours
    indices = np.where(is_clear, np.uint8(CLEAR_INDEX), np.asarray(image))
    planes: Any = indices, palette  # some versions of PyAV's stubs refuse a pair
    return av.VideoFrame.from_ndarray(planes, format="pal8")


def padded(pixels: np.ndarray, chosen: ClipFormat) -> np.ndarray:
    """H.264 as browsers play it has even sides. The last row or column is repeated."""
    down, across = (side % 2 for side in pixels.shape[:2])
    return np.pad(pixels, ((0, down), (0, across), (0, 0)), "edge") if chosen is MP4 and (down or across) else pixels


def video_frame(pixels: np.ndarray, chosen: ClipFormat) -> av.VideoFrame:
    conversion = {1: cv2.COLOR_GRAY2RGBA, 3: cv2.COLOR_RGB2RGBA}.get(pixels.shape[2])
    rgba = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    if chosen.pixel_format == "pal8":
        return paletted(rgba)
    if chosen.sound_codec and conversion is None:
        # Video codecs mix neighbouring colours whatever their alpha; black beside the subject would darken its rim.
        alpha = cv2.extractChannel(rgba, 3)
        sums = cv2.boxFilter(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), cv2.CV_16U, (5, 5), normalize=False)
        rim = np.flatnonzero((alpha == 0) & (sums[..., 3] > 0))
        near = sums.reshape(-1, 4)[rim].astype(np.float32)
        rgba.reshape(-1, 4)[rim, :3] = np.minimum(255 * near[:, :3] / near[:, 3:], 255)
    frame = av.VideoFrame.from_ndarray(np.asarray(rgba, np.uint8), format="rgba").reformat(
        format=chosen.pixel_format, dst_colorspace="ITU709", dst_color_range="MPEG" if chosen.sound_codec else "JPEG"
    )
    if chosen.sound_codec:
        frame.color_primaries = frame.color_trc = BT709  # ProRes takes its tags from the frame, not from the stream
    return frame


class Clock(NamedTuple):
    """The output's timing. It starts at the source's second `origin`."""

    rate: Fraction
    tick: Fraction
    origin: float

    def length(self, seconds: float) -> int:
        """In ticks. Matroska rounds times to the millisecond, so one that close to a whole frame is that frame."""
        if self.tick == MILLISECOND:
            return round(seconds / self.tick)
        whole_frames = round(seconds * self.rate) / self.rate
        return round((whole_frames if abs(whole_frames - seconds) < MILLISECOND else seconds) / self.tick)


def clock_for(first: TimedPixels, source_rate: Fraction | None, sound: Sound | None) -> Clock:
    origin = min(first.start, sound.start) if sound else first.start
    if not source_rate:
        return Clock(Fraction(max(round(1 / first.duration), 1)), MILLISECOND, origin)
    rate = source_rate.limit_denominator(1001)
    return Clock(rate, Fraction(1, math.lcm(rate.numerator, 1000)), origin)


class CheckedFile:
    """PyAV reports a failed write as "Error in PyAV callback", so the real error is kept from it, for `check`."""

    def __init__(self, file: BinaryIO, failures: list[OSError]) -> None:
        self._file, self._position, self._failures = file, 0, failures

    def _attempt(self, action: Callable[..., Any], *arguments: object) -> Any:
        try:
            self._file.seek(self._position)
            result, self._position = action(*arguments), self._file.tell()
        except OSError as error:
            return self._failures.append(error)
        return result

    def reopened(self, *_: object) -> CheckedFile:
        """MP4's muxer reads it back from a position of its own, to move the index to the front."""
        return CheckedFile(self._file, self._failures)

    def read(self, size: int) -> bytes:
        return self._attempt(self._file.read, size) or b""

    def write(self, data: bytes) -> int:
        self._attempt(self._file.write, data)
        return len(data)

    def seek(self, offset: int, whence: int = 0) -> int:
        return self._attempt(self._file.seek, offset, whence) or 0

    def tell(self) -> int:
        return self._position

    def check(self) -> None:
        if self._failures:
            raise self._failures[0]


def add_video_stream(output: OutputContainer, chosen: ClipFormat, first: TimedPixels, clock: Clock) -> Any:
    stream: Any = output.add_stream(chosen.codec, rate=clock.rate, options=chosen.codec_options)
    context = stream.codec_context
    context.height, context.width = padded(first.pixels, chosen).shape[:2]
    context.pix_fmt, context.time_base, stream.time_base = chosen.pixel_format, clock.tick, clock.tick
    if chosen.sound_codec:
        context.colorspace = context.color_primaries = context.color_trc = BT709
        context.color_range = 1  # limited
    return stream


def packets_of(
    frames: Iterator[TimedPixels],
    output: OutputContainer,
    chosen: ClipFormat,
    rate: Fraction | None,
    sound: Sound | None,
) -> Iterator[Any]:
    """Adds the streams to `output`, and yields the packets of picture and sound in the order to write them."""
    first = next(frames)
    clock = clock_for(first, rate, sound)
    stream = add_video_stream(output, chosen, first, clock)
    sounds = sound.packets(output, chosen.sound_codec, clock.origin) if sound and chosen.sound_codec else iter(())
    durations: dict[int, int] = {}

    def timed(packets: Iterable[Any]) -> Iterator[Any]:
        for packet in packets:
            packet.duration = durations.pop(packet.pts, packet.duration)
            yield packet

    shortest = round(chosen.min_delay_ms * MILLISECOND / clock.tick)
    first_tick, last_tick = round((first.start - clock.origin) / clock.tick), -shortest
    for pixels, start, duration in itertools.chain([first], frames):
        if pixels.shape != first.pixels.shape:
            raise LiftError("the clip's frames change size")
        tick = first_tick + clock.length(start - first.start)
        if tick < last_tick + shortest:
            continue
        frame, last_tick = video_frame(padded(pixels, chosen), chosen), tick
        frame.pts, frame.time_base, durations[tick] = tick, clock.tick, max(clock.length(duration), shortest)
        yield from timed(stream.encode(frame))
        # Sound keeps pace, so that the muxer never has much to hold back.
        for packet in sounds:
            is_ahead = packet.pts * packet.time_base > tick * clock.tick
            yield packet
            if is_ahead:
                break
    yield from timed(stream.encode(None))
    yield from sounds


def write_clip(
    frames: Iterator[TimedPixels],
    file: BinaryIO,
    format_name: str,
    source: ClipSource,
    last_duration: float,
    stamp: str = NAME,
    tags: Tags = NO_TAGS,
) -> None:
    """`file` must be seekable and readable too: encoders go back to finish their headers."""
    chosen = CLIP_FORMATS[format_name]
    # This muxer takes each frame's delay from the next frame's time, and has to be told the last one in advance.
    options = chosen.muxer_options | ({"final_delay": f"{round(1000 * last_duration)}/1000"} if chosen is APNG else {})
    checked: Any = CheckedFile(file, [])
    with ExitStack() as stack:
        rate, sound = None, None
        if chosen.sound_codec and video_format(source):
            video = stack.enter_context(open_video(source))
            guess, sound = video.streams.video[0].guessed_rate, sound_of(source, video)
            rate = Fraction(guess.numerator, guess.denominator) if guess else None
        try:
            with av.open(checked, "w", chosen.muxer, options, io_open=checked.reopened) as output:
                if chosen.sound_codec:
                    output.metadata.update(video_metadata(tags), comment=stamp)
                for packet in packets_of(frames, output, chosen, rate, sound):
                    output.mux(packet)
                    checked.check()
        except av.FFmpegError as error:
            checked.check()
            raise LiftError(f"cannot encode the clip as {format_name}: {error.strerror}") from error
    checked.check()
    if finish := FINISHERS.get(chosen.muxer):
        if tags and not chosen.sound_codec:
            add_xmp(file, chosen.muxer, tags, stamp)
        finish(file, stamp.encode())
