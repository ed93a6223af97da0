import copy

import pytest
import torch

from lift.runtime.contract import CUE_MAPS, PROMPT_MAPS
from models.checkpoint import SHIPPED, load_checkpoint
from models.networks.correct import CorrectionNetwork
from models.networks.kinds import KindNetwork
from models.networks.matting import LiftNetwork
from models.networks.touch import TouchNetwork
from models.networks.zoom import ZoomNetwork
from models.training.realign import maps_back, realign

SIDE = 256
CALLS = {
    TouchNetwork: lambda network, scales: network(torch.ones(2, PROMPT_MAPS, 40, 40), *scales[:4]).masks,
    CorrectionNetwork: lambda network, scales: network(torch.full((2, CUE_MAPS, 80, 80), 0.5), *scales[:4]),
    KindNetwork: lambda network, scales: network(*scales[:2])[0],
    ZoomNetwork: lambda network, scales: network(
        torch.zeros(2, 3, SIDE, SIDE), torch.ones(2, 1, SIDE, SIDE), scales[1:]
    ),
}


@pytest.fixture(scope="module")
def encoders():
    """The shipped encoder's maps, those of one whose two coarsest are mixed up, and the way back."""
    torch.manual_seed(0)
    old = load_checkpoint(LiftNetwork(), SHIPPED).requires_grad_(False)
    new, mixers = copy.copy(old), [torch.nn.Conv2d(width, width, 1).requires_grad_(False) for width in (256, 160)]

    def encode(images):
        scales = old.encode(images)
        return [each + 0.5 * mixer(each) for each, mixer in zip(scales, mixers, strict=False)] + scales[2:]

    new.encode = encode
    images = torch.nn.functional.interpolate(255 * torch.rand(24, 3, 12, 12), SIDE)
    return *(each.encode(each.normalise(images[:2])) for each in (old, new)), maps_back(old, new, [images])


@pytest.mark.parametrize("kind", CALLS)
@torch.no_grad()
def test_a_realigned_network_answers_on_the_new_encoder_as_it_did_on_the_old(encoders, kind):
    (old, new, maps), network = encoders, load_checkpoint(kind(), SHIPPED)
    wanted, before = (CALLS[kind](network, scales) for scales in (old, new))
    after = CALLS[kind](realign(network, maps), new)
    assert (after - wanted).abs().mean() < 0.1 * (before - wanted).abs().mean()
