"""Train a teacher, and have it label the stage's `sets`. The photos that it is sure of become the set `taught`."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from lift.matting.clean import cleaned
from lift.runtime.contract import SIZE
from models.data.samples import unchanged
from models.data.sets import Example, list_examples, new_set, read_layer, write_file, write_mask
from models.networks.matting import LiftNetwork
from models.networks.teacher import Teacher
from models.training.echoes import reframed, with_echoes
from models.training.feed import made_ahead
from models.training.hardware import mixed_precision, move_to
from models.training.losses import soft_iou
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks.matting import held_out_samples, matting_task, to_batch

MIN_CONFIDENCE = 0.6
# The IoU of its mattes for a photo and for the mirror image, under which it is guessing.
MIN_AGREEMENT = 0.8


def keep_if_sure(folder: Path, image: Path, alpha: np.ndarray, confidence: float, agreement: float) -> bool:
    """A photo that it calls empty is dropped too: it overlooks the very subjects that the gate finds hard."""
    if confidence < MIN_CONFIDENCE or agreement < MIN_AGREEMENT or not (matte := cleaned(alpha)).any():
        return False
    write_file(folder / "images" / image.name, image.read_bytes())
    write_mask(folder, image.stem, matte)
    return True


@torch.no_grad()
def label(run: Run, teacher: LiftNetwork, examples: list[Example], size: int) -> int:
    """Returns how many were kept."""
    groups = [examples[start : start + size] for start in range(0, len(examples), size)]
    batches = made_ahead(
        lambda at: to_batch([unchanged(read_layer(each, SIZE)) for each in groups[at]]),
        range(len(groups)),
        run.hardware,
    )
    kept = []
    with new_set(run.set_folder("taught")) as folder, ThreadPoolExecutor() as pool:
        for group, batch in zip(tqdm(groups, desc="labelling", mininterval=5), batches, strict=True):
            with mixed_precision(batch.image.device):
                prediction = teacher(torch.cat([batch.image, batch.image.flip(3)]))
            straight, mirrored = prediction.matte.float().sigmoid().chunk(2)
            alphas = ((straight + mirrored.flip(3)) / 2)[:, 0].cpu().numpy()
            confidences = prediction.subject.float().view(2, -1).mean(0).sigmoid().tolist()
            verdicts = zip(group, alphas, confidences, soft_iou(straight, mirrored.flip(3)).tolist(), strict=True)
            kept += [pool.submit(keep_if_sure, folder, each.image, *verdict) for each, *verdict in verdicts]
        return sum(each.result() for each in kept)


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    teacher = move_to(Teacher(run.require(LiftNetwork()), stage.backbone), run.hardware)
    task = matting_task(run, stage, teacher, run.samples(stage), held_out_samples(run.samples(stage, held_out=True)))
    parts = {"backbone": teacher.upper_backbone(), "decoder": teacher.heads()}
    # Its last weights do the labelling, and it is no part of the run's set.
    sitting.train(
        replace(task, parts=parts, feed=lambda first: with_echoes(task.feed(first), reframed), save_best=lambda: None)
    )
    examples = [each for folder in run.extra_sets(stage) for each in list_examples(folder)]
    print(f"labelled {label(run, teacher.eval(), examples, stage.batch)} of {len(examples)} photos")
