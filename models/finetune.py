"""Fine-tune lift on your own photos: python -m models.finetune DATA --out DIR"""

from __future__ import annotations

import argparse
import hashlib
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import lift
from lift.lifter import MIN_CONFIDENCE
from models.checkpoint import load_checkpoint, load_pair
from models.data.layer import Layer
from models.data.user_samples import UserMix, split
from models.data.user_set import Item, read_user_set
from models.metrics import score, summarise
from models.options import parse_run_options, run_parser
from models.sheets import on_backdrop, write_sheet
from models.tables import markdown_table
from models.train import matting_groups, matting_task, unchanged
from models.train_touch import encode_scenes, touch_task
from models.trainer import Trainer

TOUCH_SHARE = 0.1
TOUCH_SCENES_PER_MINUTE = 40
SHEET_ROWS = 8


def claim_folder(folder: Path, items: list[Item]) -> None:
    """A folder may only be resumed with the data that it was started with."""
    digest = hashlib.sha256()
    for item in items:
        digest.update(item.photo.tobytes() + item.planes.tobytes())
    stamp = folder / "data.sha256"
    if folder.is_dir() and any(folder.iterdir()) and not (stamp.exists() and stamp.read_text() == digest.hexdigest()):
        raise lift.LiftError(f"{folder}: holds other files, or a run on other data; choose a new --out")
    folder.mkdir(parents=True, exist_ok=True)
    stamp.write_text(digest.hexdigest())


def tune(training: list[Item], held_out: list[Item], photos: list[Layer], options: argparse.Namespace) -> None:
    matting, touch = load_pair(options.start_from)
    groups = matting_groups(matting, options.rate)
    task = matting_task(matting, groups, UserMix(training), [unchanged(photo) for photo in photos], options)
    Trainer(task, options.out / "matting").run((1 - TOUCH_SHARE) * options.minutes, 8, from_baseline=True)

    # The encoder has moved, so the touch network has to follow it, with or without instances to learn from.
    load_checkpoint(matting, options.out / "lift.safetensors")
    count = round(min(TOUCH_SCENES_PER_MINUTE * options.minutes, 4000)) + 4
    scenes = encode_scenes(matting, UserMix(training).scene, count, options.seed)
    tests = encode_scenes(matting, UserMix(held_out).scene, count // 8 + 4, seed=0)
    if not (scenes and tests):
        raise lift.LiftError("the subjects are too small to tune touch selection on: crop the photos closer")
    encoder = hashlib.sha256((options.out / "lift.safetensors").read_bytes()).hexdigest()[:8]
    follower = touch_task(touch, scenes, tests, options.out / "touch.safetensors", options)
    Trainer(follower, options.out / f"touch-{encoder}").run(TOUCH_SHARE * options.minutes, 3, from_baseline=True)


def export(photos: list[Layer], folder: Path) -> None:
    """As a command, because the exporter imports this package and not the other way round."""
    (folder / "held-out").mkdir(exist_ok=True)
    for index, photo in enumerate(photos[:4]):
        Image.fromarray(photo.colour).save(folder / "held-out" / f"{index}.png")
    arguments = ["--checkpoint", folder / "lift.safetensors", "--out", folder, "--photos", folder / "held-out"]
    command = [sys.executable, "-m", "export", *map(str, arguments), "--formats", "fp32", "--overwrite"]
    if subprocess.run(command, cwd=Path(__file__).parents[1]).returncode:
        raise lift.LiftError(f"the tuned weights are in {folder}, but did not export")


def compare(photos: list[Layer], folder: Path) -> None:
    """The shipped model and the tuned one on the held-out photos, through the public API."""
    rows, ious, sheet = (
        [],
        [],
        [
            [("photo", Image.fromarray(each.colour)), ("truth", on_backdrop(each.colour, each.alpha / 255))]
            for each in photos[:SHEET_ROWS]
        ],
    )
    for name, model in (("before", None), ("after", folder)):
        lifter, scores, verdicts = lift.Lifter(model, min_confidence=0), [], []
        for index, photo in enumerate(photos):
            result = lifter(photo.colour)
            verdicts.append((result.confidence >= MIN_CONFIDENCE) == photo.alpha.any())
            if photo.alpha.any():
                scores.append(score(result.alpha, photo.alpha / np.float32(255)))
            if index < SHEET_ROWS:
                sheet[index].append((name, on_backdrop(photo.colour, result.alpha)))
        figures = summarise(scores)
        ious.append(figures["iou"])
        rows.append({"model": name, **figures, "gate right": float(np.mean(verdicts))})
    write_sheet(sheet, folder / "before-after.jpg")
    print(f"\nOn {len(photos)} held-out photos (see {folder / 'before-after.jpg'}):\n\n{markdown_table(rows)}\n")
    before, after = ious
    if after < before + 0.002:
        print("The tuned model is no better than the shipped one. Try more photos or minutes, or check the labels.")
    else:
        print(f"{(after - before) / (1 - before):.0%} of the IoU shortfall is gone. Use it with: lift --model {folder}")


def main(arguments: Sequence[str] | None = None) -> None:
    data = "COCO JSON; a folder with images/ and masks/; or a folder of RGBA cutouts"
    parser = run_parser("Fine-tune lift on your own photos.", minutes=10, batch=8, data=data)
    parser.add_argument("--categories", nargs="+", default=[], metavar="NAME", help="the COCO categories to lift")
    parser.set_defaults(rate=0.5)
    options = parse_run_options(parser, arguments)
    options.out = options.out.absolute()
    if options.data.is_dir() and options.out.resolve().is_relative_to(options.data.resolve()):
        parser.error("--out must be outside the data's folder")
    try:
        items = read_user_set(options.data, options.categories)
        training, held_out = split(items)
        claim_folder(options.out, items)
        empty = sum(not item.has_subject for item in items)
        print(f"{len(training)} photos to train on and {len(held_out)} held out; {empty} have no subject")
        rng, mix = np.random.default_rng(0), UserMix(held_out)
        photos = [mix.photo(rng, item)[0] for item in held_out]
        tune(training, held_out, photos, options)
        export(photos, options.out)
        compare(photos, options.out)
    except (lift.LiftError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command again to resume.")


if __name__ == "__main__":
    main()
