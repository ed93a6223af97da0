"""Encode a picture with its profile, its resolution, and the tags that it carries."""

import io
import struct
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from PIL import ExifTags
from PIL.TiffImagePlugin import ImageFileDirectory_v2

from lift.errors import LiftError
from lift.imaging.canvas import Picture, on_colour
from lift.imaging.tags import Tags, as_exif, by_directory
from lift.io.credits import as_xmp
from lift.io.png import encode_png
from lift.io.stamp import NAME
from lift.io.tiff import open_tiff

WHITE = (255, 255, 255)
# tifffile writes no pointer to an Exif directory, so this unused tag, next to it in order, holds its place.
EXIF_PLACEHOLDER = ExifTags.IFD.Exif - 1


class Format(NamedTuple):
    pillow_name: str
    max_side: int
    options: dict[str, Any]


JPEG = Format("JPEG", 65500, {"quality": 95, "subsampling": 0})
# zlib's usual level takes up to four times as long, to save a seventh of the file.
TIFF = Format("TIFF", 2**31, {"compression": "zlib", "compressionargs": {"level": 1}, "predictor": True})
FORMATS = {
    "png": Format("PNG", 2**31, {}),
    # Method 0 is two or three times as fast, but its files are up to twice as large.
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
    min_delay_ms: int = 1
    has_alpha: bool = True


APNG = ClipFormat("apng", "apng", "rgba", {"compression_level": "2", "pred": "up"}, {"plays": "0"})
# Without B-frames, whose delay some players do not take out, so that the picture would lag the sound.
H264_OPTIONS = {"crf": "18", "preset": "veryfast", "bf": "0"}
MP4 = ClipFormat("mp4", "libx264", "yuv420p", H264_OPTIONS, {"movflags": "+faststart"}, "aac", has_alpha=False)
VP9_OPTIONS = {"crf": "24", "b": "0", "deadline": "realtime", "cpu-used": "6", "row-mt": "1"}
CLIP_FORMATS = {
    "webp": ClipFormat("webp", "libwebp", "bgra", {"quality": "85", "compression_level": "1"}, {"loop": "0"}),
    "png": APNG,
    "apng": APNG,
    # Without its differencing, which shows the last frame through this one's clear pixels.
    # Browsers slow down a GIF of over 50 frames a second, so frames that come sooner are dropped.
    "gif": ClipFormat("gif", "gif", "pal8", {"gifflags": "0", "global_palette": "0"}, {}, min_delay_ms=20),
    "webm": ClipFormat("webm", "libvpx-vp9", "yuva420p", VP9_OPTIONS, {}, "libopus"),
    "mov": ClipFormat("mov", "prores_ks", "yuva444p10le", {"profile": "4444"}, {}, "aac"),
    "mp4": MP4,
}


def format_of(path: Path, known: Iterable[str] = FORMATS) -> str:
    name = path.suffix.lower().removeprefix(".")
    if name not in known:
        kind = "clip" if known is CLIP_FORMATS else "photo"
        raise LiftError(f"{path}: a {kind} can only be written as .{', .'.join(known)}")
    return name


def add_exif_directory(content: io.BytesIO, tags: Tags, entry_offset: int) -> None:
    """To a little-endian TIFF, through the entry at `entry_offset`."""
    directory = ImageFileDirectory_v2(group=ExifTags.IFD.Exif)
    directory.update(tags)
    content.write(bytes(content.seek(0, io.SEEK_END) % 2))
    start = content.tell()
    content.write(directory.tobytes(start))
    content.seek(entry_offset)
    content.write(struct.pack("<HHII", ExifTags.IFD.Exif, 4, 1, start))


def encode_tiff(picture: Picture, threads: int, software: str) -> bytes:
    import tifffile  # slow to import; Pillow cannot write 16-bit colour

    content, pixels = io.BytesIO(), picture.to_array(threads)
    main, own = by_directory(picture.tags)
    extra: list[Any] = [(tag, "s", 0, text, True) for tag, text in main.items()]
    if picture.tags:
        extra.append((ExifTags.Base.XMLPacket, "B", None, as_xmp(picture.tags, software), True))
    if own:
        extra.append((EXIF_PLACEHOLDER, "I", 1, 0, True))
    tifffile.imwrite(
        content,
        pixels[..., 0] if picture.channels == 1 else pixels,
        photometric="minisblack" if picture.channels == 1 else "rgb",
        extrasamples=["unassalpha"] if picture.channels == 4 else None,
        iccprofile=picture.profile,
        resolution=picture.dpi,
        software=software,
        metadata=None,
        extratags=extra,
        byteorder="<",
        maxworkers=threads,
        **TIFF.options,
    )
    if own:
        add_exif_directory(content, own, open_tiff(content).pages.first.tags[EXIF_PLACEHOLDER].offset)
    return content.getvalue()


def encode(picture: Picture, format_name: str, threads: int, stamp: str = NAME) -> Iterable[bytes]:
    """The file's content, in pieces."""
    if format_name not in FORMATS:
        raise LiftError(f"unknown format {format_name!r}: choose {', '.join(FORMATS)}")
    chosen = FORMATS[format_name]
    if max(picture.width, picture.height) > chosen.max_side:
        raise LiftError(f"{chosen.pillow_name} holds at most {chosen.max_side} pixels a side; write a PNG instead")
    if format_name == "png":
        return encode_png(picture, threads, stamp)
    if chosen is TIFF:
        return [encode_tiff(picture, threads, stamp)]
    if chosen is JPEG and picture.channels == 4:
        picture = on_colour(picture, WHITE)
    content = io.BytesIO()
    notes: dict[str, Any] = {"comment": stamp} if chosen is JPEG else {}
    tags, tag = dict(picture.tags), ExifTags.Base
    if tags or chosen is not JPEG:
        notes["xmp"] = as_xmp(tags, stamp)
    if picture.dpi and chosen is JPEG:
        notes["dpi"] = picture.dpi
    if picture.dpi and "xmp" in notes:  # WebP and AVIF have no other place for it, and a JPEG's EXIF outranks its own
        tags |= {tag.XResolution: picture.dpi[0], tag.YResolution: picture.dpi[1], tag.ResolutionUnit: 2}
    if tags:
        notes["exif"] = as_exif(tags)
    picture.to_image(threads).save(content, chosen.pillow_name, icc_profile=picture.profile, **chosen.options, **notes)
    return [content.getvalue()]
