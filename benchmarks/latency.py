"""How fast lift is: python -m benchmarks.latency PHOTO --peers DIR"""

from __future__ import annotations

import argparse
import math
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from benchmarks import browser
from benchmarks.edit_times import edit_row
from benchmarks.interfaces import interface_table
from benchmarks.report import Report
from benchmarks.server import load_row
from benchmarks.stages import stage_table, style_table
from benchmarks.versus_rembg import Match
from models.evaluation.tables import Row

SECTIONS = (
    "warm",
    "command",
    "stages",
    "folder",
    "growth",
    "styles",
    "edits",
    "interfaces",
    "server",
    "browser",
    "coreml",
    "devices",
)
IS_MAC = sys.platform == "darwin"
SAMPLE = Path(__file__).parents[1] / "samples" / "astronaut.jpg"


def photo_at(photo: Path, megapixels: float, scratch: Path) -> Path:
    """The JPEG itself if it is about that size, or else a resized copy that is stored the same way up."""
    with Image.open(photo) as image:
        scale = math.sqrt(megapixels * 1e6 / (image.width * image.height))
        if abs(scale - 1) < 0.02:
            return photo
        resized = image.convert("RGB").resize((round(image.width * scale), round(image.height * scale)))
        resized.save(scratch / f"{megapixels:g}mp.jpg", quality=92, exif=image.getexif())
    return scratch / f"{megapixels:g}mp.jpg"


def draw_chart(tables: dict[str, Sequence[Row]], path: Path) -> None:
    figure = Figure(figsize=(4.5 * len(tables), 3), layout="constrained")
    for axes, (title, rows) in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables.items(), strict=True):
        for shift, tool, colour in ((-0.2, "lift", "#1f77b4"), (0.2, "rembg", "#b0b0b0")):
            if f"{tool} median ms" in rows[0]:
                times = [float(str(row[f"{tool} median ms"])) for row in rows]
                bars = axes.barh([index + shift for index in range(len(rows))], times, 0.4, label=tool, color=colour)
                axes.bar_label(bars, fmt="%.0f", padding=2)
        axes.set_yticks(range(len(rows)), [str(row["photo"]) for row in rows])
        axes.set(title=f"JPEG to PNG, {title}", xlabel="median ms")
        axes.margins(x=0.15)
        axes.invert_yaxis()
        axes.legend()
    figure.savefig(path, dpi=100)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo", nargs="?", type=Path, default=SAMPLE, help="a JPEG with a subject, best of 12 MP")
    parser.add_argument("--peers", type=Path, help="a folder with rembg installed in venv/, and u2net.onnx")
    parser.add_argument("--others", type=Path, nargs="+", default=[], help="more photos to time warm, as they are")
    parser.add_argument("--export", type=Path, help="an export's folder, to time each of its precisions")
    parser.add_argument("--chromium", default=shutil.which("chromium"), help="the browser that times examples/web")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    parser.add_argument("--megapixels", nargs="+", type=float, default=[0.12, 0.2, 2, 12, 48], help="0.12 is 400 px")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    report = Report(options.out, "latency")
    with tempfile.TemporaryDirectory() as temporary:
        scratch = Path(temporary)
        photos = {f"{size:g} MP": photo_at(options.photo, size, scratch) for size in options.megapixels}
        others = {path.stem[:24]: path for path in options.others}
        match = Match(options.peers, scratch, options.rounds)
        if "warm" in options.sections:
            report.add("warm", match.warm(photos))
            if others:
                report.add("others, warm", match.warm(others))
        if "command" in options.sections:
            report.add(
                "command", [match.cold(label, photo, options.rounds // 2 + 1) for label, photo in photos.items()]
            )
        if "stages" in options.sections:
            report.add("stages, median ms", stage_table(photos, options.rounds))
        if "folder" in options.sections:
            report.add(
                "folder", [match.cold("24 of 12 MP", match.folder_of(photo_at(options.photo, 12, scratch), 24), 1)]
            )
        if "growth" in options.sections:
            alone, small = Match(None, scratch, 1), photo_at(options.photo, 0.2, scratch)
            sources = {f"{size} MP": photo_at(options.photo, size, scratch) for size in (30, 60, 120)}
            sources |= {f"{count} of 0.2 MP": alone.folder_of(small, count) for count in (100, 1000)}
            report.add("growth", [alone.cold(label, source, 1) for label, source in sources.items()])
        if "styles" in options.sections:
            report.add("styles, 12 MP", style_table(photo_at(options.photo, 12, scratch), options.rounds))
        if "edits" in options.sections:
            large = {"12 MP": photo_at(options.photo, 12, scratch)} | others
            report.add("edits", [edit_row(label, photo, options.rounds) for label, photo in large.items()])
        if "interfaces" in options.sections:
            report.add("interfaces", interface_table(photos | others, scratch, options.rounds))
        if "server" in options.sections:
            subjects = [SAMPLE, SAMPLE.with_stem("coffee"), photo_at(options.photo, 2, scratch)]
            report.add("server under load", [load_row(subjects, SAMPLE.with_stem("gravel"))])
        if "browser" in options.sections and options.chromium and browser.LIBRARY.exists():
            report.add("browser", browser.browser_table(options.chromium, photos | others, options.rounds))
        elif "browser" in options.sections:
            print(
                "\nThe browser was not timed: that needs --chromium, and npm install in examples/web.", file=sys.stderr
            )
        if "coreml" in options.sections and IS_MAC:
            from benchmarks.on_a_mac import core_ml_table  # imports torch, like the next

            report.add("Core ML against the CPU", core_ml_table(options.export, options.photo, scratch, options.rounds))
            print("\nWe have no Mac: please send us this table, with the one that names your machine.")
    if "devices" in options.sections:
        from benchmarks.per_device import device_table  # imports torch, whose threads would disturb the rest

        report.add("devices", device_table(options.export, options.peers, 2 * options.rounds))
    if charted := {title: rows for title, rows in report.tables.items() if title in ("warm", "command")}:
        draw_chart(charted, options.out / "latency.png")


if __name__ == "__main__":
    main()
