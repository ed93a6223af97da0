"""Train every layer of the matting and touch networks together: python -m models.train_joint DATA --out RUN

The touch network's loss reaches the encoder, which so learns to tell one thing from the next. This suits a GPU.
"""

from __future__ import annotations

import argparse
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lift.contract import SIZE
from lift.prompt import ACROSS_MAP
from models.checkpoint import load_pair, save_checkpoint
from models.data.layer import Random
from models.data.samples import TrainingMix
from models.data.scenes import SceneMix
from models.data.touches import Encoded, Touch, draw_touch, imagined_matte, things_in
from models.feed import planes, seeded_feed
from models.losses import Batch, matting_loss
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.touch_network import TouchNetwork
from models.train import ENCODER_RATE, held_out_samples, matting_groups, to_batch, validate
from models.train_touch import TouchBatch, touch_loss
from models.trainer import Task, Trainer, mixed_precision, move_to

SAMPLES_PER_SCENE = 3
TOUCHES_PER_SCENE = 4
EARLY_RATE, TOUCH_RATE = 0.4 * ENCODER_RATE, 2.5e-3
ECHO_DELAY = 24


class JointBatch(NamedTuple):
    """Each of the `scenes` has TOUCHES_PER_SCENE consecutive `prompts` and `masks`."""

    matting: Batch
    scenes: Tensor
    prompts: Tensor
    masks: Tensor


def draw_batch(rng: Random, samples: TrainingMix, scenes: SceneMix, size: int) -> JointBatch:
    images: list[np.ndarray] = []
    touches: list[Touch] = []
    while len(images) < max(size // SAMPLES_PER_SCENE, 1):
        scene = scenes(rng)
        if things := things_in(scene):
            images.append(scene.image)
            touchable = Encoded([], imagined_matte(rng, things), things, scene.is_complete)
            touches += [draw_touch(rng, touchable) for _ in range(TOUCHES_PER_SCENE)]
    return JointBatch(
        to_batch([samples(rng, SIZE) for _ in range(size)]),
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
    touches = TouchBatch([batch.prompts, *features], batch.masks)
    return matting_loss(prediction, batch.matting) + 0.5 * touch_loss(touch, touches)


def joint_task(options: argparse.Namespace) -> Task[JointBatch]:
    matting, touch = load_pair(options.start_from)
    both = nn.ModuleList([matting, touch])
    move_to(both, options.device)
    samples, scenes, held_out = TrainingMix(options.data), SceneMix(options.data), held_out_samples(options.data)
    fresh = seeded_feed(lambda rng: draw_batch(rng, samples, scenes, options.batch), options)
    mode = "reduce-overhead" if torch.device(options.device).type == "cuda" else None
    loss = torch.compile(joint_loss, disable=not options.compile, dynamic=False, mode=mode)

    def save() -> None:
        save_checkpoint(matting, options.out / "lift.safetensors")
        save_checkpoint(touch, options.out / "touch.safetensors")

    return Task(
        both,
        [
            *matting_groups(matting, options.rate),
            {"params": list(matting.encoder.early_stages().parameters()), "lr": options.rate * EARLY_RATE},
            {"params": list(touch.parameters()), "lr": options.rate * TOUCH_RATE},
        ],
        feed=lambda first: with_echoes(fresh(first)),
        loss=lambda batch: loss(matting, touch, batch),
        validate=lambda: validate(matting, held_out, options.device),
        save_best=save,
    )


def main(arguments: Sequence[str] | None = None) -> None:
    parser = run_parser("Train the matting and touch networks together.", minutes=20, batch=48)
    options = parse_run_options(parser, arguments)
    Trainer(joint_task(options), options.out).run(options.minutes, validations=6, from_baseline=True)


if __name__ == "__main__":
    main()
