"""Train the matting, touch, zoom and edge networks together, after `scenes`. This suits a GPU.

The touch and zoom networks' losses reach the encoder, which so learns to tell one thing from the next, and to see edges
up close.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lift.runtime.contract import SIZE, TILE
from lift.runtime.prompt import ACROSS_MAP
from models.checkpoint import FILE_NAMES, load_checkpoint, save_checkpoint
from models.data.layer import Random
from models.data.sets import Example
from models.data.touch_scenes import TouchScenes
from models.data.touches import Encoded, Touch, draw_touch, imagined_matte, things_in
from models.networks.correct import CorrectionNetwork
from models.networks.edges import EdgeNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomNetwork
from models.training import patch_batches
from models.training.echoes import recoloured, reframed, with_echoes
from models.training.feed import planes, seeded_feed
from models.training.hardware import mixed_precision
from models.training.losses import Batch, matting_loss
from models.training.realign import refit
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks import edges as edge_task
from models.training.tasks import matting as matting_task
from models.training.tasks import touch as touch_task
from models.training.tasks import zoom as zoom_task
from models.training.trainer import Task

SAMPLES_PER_SCENE, TOUCHES_PER_SCENE = 4, 4
PATCHES_PER_SAMPLE = 2 / 3
CUT = zoom_task.CUT._replace(side=TILE)
# At the best detail, the edge network is given the zoomed pass's matte.
ZOOMED_SHARE = 0.25
TOUCH_WEIGHT, ZOOM_WEIGHT, EDGE_WEIGHT = 0.5, 0.8, 0.2


class Networks(NamedTuple):
    matting: LiftNetwork
    touch: TouchNetwork
    zoom: ZoomNetwork
    edges: EdgeNetwork


class JointBatch(NamedTuple):
    """Each of the `scenes` has TOUCHES_PER_SCENE consecutive `prompts` and `masks`."""

    matting: Batch
    scenes: Tensor
    prompts: Tensor
    masks: Tensor
    patches: patch_batches.PatchBatch


def draw_batch(rng: Random, scenes: TouchScenes, stored: list[Example], size: int) -> JointBatch:
    images: list[np.ndarray] = []
    touches: list[Touch] = []
    while len(images) < max(size // SAMPLES_PER_SCENE, 1):
        scene = scenes(rng)
        if things := things_in(scene):
            images.append(scene.image)
            touchable = Encoded([], imagined_matte(rng, things), things, scene.is_complete)
            touches += [draw_touch(rng, touchable) for _ in range(TOUCHES_PER_SCENE)]
    return JointBatch(
        matting_task.to_batch([scenes.samples(rng, SIZE) for _ in range(size)]),
        planes(images),
        planes([touch.prompt.transpose(1, 2, 0) for touch in touches]).half(),
        planes([touch.mask for touch in touches]),
        patch_batches.draw_batch(rng, stored, round(PATCHES_PER_SAMPLE * size), CUT, zoom_task.ROUGH_SHARE),
    )


def varied(batch: JointBatch) -> JointBatch:
    prompts = batch.prompts.flip(3)
    prompts[:, ACROSS_MAP] *= -1
    sides = (3, 2) if torch.rand(()) < 0.2 else (3,) if torch.rand(()) < 0.7 else ()
    photo, truth, coarse = (each.flip(sides) for each in batch.patches[:3])
    patches = patch_batches.PatchBatch(recoloured(photo), truth, coarse, batch.patches.exact)
    return JointBatch(reframed(batch.matting), recoloured(batch.scenes.flip(3)), prompts, batch.masks.flip(3), patches)


def outline_loss(networks: Networks, patches: patch_batches.PatchBatch) -> Tensor:
    logits = zoom_task.logits_of(networks.matting, networks.zoom, patches)
    count = round(ZOOMED_SHARE * len(logits))
    coarse = torch.cat([255 * logits[:count].detach().sigmoid(), patches.coarse[count:].float()])
    mended = patch_batches.PatchBatch(patches.photo, patches.truth, coarse, patches.exact)
    # At full size a patch costs four times as much, so half of them will do.
    some = patch_batches.PatchBatch(*[each[::2] for each in mended])
    edges = edge_task.edge_loss(networks.edges, some, 1) + edge_task.edge_loss(networks.edges, mended, 2)
    return ZOOM_WEIGHT * zoom_task.zoom_loss(logits, patches) + EDGE_WEIGHT * edges


def joint_loss(networks: Networks, batch: JointBatch) -> Tensor:
    matting, count = networks.matting, len(batch.matting.image)
    with mixed_precision(batch.scenes.device):
        images = matting.normalise(torch.cat([batch.matting.image, batch.scenes]))
        scales = matting.encode(images)
        prediction = matting.decode(images[:count], [scale[:count] for scale in scales])
    features = [scale[count:].repeat_interleave(TOUCHES_PER_SCENE, dim=0) for scale in scales[:4]]
    touch = touch_task.touch_loss(networks.touch, touch_task.TouchBatch([batch.prompts, *features], batch.masks))
    return matting_loss(prediction, batch.matting) + TOUCH_WEIGHT * touch + outline_loss(networks, batch.patches)


def load_networks(run: Run) -> Networks:
    matting = run.require(LiftNetwork())
    zoom = run.load(ZoomNetwork().starting_from(matting))
    return Networks(matting, run.load(TouchNetwork()), zoom, run.load(EdgeNetwork()))


def validator(run: Run, stage: Stage, networks: Networks) -> Callable[[], dict[str, float]]:
    matting, touch, zoom, edges = networks
    scenes = TouchScenes(run.samples(stage, held_out=True), run.extra_sets(stage))
    photos, patches = matting_task.held_out_samples(scenes.samples), patch_batches.held_out_batches(run, CUT)

    def validate() -> dict[str, float]:
        figures = matting_task.validate(matting, photos)
        others = {
            "touch iou": touch_task.validate(touch, touch_task.encode_scenes(matting, scenes, stage.samples, seed=0)),
            "zoom": zoom_task.validate(matting, zoom, patches)["score"],
            "edges": edge_task.validate(edges, [(each, 1) for each in patches])["score"],
        }
        return figures | others | {"score": figures["score"] + float(np.mean(list(others.values()))) / 2}

    return validate


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    """`samples` is how many held-out scenes to score the touch network on."""
    networks, loss = load_networks(run), run.hardware.compiled(joint_loss)
    scenes, stored = TouchScenes(run.samples(stage), run.extra_sets(stage)), patch_batches.stored_scenes(run, "scenes")
    fresh = seeded_feed(lambda rng: draw_batch(rng, scenes, stored, stage.batch), run)

    # The run's own files stay as they were until the end, so that a resumed stage still has its start.
    def save_best() -> None:
        for each in networks:
            save_checkpoint(each, sitting.folder / FILE_NAMES[type(each)])

    helpers = {name: each.parameters() for name, each in networks._asdict().items() if each is not networks.matting}
    task = Task(
        nn.ModuleList(networks),
        {**matting_task.parts_of(networks.matting), **helpers},
        feed=lambda first: with_echoes(fresh(first), varied),
        loss=lambda batch: loss(networks, batch),
        validate=validator(run, stage, networks),
        save_best=save_best,
    )
    sitting.train(task)
    best = [load_checkpoint(each, sitting.folder) for each in networks]
    photos = (batch.matting.image for batch in fresh(0))
    refit(run, networks.matting, (CorrectionNetwork, KindNetwork), photos, stage.batch)
    run.save(*best)
