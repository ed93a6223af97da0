"""The command's arguments."""

import argparse
import glob
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from lift import __version__, parsing
from lift.cli.plan import STREAM
from lift.cli.request import Request
from lift.errors import LiftError, for_command
from lift.io.write import CLIP_FORMATS, FORMATS
from lift.lifter import MIN_CONFIDENCE
from lift.matting.pipeline import DETAILS
from lift.render.style import Style
from lift.runtime.contract import KIND_NAMES
from lift.runtime.devices import DEVICES
from lift.selection.edits import EDIT_NAMES, STROKE_FORM, parse_pick, parse_place
from lift.selection.kinds import kinds_named

ALL_FORMATS = list(FORMATS | CLIP_FORMATS)
SHELL_EXPANDS_WILDCARDS = sys.platform != "win32"
EDIT_FORMS = {
    "click": ("X,Y", "the patch, hole or thing that is here"),
    "box": ("L,T,R,B", "what this box is around"),
    "stroke": (STROKE_FORM, "what a brush runs over, up to its edges"),
    "paint": (STROKE_FORM, "exactly a brush's pixels"),
}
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


def page_name(text: str) -> Path:
    """By its suffix, `--report *.jpg` cannot take a photo for the report."""
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"wanted a name that ends with .html, not {text!r}")
    return Path(text)


def add_model_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("model").add_argument
    gate = "under this there is no subject (default: %(default)s)"
    add("--min-confidence", type=typed(parsing.fraction), default=MIN_CONFIDENCE, metavar="0..1", help=gate)
    add("--detail", choices=DETAILS, default="fast", help="best: finer edges, in two to four times as long")
    add("--model", type=Path, help="an exported ONNX file, or its folder")
    add("--device", choices=["auto", *DEVICES], default="auto")
    add("--threads", type=typed(parsing.count), help="how many cores to use")


def add_selection_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("which subject (in pixels of the upright photo)").add_argument
    add("--instances", action="store_true", help="a file for each separate subject, numbered from the largest")
    add("--only", action="append", metavar="KIND", help=f"all of this kind: {', '.join(KIND_NAMES)}; repeatable")
    in_order: dict[str, Any] = {"action": "append", "dest": "edits", "default": []}
    add("--at", type=typed(parse_pick), metavar="X,Y", help="what is here; repeatable", **in_order)
    add("--not-at", type=typed(partial(parse_place, "remove")), metavar="X,Y", help="but not what is here", **in_order)
    add("--box", type=typed(parsing.box), metavar="L,T,R,B", help="what this box is around")
    add("--from-mask", type=Path, metavar="FILE", help="what this rough mask covers; it may be of any size")
    add("--as-is", action="store_true", help="keep a finished cutout's own alpha")
    add = parser.add_argument_group("corrections (repeatable, and applied in the order given)").add_argument
    for name, (adds, tool) in EDIT_NAMES.items():
        form, meaning = EDIT_FORMS[tool]
        help_text = f"{'add' if adds else 'remove'} {meaning}"
        add(f"--{name}", type=typed(partial(parse_place, name)), metavar=form, help=help_text, **in_order)


def add_style_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the finished picture").add_argument
    for name, option in parsing.options_of(Style).items():
        flag, help_text = f"--{name.replace('_', '-')}", option.help.replace("%", "%%")
        if option.parse:
            add(flag, type=typed(option.parse), default=option.default, metavar=option.metavar, help=help_text)
        else:
            action = argparse.BooleanOptionalAction if option.default else "store_true"
            add(flag, action=action, default=option.default, help=help_text)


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
        type=typed(parsing.name),
        help="a file, a folder, or - (default: NAME-cutout.png beside the photo)",
    )
    parser.add_argument(
        "--format",
        type=lambda name: name.lower().removeprefix("."),
        choices=ALL_FORMATS,
        metavar="FORMAT",
        help=f"{', '.join(ALL_FORMATS)} (default: png; webp for clips; mp4 for an opaque video)",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing outputs (never an input)")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each photo")
    parser.add_argument(
        "--report", type=typed(page_name), metavar="FILE.html", help="write a page of all cutouts, the doubtful first"
    )
    parser.add_argument("--version", action="version", version=f"lift {__version__}")
    add_selection_arguments(parser)
    add_style_arguments(parser)
    add_model_arguments(parser)
    return parser


def expanded(path: Path) -> list[Path]:
    """What a Unix shell makes of * and ?. Brackets stay as they are, since Windows allows them in names."""
    if SHELL_EXPANDS_WILDCARDS or os.path.lexists(path):
        return [path]
    return sorted(map(Path, glob.glob(str(path).replace("[", "[[]")))) or [path]


def split_output(given: str | None, from_stream: bool, is_batch: bool) -> tuple[Path | None, Path | None]:
    """--output as (a file, None) or (None, a folder); or neither, for outputs beside their photos."""
    output = Path(given) if given else STREAM if from_stream else None
    if output is None:
        return None, None
    names_folder = os.path.isdir(output) or (given or "").endswith(("/", os.sep))
    names_file = not names_folder and output.suffix.lower().removeprefix(".") in ALL_FORMATS
    if is_batch and (from_stream or output == STREAM or names_file):
        raise LiftError("several photos need a folder for --output, and cannot use -")
    if from_stream and names_folder:
        raise LiftError("standard input has no name: give --output a file name")
    if not (names_folder or is_batch):
        return output, None
    if os.path.isfile(output):
        raise LiftError(f"--output needs a folder here, but {output} is a file")
    return None, output


def format_for(out_file: Path | None, asked: str | None) -> str | None:
    if out_file is None or out_file == STREAM:
        return asked
    suffix = out_file.suffix.lower().removeprefix(".")
    if suffix not in ALL_FORMATS:
        raise LiftError(f"--output must end with .{', .'.join(ALL_FORMATS)}, or with / for a folder")
    if asked and FORMATS.get(asked, asked) != FORMATS.get(suffix, suffix):
        raise LiftError(f"--format {asked} contradicts the name given to --output")
    return suffix


def request_from(options: argparse.Namespace) -> Request:
    if options.instances and (options.edits or options.box):
        raise LiftError("--instances cannot be combined with --at, --not-at, --box or corrections")
    if options.only and options.box:
        raise LiftError("--only cannot be combined with --box")
    if options.as_is and options.from_mask:
        raise LiftError("--as-is cannot be combined with --from-mask")
    inputs = [path for given in options.inputs for path in expanded(given)]
    is_batch = len(inputs) > 1 or os.path.isdir(inputs[0])
    out_file, out_folder = split_output(options.output, STREAM in inputs, is_batch)
    if out_file == STREAM and (options.json or options.instances or sys.stdout.isatty()):
        raise LiftError("an image on standard output needs a pipe or a file, and no --json or --instances")
    settled: dict[str, Any] = vars(options) | {
        "inputs": inputs,
        "is_batch": is_batch,
        "out_file": out_file,
        "out_folder": out_folder,
        "only": kinds_named(options.only) if options.only else (),
        "format": format_for(out_file, options.format),
        "style": Style(**{name: getattr(options, name) for name in parsing.options_of(Style)}),
    }
    return Request(*(settled[name] for name in Request._fields))


def parse_arguments(arguments: Sequence[str]) -> Request:
    parser = build_parser()
    try:
        return request_from(parser.parse_intermixed_args(arguments))
    except LiftError as error:
        parser.error(for_command(error))
