"""Encode a picture with none of its photo's metadata but the profile, and write files whole or not at all."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from lift.errors import LiftError
from lift.picture import Picture, on_colour
from lift.png import encode_png
from lift.stamp import NAME

FileIdentity = tuple[int, int]
WHITE = (255, 255, 255)
XMP = (
    '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:CreatorTool="{}"/></rdf:RDF>'
)


class Format(NamedTuple):
    pillow_name: str
    longest_side: int
    options: dict[str, Any]


JPEG = Format("JPEG", 65500, {"quality": 95, "subsampling": 0})
TIFF = Format("TIFF", 2**31, {"compression": "tiff_adobe_deflate", "tiffinfo": {317: 2}})  # 317: the predictor
FORMATS = {
    "png": Format("PNG", 2**31, {}),
    "webp": Format("WEBP", 16383, {"quality": 92, "alpha_quality": 100, "method": 1}),
    "avif": Format(
        "AVIF", 16384, {"quality": 85, "speed": 9, "subsampling": "4:4:4", "advanced": {"alpha:lossless": "1"}}
    ),
    "tiff": TIFF,
    "tif": TIFF,
    "jpg": JPEG,
    "jpeg": JPEG,
}


class ClipFormat(NamedTuple):
    """In FFmpeg's names."""

    muxer: str
    codec: str
    pixel_format: str
    codec_options: dict[str, str]
    muxer_options: dict[str, str]
    sound_codec: str | None = None
    shortest_delay_ms: int = 1


APNG = ClipFormat("apng", "apng", "rgba", {"compression_level": "2", "pred": "up"}, {"plays": "0"})
VP9_OPTIONS = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
CLIP_FORMATS = {
    "webp": ClipFormat("webp", "libwebp", "bgra", {"quality": "85", "compression_level": "1"}, {"loop": "0"}),
    "png": APNG,
    "apng": APNG,
    # Without its differencing, which shows the last frame through this one's clear pixels.
    # Browsers slow down a GIF of over 50 frames a second, so frames that come sooner are dropped.
    "gif": ClipFormat("gif", "gif", "pal8", {"gifflags": "0", "global_palette": "0"}, {}, shortest_delay_ms=20),
    "webm": ClipFormat("webm", "libvpx-vp9", "yuva420p", VP9_OPTIONS, {}, "libopus"),
    "mov": ClipFormat("mov", "prores_ks", "yuva444p10le", {"profile": "4444", "qscale": "4"}, {}, "aac"),
}


def format_of(path: Path, known: Iterable[str] = FORMATS) -> str:
    name = path.suffix.lower().removeprefix(".")
    if name not in known:
        kind = "clip" if known is CLIP_FORMATS else "photo"
        raise LiftError(f"{path}: a {kind} can only be written as .{', .'.join(known)}")
    return name


def encode(picture: Picture, format_name: str, threads: int, stamp: str = NAME) -> Iterable[bytes]:
    """The file's content, in pieces."""
    if format_name not in FORMATS:
        raise LiftError(f"unknown format {format_name!r}: choose {', '.join(FORMATS)}")
    chosen = FORMATS[format_name]
    if max(picture.width, picture.height) > chosen.longest_side:
        raise LiftError(f"{chosen.pillow_name} holds at most {chosen.longest_side} pixels a side; write a PNG instead")
    if format_name == "png":
        return encode_png(picture, threads, stamp)
    if chosen is JPEG and picture.channels == 4:
        picture = on_colour(picture, WHITE)
    content = io.BytesIO()
    text = {"JPEG": {"comment": stamp}, "TIFF": {"software": stamp}}.get(
        chosen.pillow_name, {"xmp": XMP.format(stamp).encode()}
    )
    picture.to_image(threads).save(content, chosen.pillow_name, icc_profile=picture.profile, **chosen.options, **text)
    return [content.getvalue()]


def identities(files: Iterable[Path | int | None]) -> set[FileIdentity]:
    """What stays the same under every name that a file has. A number is an open file's descriptor."""
    found = (os.stat(file) for file in files if file is not None and os.path.exists(file))
    return {(status.st_dev, status.st_ino) for status in found}


def check_target(path: Path, overwrite: bool, inputs: set[FileIdentity]) -> None:
    if not os.path.lexists(path):
        return
    if identities([path]) & inputs:
        raise LiftError(f"{path}: this is an input, and lift never overwrites one")
    if path.exists() and not path.is_file():
        raise LiftError(f"{path}: not a regular file")
    if not overwrite:
        raise LiftError(f"{path}: already exists; use --overwrite (overwrite=True) to replace it")


@contextmanager
def atomic_file(path: Path, overwrite: bool, inputs: Iterable[Path | None]) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which takes its place only if the block succeeds."""
    protected = identities(inputs)
    partial = path.with_name(f".lift-{os.urandom(8).hex()}.partial")
    try:
        check_target(path, overwrite, protected)
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            check_target(path, overwrite, protected)  # writing took time
            if path.exists():
                partial.chmod(path.stat().st_mode)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise LiftError(f"{path}: cannot write: {error.strerror or error}") from error
