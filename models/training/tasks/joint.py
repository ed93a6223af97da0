"""Train the matting and touch networks together. This suits a GPU.

The touch network's loss reaches the encoder, which so learns to tell one thing from the next.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lift.runtime.contract import SIZE
from lift.runtime.prompt import ACROSS_MAP
from models.data.layer import Random
from models.data.samples import Samples
from models.data.touch_scenes import TouchScenes
from models.data.touches import Encoded, Touch, draw_touch, imagined_matte, things_in
from models.networks.matting import LiftNetwork
from models.networks.touch import TouchNetwork
from models.training.feed import planes, seeded_feed
from models.training.hardware import mixed_precision
from models.training.losses import Batch, matting_loss
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks import matting as matting_task
from models.training.tasks import touch as touch_task
from models.training.trainer import Task

SAMPLES_PER_SCENE = 3
TOUCHES_PER_SCENE = 4
ECHO_DELAY = 24


class JointBatch(NamedTuple):
    """Each of the `scenes` has TOUCHES_PER_SCENE consecutive `prompts` and `masks`."""

    matting: Batch
    scenes: Tensor
    prompts: Tensor
    masks: Tensor


def draw_batch(rng: Random, samples: Samples, scenes: TouchScenes, size: int) -> JointBatch:
    images: list[np.ndarray] = []
    touches: list[Touch] = []
    while len(images) < max(size // SAMPLES_PER_SCENE, 1):
        scene = scenes(rng)
        if things := things_in(scene):
            images.append(scene.image)
            touchable = Encoded([], imagined_matte(rng, things), things, scene.is_complete)
            touches += [draw_touch(rng, touchable) for _ in range(TOUCHES_PER_SCENE)]
    return JointBatch(
        matting_task.to_batch([samples(rng, SIZE) for _ in range(size)]),
        planes(images),
        planes([touch.prompt.transpose(1, 2, 0) for touch in touches]).half(),
        planes([touch.mask for touch in touches]),
    )


def mirrored(batch: JointBatch) -> JointBatch:
    prompts = batch.prompts.flip(3)
    prompts[:, ACROSS_MAP] *= -1
    matting = batch.matting._replace(image=batch.matting.image.flip(3), alpha=batch.matting.alpha.flip(3))
    return JointBatch(matting, batch.scenes.flip(3), prompts, batch.masks.flip(3))


def with_echoes(batches: Iterator[JointBatch]) -> Iterator[JointBatch]:
    """Each batch again, later and mirrored, because a GPU learns faster than its cores can draw (Choi et al. 2019)."""
    waiting: deque[JointBatch] = deque()
    for batch in batches:
        yield batch
        waiting.append(batch)
        if len(waiting) > ECHO_DELAY:
            yield mirrored(waiting.popleft())


def joint_loss(matting: LiftNetwork, touch: TouchNetwork, batch: JointBatch) -> Tensor:
    count = len(batch.matting.image)
    with mixed_precision(batch.scenes.device):
        images = matting.normalise(torch.cat([batch.matting.image, batch.scenes]))
        scales = matting.encode(images)
        prediction = matting.decode(images[:count], [scale[:count] for scale in scales])
    features = [scale[count:].repeat_interleave(TOUCHES_PER_SCENE, dim=0) for scale in scales[:4]]
    touches = touch_task.TouchBatch([batch.prompts, *features], batch.masks)
    return matting_loss(prediction, batch.matting) + 0.5 * touch_task.touch_loss(touch, touches)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    """`samples` is how many held-out scenes to score the touch network on."""
    matting, touch = run.require(LiftNetwork()), run.load(TouchNetwork())
    scenes, held_out = (TouchScenes(run.samples(stage, side), run.extra_sets(stage)) for side in (False, True))
    held_out_photos = matting_task.held_out_samples(held_out.samples)
    fresh = seeded_feed(lambda rng: draw_batch(rng, scenes.samples, scenes, stage.batch), run)
    loss = run.hardware.compiled(joint_loss)

    def validate() -> dict[str, float]:
        figures = matting_task.validate(matting, held_out_photos)
        touched = touch_task.validate(touch, touch_task.encode_scenes(matting, held_out, stage.samples, seed=0))
        return figures | {"score": (2 * figures["score"] + touched) / 3, "touch iou": touched}

    task = Task(
        nn.ModuleList([matting, touch]),
        {**matting_task.parts_of(matting), "touch": touch.parameters()},
        feed=lambda first: with_echoes(fresh(first)),
        loss=lambda batch: loss(matting, touch, batch),
        validate=validate,
        save_best=lambda: run.save(matting, touch),
    )
    sitting.train(task)
