"""Tracking, beside lifting each frame alone: python -m benchmarks.clips CLIPS --peers DIR"""

from __future__ import annotations

import argparse
import itertools
import tempfile
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import lift
from benchmarks.report import Report
from benchmarks.timing import Worker, in_turn, seconds_for
from benchmarks.versus_rembg import rembg_bin
from lift.imaging.geometry import bounding_box
from lift.runtime.prompt import deepest_point
from lift.video.write import TimedPixels, write_clip
from models.data.sets import Example, list_examples, read_layer
from models.evaluation.metrics import iou
from models.evaluation.tables import Row

MODES = "default", "mask", "touch", "box", "alone"
TIMED_FRAMES = 20
FULL_HD = 1920, 1080


def clip_scores(alphas: Iterable[np.ndarray], frames: list[Example]) -> tuple[float, float]:
    """Mean IoU, and flicker: the change in alpha between frames that the truth does not show, per 1,000 pixels."""
    ious, flickers, last = [], [], None
    for alpha, frame in zip(alphas, frames, strict=True):
        truth = read_layer(frame).alpha / np.float32(255)
        ious.append(iou(alpha, truth))
        if last is not None:
            flickers.append(1000 * np.abs(alpha - truth - last).mean())
        last = alpha - truth
    return float(np.mean(ious)), float(np.mean(flickers))


def score_clip(lifter: lift.Lifter, frames: list[Example], modes: Sequence[str]) -> dict[str, float]:
    """By default; following the first frame's true mask, a touch or a box; and with each frame as a still."""
    paths, first = [frame.image for frame in frames], read_layer(frames[0]).alpha
    touch = np.multiply(deepest_point(first > 127)[0], first.shape[::-1])
    runs: dict[str, Iterable[lift.Frame | lift.Result]] = {
        "default": lifter.track(paths),
        "mask": lifter.track(paths, mask=first),
        "touch": lifter.track(paths, at=tuple(touch)),
        "box": lifter.track(paths, box=bounding_box(first)),
        "alone": map(lifter, paths),
    }
    scores = {}
    for mode in modes:
        try:
            scores[mode] = clip_scores((result.alpha for result in runs[mode]), frames)
        except lift.NoSubjectError:  # the touch found nothing
            scores[mode] = clip_scores((np.zeros(first.shape) for _ in frames), frames)
    return {f"{name}: {mode}": scores[mode][index] for index, name in enumerate(("IoU", "flicker")) for mode in modes}


def frame_rates(lifter: lift.Lifter, clips: list[list[Path]], peers: Path) -> Row:
    """Both read each JPEG and write each PNG."""
    with tempfile.TemporaryDirectory() as scratch, Worker(rembg_bin(peers) / "python", "rembg") as rembg:
        output = Path(scratch, "frame.png")

        def track() -> None:
            for frame in itertools.chain.from_iterable(map(lifter.track, clips)):
                output.write_bytes(frame.encode() if frame.found else b"")

        # rembg takes as long on any frame, so one of each clip is timed.
        jobs: dict[str, Callable[[], float]] = {
            "lift": lambda: seconds_for(track) / sum(map(len, clips)),
            "rembg": lambda: sum(rembg.seconds_for(paths[0], output) for paths in clips) / len(clips),
        }
        ours, theirs = (1 / float(np.median(times)) for times in in_turn(jobs, rounds=2).values())
    return {"lift frames/s": ours, "rembg frames/s": theirs, "times faster": ours / theirs}


def file_to_file(lifter: lift.Lifter, clips: list[list[Path]]) -> Row:
    """The frames, enlarged to 1080p, from an H.264 file to another with a white background."""
    with tempfile.TemporaryDirectory() as scratch:
        source, paths = Path(scratch, "in.mp4"), [path for paths in clips for path in paths]
        photos = (cv2.resize(read_layer(Example(path, None)).colour, FULL_HD) for path in paths)
        with source.open("w+b") as file:
            write_clip(
                (TimedPixels(each, index / 25, 1 / 25) for index, each in enumerate(photos)), file, "mp4", b"", 1 / 25
            )
        seconds = seconds_for(
            partial(lifter.save_clip, source, Path(scratch, "out.mp4"), lift.Style(background="white"))
        )
    return {"1080p frames/s": len(paths) / seconds}


def main(arguments: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, help="holds images/<clip>/<frame>.jpg and masks/<clip>/<frame>.png")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--model", type=Path)
    parser.add_argument("--peers", type=Path, help="a folder with rembg installed in venv/, and u2net.onnx")
    parser.add_argument("--out", type=Path, default=Path("runs/benchmarks"))
    options = parser.parse_args(arguments)
    lifter, report = lift.Lifter(options.model, min_confidence=0), Report(options.out, "clips")
    clips = {
        name: list(frames)
        for name, frames in itertools.groupby(list_examples(options.clips), lambda frame: frame.image.parent.name)
    }
    scores = {name: score_clip(lifter, frames, options.modes) for name, frames in clips.items()}
    scores["mean"] = {
        name: float(np.mean([row[name] for row in scores.values()])) for name in next(iter(scores.values()))
    }
    report.add("tracking", [{"clip": name, **row} for name, row in scores.items()])
    if options.peers:
        timed = [[frame.image for frame in frames[:TIMED_FRAMES]] for frames in clips.values()]
        report.add("speed", [{**frame_rates(lifter, timed, options.peers), **file_to_file(lifter, timed)}])


if __name__ == "__main__":
    main()
