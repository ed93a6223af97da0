"""The networks of an export, and what each is verified on. A new one is a row of HELPERS."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor, nn

from export.parts import Case, Part, Tensors
from lift.io.read import read_photo
from lift.matting.clean import cleaned
from lift.runtime import contract
from lift.runtime.cues import Cue, draw_cues
from lift.runtime.model import to_planes
from lift.runtime.prompt import Prompt, draw_prompt, shrink_matte
from models.checkpoint import FILE_NAMES, SHIPPED, load_checkpoint, set_at
from models.networks.correct import CorrectionNetwork
from models.networks.edges import EdgeNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomedPass, ZoomNetwork

POINT = 0.4, 0.4


class Matting(nn.Module):
    def __init__(self, network: LiftNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, image: Tensor) -> tuple[Tensor, ...]:
        prediction, features = self.network.with_features(image)
        return prediction.matte.sigmoid(), prediction.subject.sigmoid(), *features


class Zoom(ZoomedPass):
    def forward(self, image: Tensor, coarse: Tensor) -> Tensor:
        return super().forward(image, coarse).sigmoid()


def matte_of(matting: Case) -> np.ndarray:
    return cleaned(matting.expected["alpha"][0, 0])


def features_of(matting: Case) -> Tensors:
    return {name: matting.expected[name] for name in contract.FEATURES}


def crop_of(width: int, height: int) -> Callable[[Case], Tensors]:
    def inputs(matting: Case) -> Tensors:
        whole = {"image": matting.inputs["image"], "coarse": to_planes(matte_of(matting)) / 255}
        return {name: planes[..., :height, :width].copy() for name, planes in whole.items()}

    return inputs


def touch_inputs(matting: Case) -> Tensors:
    prompt = draw_prompt(Prompt(include=(POINT,)), shrink_matte(matte_of(matting)))
    return {"prompt": prompt[None], **features_of(matting)}


def correct_inputs(matting: Case) -> Tensors:
    """A click on the half of the subject that a mask lacks."""
    image, matte = matting.inputs["image"][0].transpose(1, 2, 0).astype(np.uint8, order="C"), matte_of(matting)
    mask = matte * (np.arange(contract.SIZE) > contract.SIZE / 2)
    return {"cues": draw_cues(image, mask, matte, Cue("add", POINT))[None], **features_of(matting)}


class Helper(NamedTuple):
    """A network beside the matting one. A set that lacks its checkpoint is exported without it.

    `inputs` makes what it is verified on from the matting network's case for a photo. `module` makes what is traced
    from the matting network and this one. For one that `suits_any_encoder`, the shipped checkpoint can stand in.
    """

    terms: contract.Contract
    network: type[nn.Module]
    inputs: Callable[[Case], Tensors]
    module: Callable[[LiftNetwork, Any], nn.Module] = lambda matting, network: network
    suits_any_encoder: bool = False


HELPERS = (
    # Not square, and not the size that the graph is traced at.
    Helper(contract.EDGES, EdgeNetwork, crop_of(448, 512), suits_any_encoder=True),
    Helper(contract.EDGE_TILE, EdgeNetwork, crop_of(contract.EDGE_SIDE, contract.EDGE_SIDE), suits_any_encoder=True),
    Helper(contract.ZOOM, ZoomNetwork, crop_of(contract.TILE, contract.TILE), Zoom),
    Helper(contract.TOUCH, TouchNetwork, touch_inputs),
    Helper(contract.CORRECT, CorrectionNetwork, correct_inputs),
    Helper(contract.KINDS, KindNetwork, lambda case: {name: case.expected[name] for name in contract.KINDS.inputs}),
)
CONTRACTS = contract.MATTE, *(helper.terms for helper in HELPERS)


def matting_part(network: LiftNetwork) -> Part:
    return Part(contract.MATTE, Matting(network).eval())


def parts_with_cases(checkpoint: Path, photos: Sequence[Path]) -> Iterator[tuple[Part, list[Case]]]:
    """The matting network, and then those of its set."""
    found = set_at(checkpoint)
    matting = load_checkpoint(LiftNetwork(), checkpoint)
    main = matting_part(matting)
    cases = [main.case({"image": to_planes(read_photo(photo).preview(contract.SIZE))}) for photo in photos]
    yield main, cases
    for helper in HELPERS:
        if path := found.get(FILE_NAMES[helper.network], SHIPPED if helper.suits_any_encoder else None):
            part = Part(helper.terms, helper.module(matting, load_checkpoint(helper.network(), path)).eval())
            yield part, [part.case(helper.inputs(case)) for case in cases]
