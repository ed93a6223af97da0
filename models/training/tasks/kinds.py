"""Train the kind network on the frozen encoder's features, which are worked out once and stored at 0.2 MB a photo.

Each set gives up to `samples` views of each kind, and the mix as many graphics. COCO's sets are used whole.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from lift.io.files import atomic_file
from lift.runtime.contract import KIND_NAMES, KIND_SIZE, SIZE
from models.data.coco import CocoPhoto, coco_photos
from models.data.kinds import coco_labels, marks_only_people, photos_by_kind
from models.data.layer import Layer, Random, pick_weighted, resize, to_bytes
from models.data.samples import real_sample
from models.data.sets import Example, read_layer
from models.data.sources import TRAINING
from models.data.synthetic import backdrops
from models.data.synthetic.compose import compose, cut_out
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.training.feed import on_device, planes, seeded_feed
from models.training.hardware import mixed_precision
from models.training.recipe import Stage
from models.training.run import Run
from models.training.stages import Sitting
from models.training.trainer import Task

# The labels after the kinds. Where a set marks only people, the rest may be of any other kind.
BACKDROP, NOT_A_PERSON = len(KIND_NAMES), len(KIND_NAMES) + 1
SCENES, PEOPLE_SCENES, SCENE_WEIGHT = "coco", "coco-people", 3
STUDIO_SHARE = 0.2  # so that a plain backdrop says nothing of the kind
# Only COCO marks every thing. Elsewhere the backdrop may hold others.
UNMARKED_WEIGHT = 0.3
MAX_VIEWS = 3  # of one photo, where a set has few of its kind
MIN_CELLS = 2
SMOOTHING = 0.05


class Labelled(NamedTuple):
    """A photo at the network's size, and for each pixel the index of its kind, BACKDROP or NOT_A_PERSON."""

    image: np.ndarray
    labels: np.ndarray


class Batch(NamedTuple):
    """`shares` says how much of each cell each label covers, less what is in doubt."""

    terminal: Tensor
    deep: Tensor
    shares: Tensor


def of_one_kind(layer: Layer, kind: str) -> Labelled:
    return Labelled(layer.colour, np.where(layer.alpha > 127, KIND_NAMES.index(kind), BACKDROP))


def scene(rest: int, photo: CocoPhoto) -> Labelled:
    labels = cv2.resize(coco_labels(photo), (SIZE, SIZE), interpolation=cv2.INTER_NEAREST_EXACT)
    labels[labels == BACKDROP] = rest
    return Labelled(resize(read_layer(photo.example).colour, SIZE, SIZE), labels)


