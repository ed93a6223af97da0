"""Cut out a catalogue with Ray Data: python examples/ray_cutouts.py PHOTOS OUT

Writes OUT/cutouts/<photo's path>.png, and a Parquet table in OUT/results. Every node must see both folders.
"""

import sys
from pathlib import Path
from typing import Any

import ray

import lift

SUFFIXES = {".jpg", ".jpeg", ".png", ".heic", ".avif", ".webp", ".tif", ".tiff"}


class CutOut:
    def __init__(self, photos: Path, cutouts: Path) -> None:
        self.photos, self.cutouts = photos, cutouts
        self.lifter = lift.Lifter(threads=1)  # Ray gives each actor one core

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        record = {"photo": row["item"], "cutout": "", "found": False, "confidence": 0.0, "error": ""}
        try:
            result = self.lifter(self.photos / row["item"])
            record.update(found=result.found, confidence=result.confidence)
            if result.found:
                target = self.cutouts / f"{row['item']}.png"
                result.save(target, overwrite=True)  # Ray runs a task again if its node fails
                record["cutout"] = str(target)
        except lift.LiftError as error:
            record["error"] = str(error)
        return record


def cut_out_catalogue(photos: Path, out: Path) -> None:
    paths = (path for path in photos.rglob("*") if path.suffix.lower() in SUFFIXES and out not in path.parents)
    table = ray.data.from_items([str(path.relative_to(photos)) for path in paths]).map(
        CutOut,
        fn_constructor_args=(photos, out / "cutouts"),
        compute=ray.data.ActorPoolStrategy(min_size=1),
        num_cpus=1,
    )
    table.write_parquet(str(out / "results"), mode=ray.data.SaveMode.OVERWRITE)


if __name__ == "__main__":
    cut_out_catalogue(*(Path(argument).resolve() for argument in sys.argv[1:]))
