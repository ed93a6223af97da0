"""Have the matting network label the stage's `sets`, which become the set `self-labelled`.

A short run on other data makes the network take in more of whatever it doubts. Its own earlier answers hold it in
place, so the doubtful photos matter most, and they are kept with their soft mattes.
"""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from tqdm import tqdm

from lift.matting.clean import cleaned
from lift.runtime.contract import SIZE
from models.data.samples import unchanged
from models.data.sets import list_examples, new_set, read_layer, write_file, write_mask
from models.networks.matting import LiftNetwork
from models.training.feed import made_ahead
from models.training.hardware import mixed_precision
from models.training.losses import soft_iou
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.tasks.matting import to_batch


class Answer(NamedTuple):
    """The mean of those for a photo and for its mirror image. `agreement` is the IoU of their mattes."""

    alpha: np.ndarray
    confidence: float
    agreement: float


def keep(folder: Path, image: Path, alpha: np.ndarray) -> bool:
    """A photo with an empty matte is dropped: a network overlooks the very subjects that the gate finds hard."""
    if not (matte := cleaned(alpha)).any():
        return False
    write_file(folder / "images" / image.name, image.read_bytes())
    write_mask(folder, image.stem, matte)
    return True


@torch.no_grad()
def label(run: Run, stage: Stage, network: LiftNetwork, name: str, wanted: Callable[[Answer], bool]) -> None:
    examples = [each for folder in run.extra_sets(stage) for each in list_examples(folder)]
    groups = [examples[start : start + stage.batch] for start in range(0, len(examples), stage.batch)]
    batches = made_ahead(
        lambda at: to_batch([unchanged(read_layer(each, SIZE)) for each in groups[at]]),
        range(len(groups)),
        run.hardware,
    )
    kept = []
    with new_set(run.set_folder(name)) as folder, ThreadPoolExecutor() as pool:
        for group, batch in zip(tqdm(groups, desc="labelling", mininterval=5), batches, strict=True):
            with mixed_precision(batch.image.device):
                prediction = network(torch.cat([batch.image, batch.image.flip(3)]))
            straight, mirrored = prediction.matte.float().sigmoid().chunk(2)
            alphas = ((straight + mirrored.flip(3)) / 2)[:, 0].cpu().numpy()
            confidences = prediction.subject.float().view(2, -1).mean(0).sigmoid().tolist()
            answers = map(Answer, alphas, confidences, soft_iou(straight, mirrored.flip(3)).tolist())
            pairs = zip(group, answers, strict=True)
            kept += [pool.submit(keep, folder, each.image, answer.alpha) for each, answer in pairs if wanted(answer)]
        print(f"labelled {sum(each.result() for each in kept)} of {len(examples)} photos")


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    label(run, stage, run.require(LiftNetwork()).eval(), "self-labelled", lambda answer: True)
