"""Encode frames with alpha as an animated picture or a video, keeping their timing and the source's sound."""

from __future__ import annotations

import itertools
import struct
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import cv2
import numpy as np
from av.container import InputContainer, OutputContainer
from PIL import Image

from lift.clip_reading import ClipSource, open_video, video_format
from lift.errors import LiftError
from lift.writing import APNG, CLIP_FORMATS, ClipFormat

TICK = Fraction(1, 1000)
CLEAR_INDEX = 255
WEBP_FLAGS_OFFSET, WEBP_DO_NOT_BLEND = 15, b"\x02"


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
    return av.VideoFrame.from_ndarray((indices, palette), format="pal8")  # type: ignore[arg-type]


def video_frame(pixels: np.ndarray, chosen: ClipFormat) -> av.VideoFrame:
    conversion = {1: cv2.COLOR_GRAY2RGBA, 3: cv2.COLOR_RGB2RGBA}.get(pixels.shape[2])
    rgba = pixels if conversion is None else cv2.cvtColor(pixels, conversion)
    if chosen.pixel_format == "pal8":
        return paletted(rgba)
    if chosen.sound_codec:
        # Video codecs mix neighbouring colours whatever their alpha; black beside the subject would darken its rim.
        alpha = cv2.extractChannel(rgba, 3)
        sums = cv2.boxFilter(cv2.cvtColor(rgba, cv2.COLOR_RGBA2mRGBA), cv2.CV_16U, (5, 5), normalize=False)
        rim = np.flatnonzero((alpha == 0) & (sums[..., 3] > 0))
        near = sums.reshape(-1, 4)[rim].astype(np.float32)
        rgba.reshape(-1, 4)[rim, :3] = np.minimum(255 * near[:, :3] / near[:, 3:], 255)
    return av.VideoFrame.from_ndarray(np.asarray(rgba, np.uint8), format="rgba").reformat(
        format=chosen.pixel_format, dst_colorspace="ITU709", dst_color_range="MPEG" if chosen.sound_codec else "JPEG"
    )


def sound_packets(source: InputContainer, output: OutputContainer, codec: str) -> Iterator[Any]:
    """Adds the stream at once, since none can be added later, and encodes on demand."""
    sound = source.streams.audio[0]
    stream: Any = output.add_stream(codec, rate=48000, layout="mono" if sound.channels == 1 else "stereo")
    return (packet for frame in itertools.chain(source.decode(sound), [None]) for packet in stream.encode(frame))


def add_video_stream(output: OutputContainer, chosen: ClipFormat, first: TimedPixels) -> Any:
    stream: Any = output.add_stream(chosen.codec, rate=max(round(1 / first.duration), 1), options=chosen.codec_options)
    stream.height, stream.width = first.pixels.shape[:2]
    stream.pix_fmt, stream.time_base, stream.codec_context.time_base = chosen.pixel_format, TICK, TICK
    if chosen.sound_codec:
        context = stream.codec_context
        context.colorspace = context.color_primaries = context.color_trc = context.color_range = 1  # BT.709, limited
    return stream


def encode_clip(
    frames: Iterator[TimedPixels], output: OutputContainer, chosen: ClipFormat, sound: InputContainer | None
) -> None:
    first = next(frames)
    stream = add_video_stream(output, chosen, first)
    sounds = sound_packets(sound, output, chosen.sound_codec) if sound and chosen.sound_codec else iter(())
    durations: dict[int, int] = {}

    def mux(packets: Iterable[Any]) -> None:
        for packet in packets:
            packet.duration = durations.pop(packet.pts, packet.duration)
            output.mux(packet)

    last_tick = -chosen.shortest_delay_ms
    for pixels, start, duration in itertools.chain([first], frames):
        if pixels.shape != first.pixels.shape:
            raise LiftError("the clip's frames change size")
        tick = max(round((start - (0 if sound else first.start)) / TICK), 0)
        if tick < last_tick + chosen.shortest_delay_ms:
            continue
        frame, last_tick = video_frame(pixels, chosen), tick
        frame.pts, frame.time_base, durations[tick] = tick, TICK, max(round(duration / TICK), chosen.shortest_delay_ms)
        mux(stream.encode(frame))
        # Sound keeps pace, so that the muxer never has much to hold back.
        for packet in sounds:
            is_ahead = packet.pts * packet.time_base > start
            output.mux(packet)
            if is_ahead:
                break
    mux(stream.encode(None))
    for packet in sounds:
        output.mux(packet)


def stop_webp_blending(path: Path) -> None:
    """FFmpeg marks each frame to be drawn over the last, so a subject on a clear canvas would leave a trail."""
    with path.open("r+b") as file:
        file.seek(12)
        while header := file.read(8):
            kind, length = struct.unpack("<4sI", header)
            start = file.tell()
            if kind == b"ANMF":
                file.seek(start + WEBP_FLAGS_OFFSET)
                file.write(WEBP_DO_NOT_BLEND)
            file.seek(start + length + length % 2)


def write_clip(
    frames: Iterator[TimedPixels], path: Path, format_name: str, source: ClipSource, last_duration: float
) -> None:
    chosen = CLIP_FORMATS[format_name]
    # This muxer takes each frame's delay from the next frame's time, and has to be told the last one in advance.
    options = chosen.muxer_options | ({"final_delay": f"{round(1000 * last_duration)}/1000"} if chosen is APNG else {})
    with ExitStack() as stack:
        video = stack.enter_context(open_video(source)) if chosen.sound_codec and video_format(source) else None
        try:
            with path.open("wb") as file, av.open(file, "w", chosen.muxer, options) as output:
                encode_clip(frames, output, chosen, video if video and video.streams.audio else None)
        except av.FFmpegError as error:
            raise LiftError(f"cannot encode the clip as {format_name}: {error.strerror}") from error
    if format_name == "webp":
        stop_webp_blending(path)
