"""Fine-tune lift on your own photos: python -m models.finetune DATA --out DIR"""

from __future__ import annotations

import argparse
import hashlib
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

import lift
from lift.lifter import MIN_CONFIDENCE
from models.checkpoint import FILE_NAMES, SHIPPED, set_at
from models.data.layer import Layer
from models.data.samples import unchanged
from models.data.user_samples import UserMix, split
from models.data.user_set import Item, read_user_set
from models.evaluation.scores import score, summarise
from models.evaluation.sheets import on_backdrop, write_sheet
from models.evaluation.tables import markdown_table
from models.networks.correct import CorrectionNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.zoom import ZoomNetwork
from models.training.hardware import Hardware, add_hardware_arguments
from models.training.recipe import RECIPES, Recipe, Stage, read_recipe
from models.training.run import Run
from models.training.stages import Sitting, run_stage
from models.training.tasks.matting import matting_task
from models.training.tasks.touch import encode_scenes, touch_task

USUAL_RATE = 0.5  # what --rate is when the recipe's rates are used as they stand
MAX_TOUCH_SCENES = 4000
SHEET_ROWS = 8


def recipe_for(options: argparse.Namespace) -> Recipe:
    stages = read_recipe(RECIPES / "finetune.toml").stages
    stretch = options.minutes / sum(stage.minutes or 0 for stage in stages.values())

    def adjusted(stage: Stage) -> Stage:
        changes = {
            "minutes": stretch * (stage.minutes or 0),
            "samples": min(round(stretch * stage.samples), MAX_TOUCH_SCENES) + 4,
            "rates": {part: rate * options.rate / USUAL_RATE for part, rate in stage.rates.items()},
            "batch": options.batch,
        }
        return stage.model_copy(update=changes)

    return Recipe(seed=options.seed, stages={name: adjusted(stage) for name, stage in stages.items()})


def digest_of(items: list[Item]) -> str:
    digest = hashlib.sha256()
    for item in items:
        digest.update(item.photo.tobytes() + item.planes.tobytes())
    return digest.hexdigest()


def tune(run: Run, training: list[Item], held_out: list[Item], photos: list[Layer]) -> None:
    def matting(run: Run, stage: Stage, sitting: Sitting) -> None:
        groups = {"photos": [unchanged(photo) for photo in photos]}
        sitting.train(matting_task(run, stage, run.load(LiftNetwork()), UserMix(training), groups))

    def touch(run: Run, stage: Stage, sitting: Sitting) -> None:
        network = run.load(LiftNetwork())
        scenes = encode_scenes(network, UserMix(training).scene, stage.samples, run.recipe.seed)
        tests = encode_scenes(network, UserMix(held_out).scene, stage.samples // 8 + 4, seed=0)
        if not (scenes and tests):
            raise lift.LiftError("the subjects are too small to tune touch selection on: crop the photos closer")
        sitting.train(touch_task(run, stage, scenes, tests))

    for name, stage in run.recipe.stages.items():
        run_stage(run, name, perform={"matting": matting, "touch": touch}[stage.task])


def export(checkpoint: Path, photos: list[Layer], folder: Path) -> Path:
    """As a command, because the exporter imports this package and not the other way round."""
    with tempfile.TemporaryDirectory() as scratch:  # not in the folder, which people pass on
        for index, photo in enumerate(photos[:4]):
            Image.fromarray(photo.colour).save(Path(scratch, f"{index}.png"))
        arguments = ["--checkpoint", checkpoint.absolute(), "--out", folder, "--photos", scratch]
        command = [sys.executable, "-m", "export", *map(str, arguments), "--formats", "fp32", "--overwrite"]
        if subprocess.run(command, cwd=Path(__file__).parents[1]).returncode:
            raise lift.LiftError(f"{checkpoint} did not export")
    return folder


def compare(photos: list[Layer], start: Path | None, folder: Path) -> None:
    """The starting model (None: the shipped one) and the tuned one on the held-out photos, through the public API."""
    rows, ious = [], []
    sheet = [
        [("photo", Image.fromarray(each.colour)), ("truth", on_backdrop(each.colour, each.alpha / 255))]
        for each in photos[:SHEET_ROWS]
    ]
    for name, model in (("before", start), ("after", folder)):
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
        print("The tuned model is no better than it was. Try more photos or minutes, or check the labels.")
    else:
        print(f"{(after - before) / (1 - before):.0%} of the IoU shortfall is gone. Use it with: lift --model {folder}")


def parse_arguments(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Fine-tune lift on your own photos. The same command resumes.")
    parser.add_argument(
        "data", type=Path, help="COCO JSON; a folder with images/ and masks/; or a folder of RGBA cutouts"
    )
    parser.add_argument("--out", type=Path, required=True, help="the folder for the tuned model")
    parser.add_argument("--minutes", type=float, default=10, help="training time in all (default: %(default)s)")
    parser.add_argument("--categories", nargs="+", default=[], metavar="NAME", help="the COCO categories to lift")
    parser.add_argument("--start-from", type=Path, help="a checkpoint, or its folder (default: the shipped one)")
    parser.add_argument(
        "--rate", type=float, default=USUAL_RATE, help="scales the learning rates (default: %(default)s)"
    )
    parser.add_argument("--batch", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    add_hardware_arguments(parser)
    options = parser.parse_args(arguments)
    if not (options.minutes > 0 and options.rate > 0) or options.batch < 2:
        parser.error("--minutes and --rate must be over 0, and --batch 2 or more")
    options.out = options.out.absolute()
    if options.data.is_dir() and options.out.resolve().is_relative_to(options.data.resolve()):
        parser.error("--out must be outside the data's folder")
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options = parse_arguments(arguments)
    try:
        items = read_user_set(options.data, options.categories)
        training, held_out = split(items)
        start = set_at(options.start_from or SHIPPED)
        for network in (ZoomNetwork, CorrectionNetwork, KindNetwork):
            start.pop(FILE_NAMES[network], None)  # it fits only the old encoder, and lift has the two together
        run = Run(
            options.out, recipe_for(options), options.data, Hardware(options.device, options.workers, options.compile)
        )
        run.open(start)
        run.record_inputs({"photos": digest_of(items)})
        empty = sum(not item.has_subject for item in items)
        print(f"{len(training)} photos to train on and {len(held_out)} held out; {empty} have no subject")
        rng, mix = np.random.default_rng(0), UserMix(held_out)
        photos = [mix.photo(rng, item)[0] for item in held_out]
        tune(run, training, held_out, photos)
        before = export(options.start_from, photos, options.out / "before") if options.start_from else None
        compare(photos, before, export(options.out, photos, options.out))
    except (lift.LiftError, OSError) as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run the same command again to resume.")


if __name__ == "__main__":
    main()
