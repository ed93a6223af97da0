"""Train a teacher, and have it label the unlabelled sets: python -m models.teach DATA --out RUN

Photos whose subject it is sure of go to DATA/taught, and those that it is sure have none to DATA/taught-empty.
Both sets are replaced.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from lift.contract import SIZE
from lift.decide import decide
from models.checkpoint import SHIPPED
from models.data.samples import TAUGHT, TAUGHT_EMPTY, TrainingMix
from models.data.sets import add_example, list_examples, new_set, read_layer
from models.feed import made_ahead
from models.losses import soft_iou
from models.network import LiftNetwork
from models.options import parse_run_options, run_parser
from models.teacher import BACKBONE, Teacher
from models.train import DECODER_RATE, held_out_samples, matting_task, to_batch, unchanged
from models.trainer import Trainer, mixed_precision

SETS_TO_LABEL = ("unlabelled-*", "coco-*")  # COCO marks every thing, not the subject
BACKBONE_RATE = 4e-5
SURELY_EMPTY, SURELY_SUBJECT = 0.15, 0.6
# The IoU of its mattes for a photo and for the mirror image, under which it is guessing.
LEAST_AGREEMENT = 0.8


def file_photo(homes: dict[str, Path], image: Path, alpha: np.ndarray, confidence: float, agreement: float) -> str:
    """Add the photo to the set that it belongs in, and name that."""
    if confidence < SURELY_EMPTY:
        add_example(homes[TAUGHT_EMPTY], image, None)
        return TAUGHT_EMPTY
    if confidence > SURELY_SUBJECT and agreement > LEAST_AGREEMENT and (matte := decide(alpha)).any():
        add_example(homes[TAUGHT], image, matte)
        return TAUGHT
    return "unsure"


@torch.no_grad()
def label(teacher: LiftNetwork, options: argparse.Namespace) -> Counter[str]:
    folders = (folder for pattern in SETS_TO_LABEL for folder in sorted(options.data.glob(pattern)))
    examples = [each for folder in folders for each in list_examples(folder)]
    groups = [examples[start : start + options.batch] for start in range(0, len(examples), options.batch)]
    batches = made_ahead(
        lambda at: to_batch([unchanged(read_layer(each, SIZE)) for each in groups[at]]), range(len(groups)), options
    )
    teacher.eval()
    filed = []
    with (
        new_set(options.data / TAUGHT) as taught,
        new_set(options.data / TAUGHT_EMPTY) as empty,
        ThreadPoolExecutor() as pool,
    ):
        homes = {TAUGHT: taught, TAUGHT_EMPTY: empty}
        for group, batch in zip(tqdm(groups, desc="labelling", mininterval=5), batches, strict=True):
            with mixed_precision(batch.image.device):
                prediction = teacher(torch.cat([batch.image, batch.image.flip(3)]))
            straight, mirrored = prediction.matte.float().sigmoid().chunk(2)
            alphas = ((straight + mirrored.flip(3)) / 2)[:, 0].cpu().numpy()
            confidences = prediction.subject.float().view(2, -1).mean(0).sigmoid().tolist()
            verdicts = zip(group, alphas, confidences, soft_iou(straight, mirrored.flip(3)).tolist(), strict=True)
            filed += [pool.submit(file_photo, homes, each.image, *verdict) for each, *verdict in verdicts]
        return Counter(each.result() for each in filed)


def train_teacher(options: argparse.Namespace) -> Teacher:
    teacher = Teacher(options.start_from or SHIPPED / "lift.safetensors", options.backbone)
    learning = [(name.startswith("backbone."), each) for name, each in teacher.named_parameters() if each.requires_grad]
    groups = [
        {"params": [each for is_backbone, each in learning if is_backbone == side], "lr": options.rate * rate}
        for side, rate in ((True, BACKBONE_RATE), (False, 0.4 * DECODER_RATE))
    ]
    task = matting_task(teacher, groups, TrainingMix(options.data), held_out_samples(options.data), options)
    Trainer(task, options.out).run(options.minutes, validations=1)
    return teacher


def main(arguments: Sequence[str] | None = None) -> None:
    parser = run_parser("Train a teacher, and have it label the unlabelled sets.", minutes=3, batch=24)
    parser.add_argument("--backbone", default=BACKBONE, help="a DINOv2 model's name or folder (default: %(default)s)")
    options = parse_run_options(parser, arguments)
    print(dict(label(train_teacher(options), options)))


if __name__ == "__main__":
    main()