def subject(rng: Random, network: LiftNetwork, kind: str, is_cutout: bool, example: Example) -> Labelled:
    """A photo with no mask gets the network's own, from a quick look."""
    layer = read_layer(example, SIZE)
    if example.mask is None:
        image = planes([resize(layer.colour, SIZE // 2, SIZE // 2)]).to(next(network.parameters()).device)
        with mixed_precision(image.device):
            alpha = network(image).matte[0, 0].float().sigmoid().cpu().numpy()
        layer = layer._replace(alpha=resize(to_bytes(255 * alpha), *layer.alpha.shape[::-1]))
    if layer.alpha.max() == 255 and (is_cutout or rng.random() < STUDIO_SHARE):
        cutout = cut_out(layer, round(SIZE * rng.uniform(0.5, 0.95)), soft=is_cutout)
        return of_one_kind(compose(rng, [cutout], backdrops.studio(rng, SIZE)), kind)
    return of_one_kind(real_sample(rng, layer, SIZE).layer, kind)


def groups_of(run: Run, stage: Stage, network: LiftNetwork, held_out: bool) -> Iterator[tuple[str, Iterable[Labelled]]]:
    """The photos are read only when a group is gone through. Each has its own seed, so that resuming changes none."""
    seeded: Callable[[], Random] = partial(np.random.default_rng, run.recipe.seed)
    count = stage.samples // 8 + 1 if held_out else stage.samples
    scene_sets = [folder for folder in run.extra_sets(stage) if any(folder.glob("instances*.json"))]
    scenes = {photo.example.image.stem: photo for photo in coco_photos(scene_sets, held_out)}  # the sets overlap
    for name, rest in ((SCENES, BACKDROP), (PEOPLE_SCENES, NOT_A_PERSON)):
        if photos := [each for each in scenes.values() if marks_only_people(each) == (rest == NOT_A_PERSON)]:
            yield name, map(partial(scene, rest), photos)
    graphic = partial(run.samples(stage, held_out).graphic, seeded(), SIZE)
    yield "drawn", (of_one_kind(graphic().layer, "graphic") for _ in range(count))
    for folder in (each for each in run.extra_sets(stage) if each not in scene_sets):
        for kind, examples in photos_by_kind(seeded(), folder, held_out).items():
            view = partial(subject, seeded(), network, kind, TRAINING[folder.name].kind == "cutouts")
            yield f"{folder.name}-{kind}", map(view, (examples * MAX_VIEWS)[:count])


def encoded(network: LiftNetwork, photo: Labelled, backdrop_weight: float) -> Batch:
    image = planes([photo.image]).to(next(network.parameters()).device)
    with mixed_precision(image.device):
        terminal, deep, *_ = network.encode(network.normalise(image))
    masks = ((photo.labels == index).astype(np.float32) for index in range(NOT_A_PERSON + 1))
    shares = torch.from_numpy(np.array([resize(mask, KIND_SIZE, KIND_SIZE) for mask in masks]))[None]
    shares[:, BACKDROP] *= backdrop_weight
    return Batch(*(each.half().cpu() for each in (terminal, deep, shares)))


def joined(batches: Iterable[Batch]) -> Batch:
    return Batch(*map(torch.cat, zip(*batches, strict=True)))


@torch.no_grad()
def gather(run: Run, stage: Stage, sitting: Sitting, held_out: bool) -> dict[str, Batch]:
    network, groups = run.require(LiftNetwork()).eval(), {}
    for name, photos in groups_of(run, stage, network, held_out):
        path = sitting.folder / f"{'held-out-' * held_out}{name}.pt"
        if not path.exists():
            weight = 1 if name == SCENES else UNMARKED_WEIGHT
            group = joined(encoded(network, photo, weight) for photo in tqdm(photos, path.stem, mininterval=5))
            with atomic_file(path, overwrite=True) as file:
                torch.save(tuple(group), file)
            sitting.check_time()
        groups[name] = Batch(*torch.load(path, weights_only=True, mmap=True))
    return groups


def under_masks(logits: Tensor, shares: Tensor) -> tuple[Tensor, Tensor]:
    """For each kind that a photo has, the mean logits under its mask, as the runtime takes them; and that kind."""
    masks = shares[:, :BACKDROP]
    cells = masks.sum((2, 3))
    means = torch.einsum("bkhw,bchw->bkc", masks, logits[:, :BACKDROP]) / cells[..., None].clamp(min=1)
    return means[cells >= MIN_CELLS], (cells >= MIN_CELLS).nonzero()[:, 1]


def perform(run: Run, stage: Stage, sitting: Sitting) -> None:
    training, held_out = (gather(run, stage, sitting, side) for side in (False, True))
    network = run.load(KindNetwork())
    weights = {name: len(group.shares) ** 0.5 for name, group in training.items()}
    weights |= {name: SCENE_WEIGHT * weights[name] for name in (SCENES, PEOPLE_SCENES) if name in weights}

    def draw_one(rng: Random) -> Batch:
        group = training[pick_weighted(rng, weights)]
        index = rng.integers(len(group.shares))
        return Batch(*(each[index : index + 1] for each in group))

    def logits_of(batch: Batch) -> Tensor:
        with mixed_precision(batch.deep.device):
            logits: Tensor = network(batch.terminal.float(), batch.deep.float())[0]
        return logits.float()

    def loss(batch: Batch) -> Tensor:
        logits, shares = logits_of(batch), batch.shares.float()
        means, kinds = under_masks(logits, shares)
        whole = functional.cross_entropy(means, kinds, reduction="sum", label_smoothing=SMOOTHING) / max(len(kinds), 1)
        logs = logits.log_softmax(1)
        logs = torch.cat([logs, logs[:, 1:].logsumexp(1, keepdim=True)], dim=1)
        return whole - 2 * (shares * logs).sum(1).mean()

    def validate() -> dict[str, float]:
        """How often each group's masks get their kind, and the IoU of the map's people in COCO's scenes."""
        figures = {}
        for name, group in held_out.items():
            batch = on_device(group, run.hardware.device)
            means, kinds = under_masks(logits := logits_of(batch), batch.shares.float())
            figures[name] = (means.argmax(1) == kinds).float().mean().nan_to_num().item()
            if name == PEOPLE_SCENES:
                said, truth = logits.argmax(1) == 0, batch.shares[:, 0] > 0.5
                figures["people's IoU"] = ((said & truth).sum() / (said | truth).sum().clamp(min=1)).item()
        return {"score": float(np.mean(list(figures.values()))), **figures}

    feed = seeded_feed(lambda rng: joined(draw_one(rng) for _ in range(stage.batch)), run)
    sitting.train(Task(network, {"kinds": network.parameters()}, feed, loss, validate, lambda: run.save(network)))
