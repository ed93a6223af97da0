"""The command's arguments."""

from __future__ import annotations

import argparse
import dataclasses
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from lift import values
from lift.devices import DEVICES
from lift.errors import LiftError
from lift.jobs import STREAM
from lift.lifter import MIN_CONFIDENCE
from lift.style import Style
from lift.writing import CLIP_FORMATS, FORMATS

ALL_FORMATS = list(FORMATS | CLIP_FORMATS)
EPILOG = """other commands:
  lift devices          list the devices that work here
  lift serve            touch and hold in the browser

exit status: 0 lifted, 1 error, 2 wrong usage, 3 no subject"""


def typed(parse: Callable[[str], object]) -> Callable[[str], object]:
    """argparse would replace a ValueError's message with one that says less."""

    def checked(text: str) -> object:
        try:
            return parse(text)
        except ValueError as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return checked


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    gate = "under this there is no subject (default: %(default)s)"
    add("--min-confidence", type=typed(values.fraction), default=MIN_CONFIDENCE, metavar="0..1", help=gate)
    add("--model", type=Path, help="an exported ONNX file, or its folder")
    add("--device", choices=["auto", *DEVICES], default="auto")
    add("--threads", type=typed(values.count), help="how many cores to use")


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which subject (in pixels of the upright photo)").add_argument
    add("--instances", action="store_true", help="a file for each separate subject, numbered from the largest")
    add("--at", type=typed(values.point), action="append", default=[], metavar="X,Y", help="what is here; repeatable")
    add("--not-at", type=typed(values.point), action="append", default=[], metavar="X,Y", help="but not what is here")
    add("--box", type=typed(values.box), metavar="L,T,R,B", help="what this box is around")


def add_style_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the finished picture").add_argument
    add("--mask", action="store_true", help="the greyscale matte")
    add("--crop", action="store_true", help="cut the canvas down to the subject")
    add("--margin", type=typed(values.share), default=0.0, metavar="N%", help="room around a cropped subject")
    add("--size", type=typed(values.size), metavar="WxH", help="fit the subject, centred, on a canvas of this size")
    add("--background", metavar="COLOUR|FILE|blur", help="put the subject on this")
    add("--shadow", action="store_true", help="add a soft drop shadow")
    add("--sticker", action="store_true", help="crop, and add a white outline")
    add("--invert", action="store_true", help="keep the background instead")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lift",
        usage="lift PHOTO [PHOTO ...] [-o OUTPUT] [options]",
        description="Take the subject out of a photo or a clip.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO", help="files, folders, or - for standard input")
    parser.add_argument(
        "-o",
        "--output",
        type=typed(values.name),
        help="a file, a folder, or - (default: NAME-cutout.png beside the photo)",
    )
    parser.add_argument(
        "--format",
        choices=ALL_FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(ALL_FORMATS)} (default: png; webp for clips)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each photo")
    add_selection_arguments(parser)
    add_style_arguments(parser)
    add_model_arguments(parser)
    return parser


def settle_output(options: argparse.Namespace) -> None:
    """Split --output into `out_file` and `out_folder`, and take `format` from a file's name."""
    from_stream = STREAM in options.inputs
    output = Path(options.output) if options.output else STREAM if from_stream else None
    names_folder = output is not None and (os.path.isdir(output) or (options.output or "").endswith(("/", os.sep)))
    suffix = output.suffix.lower().removeprefix(".") if output and not names_folder else ""
    if options.is_batch and (from_stream or output == STREAM or suffix in ALL_FORMATS):
        raise LiftError("several photos need a folder for --output, and cannot use -")
    if from_stream and names_folder:
        raise LiftError("standard input has no name: give --output a file name")
    options.out_file, options.out_folder = (None, output) if names_folder or options.is_batch else (output, None)
    if options.out_folder and os.path.isfile(options.out_folder):
        raise LiftError(f"--output needs a folder here, but {options.out_folder} is a file")
    if options.out_file == STREAM:
        if options.json or options.instances or sys.stdout.isatty():
            raise LiftError("an image on standard output needs a pipe or a file, and no --json or --instances")
    elif options.out_file:
        if suffix not in ALL_FORMATS:
            raise LiftError(f"--output must end with .{', .'.join(ALL_FORMATS)}, or with / for a folder")
        if options.format and FORMATS.get(options.format, options.format) != FORMATS.get(suffix, suffix):
            raise LiftError(f"--format {options.format} contradicts the name given to --output")
        options.format = suffix


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Adds `is_batch`, `out_file`, `out_folder` and `style`."""
    parser = build_parser()
    options = parser.parse_intermixed_args(arguments)
    options.is_batch = len(options.inputs) > 1 or os.path.isdir(options.inputs[0])
    if options.instances and (options.at or options.not_at or options.box):
        parser.error("--instances cannot be combined with --at, --not-at or --box")
    try:
        settle_output(options)
        options.style = Style(
            **{field.name: getattr(options, field.name) for field in dataclasses.fields(Style) if field.init}
        )
    except LiftError as error:
        parser.error(str(error))
    return options
