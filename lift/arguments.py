"""The command's arguments."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Sequence
from pathlib import Path

from lift.devices import DEVICES
from lift.jobs import STREAM
from lift.lifter import MIN_CONFIDENCE
from lift.writing import FORMATS

EPILOG = """other commands:
  lift devices          list the devices that work here

exit status: 0 lifted, 1 error, 2 wrong usage, 3 no subject"""


def fraction(text: str) -> float:
    if not 0 <= float(text) <= 1:
        raise argparse.ArgumentTypeError(f"{text} is not from 0 to 1")
    return float(text)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text} is not 1 or more")
    return int(text)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("model")
    group.add_argument(
        "--min-confidence",
        type=fraction,
        default=MIN_CONFIDENCE,
        metavar="0..1",
        help="under this there is no subject (default: %(default)s)",
    )
    group.add_argument("--model", type=Path, help="an exported ONNX file, or its folder")
    group.add_argument("--device", choices=["auto", *DEVICES], default="auto")
    group.add_argument("--threads", type=count, help="how many cores to use")


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="lift",
        description="Take the subject out of a photo.",
        epilog=EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("inputs", nargs="+", type=Path, metavar="PHOTO", help="files, folders, or - for standard input")
    parser.add_argument("-o", "--output", help="a file, a folder, or - (default: NAME-cutout.png beside the photo)")
    parser.add_argument("--format", choices=list(FORMATS), help="when the output is not named (default: png)")
    parser.add_argument("--mask", action="store_true", help="write the greyscale matte")
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each photo")
    add_model_arguments(parser)
    return parser


def parse_arguments(arguments: Sequence[str]) -> argparse.Namespace:
    """Adds `is_batch`, and splits --output into `out_file` and `out_folder`."""
    parser = build_parser()
    options = parser.parse_intermixed_args(arguments)
    options.is_batch = len(options.inputs) > 1 or options.inputs[0].is_dir()
    from_stream = STREAM in options.inputs
    output = Path(options.output) if options.output else STREAM if from_stream else None
    names_folder = output is not None and (output.is_dir() or (options.output or "").endswith(("/", os.sep)))
    suffix = output.suffix.lower().removeprefix(".") if output and not names_folder else ""
    if options.is_batch and (from_stream or output == STREAM or suffix in FORMATS):
        parser.error("several photos need a folder for --output, and cannot use -")
    if from_stream and names_folder:
        parser.error("standard input has no name: give --output a file name")
    options.out_file, options.out_folder = (None, output) if names_folder or options.is_batch else (output, None)
    if options.out_file == STREAM:
        if options.json or sys.stdout.isatty():
            parser.error("an image on standard output needs a pipe or a file, and no --json")
    elif options.out_file:
        if suffix not in FORMATS:
            parser.error(f"--output must end with .{', .'.join(FORMATS)}, or with / for a folder")
        if options.format and FORMATS[options.format] != FORMATS[suffix]:
            parser.error(f"--format {options.format} contradicts the name given to --output")
        options.format = suffix
    options.format = options.format or "png"
    return options
