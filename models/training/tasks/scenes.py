"""Draw large scenes, and store each with what the matting network made of it, for the edge and zoom stages."""

from __future__ import annotations

import shutil
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from lift.runtime.contract import SIZE
from models.checkpoint import FILE_NAMES
from models.data.layer import Layer, resize, to_bytes
from models.data.patches import Scene, write_scene
from models.data.samples import Sample, Samples
from models.data.sets import digest_of, list_examples
from models.networks.matting import LiftNetwork
from models.training.feed import made_ahead, planes
from models.training.hardware import mixed_precision
from models.training.losses import soft_iou
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting

SIDE = 2 * SIZE
# Half the network's size stands in for a photo twice as large.
NETWORK_SIDES = (SIZE, SIZE, SIZE // 2)
MIN_IOU = 0.5
HELD_OUT_SHARE = 0.03


@torch.no_grad()
def with_matte(network: LiftNetwork, sample: Sample, side: int) -> Scene | None:
    """None if the network took something else for the subject."""
    layer = sample.layer
    if not sample.exact:  # such a photo is small, and the network has learned its mask
        layer, side = Layer(*[resize(part, SIZE, SIZE) for part in layer]), SIZE // 2
    image, truth = (planes([resize(part, side, side)]).to(next(network.parameters()).device) for part in layer)
    with mixed_precision(image.device):
        alpha = network(image).matte.float().sigmoid()
    matte = to_bytes(255 * alpha[0, 0].cpu().numpy())
    return Scene(layer, matte, sample.exact) if soft_iou(alpha, truth / 255) > MIN_IOU else None


def clear_if_stale(folder: Path, checkpoint: Path) -> None:
    """Later stages learn to mend this network's mistakes, so another's mattes are of no use to them."""
    record, digest = folder / "matted-by", digest_of(checkpoint)
    if record.exists() and record.read_text() != digest:
        shutil.rmtree(folder)
    folder.mkdir(parents=True, exist_ok=True)
    record.write_text(digest)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    network = run.require(LiftNetwork())
    for name, share in (("held-out-scenes", HELD_OUT_SHARE), ("scenes", 1)):
        samples, folder = run.samples(stage, held_out=share < 1), run.set_folder(name)
        clear_if_stale(folder, run.folder / FILE_NAMES[LiftNetwork])
        written = list_examples(folder)
        # The last one is drawn again, as it may have been cut short.
        numbers = range(int(written[-1].image.stem[:6]) if written else 0, round(share * stage.samples) + 4)

        def draw(number: int, samples: Samples = samples) -> Sample:
            return samples(np.random.default_rng([run.recipe.seed, number]), SIDE)

        drawn = made_ahead(draw, numbers, run.hardware)
        for number, sample in zip(tqdm(numbers, name, mininterval=5), drawn, strict=True):
            if scene := with_matte(network, sample, NETWORK_SIDES[number % len(NETWORK_SIDES)]):
                write_scene(folder, number, scene)
            sitting.check_time()
