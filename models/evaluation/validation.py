"""How good a model is on the held-out photos, through the public API. Every figure is an error."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tqdm import tqdm

import lift
from lift.imaging.geometry import fitted
from lift.lifter import MIN_CONFIDENCE
from lift.runtime.prompt import deepest_point
from models.data.camera import border
from models.data.kinds import synset_kind
from models.data.layer import Layer, resize
from models.data.sets import one_side, read_layer
from models.evaluation.clicks import next_click
from models.evaluation.metrics import edge_error, iou

ROUGH_SIDE = 64
POOR = 0.1  # the IoU that a cutout lacks, when it is worth a click
# How much worse a figure may get by chance, given how few photos it rests on.
TOLERANCES = {
    "1 - IoU": 0.002,
    "1 - IoU, in a border": 0.005,
    "edge": 0.001,
    "edge, best": 0.001,
    "edge, from a mask": 0.002,
    "1 - touch IoU": 0.01,
    "1 - click IoU": 0.002,
    "kind": 0.02,
    "gate": 0.01,
}


def touch_iou(result: lift.Result, truth: np.ndarray) -> float:
    (x, y), _ = deepest_point(truth > 0.5)
    touched = result.at(x * truth.shape[1] - 0.5, y * truth.shape[0] - 0.5)
    return iou(touched.alpha, truth) if touched else 0.0


def rough_mask(mask: np.ndarray) -> np.ndarray:
    return resize(mask, *fitted(mask.shape[1], mask.shape[0], ROUGH_SIDE))


def held_out_errors(model: Path | None, data: Path) -> dict[str, float]:
    """`model` is an export's folder, or None for the shipped one."""
    fast, best = (lift.Lifter(model, min_confidence=0, detail=detail) for detail in ("fast", "best"))
    errors: dict[str, list[float]] = {name: [] for name in (*TOLERANCES, "duts", "aim", "refused")}

    def photos(name: str) -> Iterator[tuple[str, Layer]]:
        examples = one_side(data / "train" / name, held_out=True)
        return ((each.image.stem, read_layer(each, np.inf)) for each in tqdm(examples, name, leave=False, disable=None))

    for index, (name, (photo, mask)) in enumerate(photos("duts")):
        result, truth = fast(photo), mask / np.float32(255)
        errors["duts"].append(1 - iou(result.alpha, truth))
        errors["refused"].append(result.confidence < MIN_CONFIDENCE)
        if index % 3 == 0:
            errors["1 - touch IoU"].append(1 - touch_iou(result, truth))
        if index % 3 == 1:
            bordered = border(np.random.default_rng(index), Layer(photo, mask))
            errors["1 - IoU, in a border"].append(
                1 - iou(fast(bordered.colour).alpha, bordered.alpha / np.float32(255))
            )
        # Over all the photos, or a model with fewer poor cutouts would be judged on harder ones.
        click = errors["duts"][-1] > POOR and next_click(result.alpha, truth > 0.5)
        errors["1 - click IoU"].append(1 - iou((click.on(result) if click else result).alpha, truth))
        if (kind := synset_kind(name.split("_")[0])) and (subject := result.select()):
            errors["kind"].append(subject.kind != kind)
    for _, (photo, mask) in photos("aim"):
        alpha, truth = fast(photo).alpha, mask / np.float32(255)
        errors["aim"].append(1 - iou(alpha, truth))
        errors["edge"].append(edge_error(alpha, truth))
        errors["edge, best"].append(edge_error(best(photo).alpha, truth))
        errors["edge, from a mask"].append(edge_error(fast(photo, mask=rough_mask(mask)).alpha, truth))
    errors["1 - IoU"] = [float(np.mean(errors[name])) for name in ("duts", "aim")]
    errors["passed"] = [fast(each.colour).confidence >= MIN_CONFIDENCE for _, each in photos("textures")]
    # As in calibration, nine photos in ten are taken to have a subject.
    errors["gate"] = [0.9 * float(np.mean(errors["refused"])) + 0.1 * float(np.mean(errors["passed"]))]
    return {name: float(np.mean(values)) for name, values in errors.items() if values}


def worse_figures(new: dict[str, float], old: dict[str, float]) -> list[str]:
    return [name for name, slack in TOLERANCES.items() if name in old and not new[name] <= old[name] + slack]
