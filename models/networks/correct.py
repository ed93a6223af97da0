"""The correction network: the encoder's features, a mask, and a cue to what is wrong with it, to a better mask.

After Sofiiuk et al. 2021, "Reviving Iterative Training with Mask Guidance for Interactive Segmentation", and for clips
Perazzi et al. 2017, "Learning Video Object Segmentation from Static Images".
"""

from __future__ import annotations

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from lift.runtime.contract import CUE_MAPS
from models.networks.edges import conv_relu
from models.networks.matting import ENCODER_WIDTHS, DecoderStep, Residual, Reweighting, conv_norm, pool
from models.networks.resize import Resize
from models.networks.touch import BLOCKS, WIDTH, Block, TouchNetwork

SEEN_WIDTHS = (32, 48, WIDTH)
STEP_WIDTHS = (64, 32, 16)
MASK, SPOT = 0, 2  # among the cues
# Logits run to ±10, and a weight on one to about 1.
BLEND_SCALES = (4.0, 0.5, 0.5)


def mean_under(features: Tensor, weight: Tensor) -> Tensor:
    return pool(features * weight) / (pool(weight) + 1e-4)


class Likeness(nn.Module):
    """A feature map, narrowed, plus how each place differs from the one pointed at and resembles the mask's inside."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.narrow = conv_norm(inputs, width, 1)
        self.compare = conv_norm(2 * width, width, 1)

    def forward(self, features: Tensor, mask: Tensor, spot: Tensor) -> Tensor:
        features = self.narrow(features)
        difference = features - mean_under(features, spot)
        inside = mean_under(features, mask) - mean_under(features, 1 - mask)
        compared: Tensor = self.compare(torch.cat([functional.relu(difference), features * inside], dim=1))
        return features + compared


class CorrectionNetwork(nn.Module):
    """Takes and gives the tensors of `lift.runtime.contract.CORRECT`, in batches. It fits only its own encoder."""

    def __init__(self) -> None:
        super().__init__()
        terminal, deep, middle, fine, _ = ENCODER_WIDTHS
        self.enlarge = Resize(2)
        widths = zip((CUE_MAPS, *SEEN_WIDTHS), SEEN_WIDTHS, strict=False)
        self.see = nn.ModuleList(
            conv_relu(inputs, outputs, 4 if inputs == CUE_MAPS else 3, 2) for inputs, outputs in widths
        )
        self.terminal, self.deep = conv_norm(terminal, WIDTH, 1), conv_norm(deep, WIDTH, 1)
        self.likeness = nn.ModuleList(
            [Likeness(fine, SEEN_WIDTHS[0]), Likeness(middle, SEEN_WIDTHS[1]), Likeness(WIDTH, WIDTH)]
        )
        self.wide = nn.Sequential(conv_relu(WIDTH, WIDTH, stride=2), Residual(WIDTH), conv_norm(WIDTH, WIDTH, 1))
        self.reweighting = Reweighting(3 * WIDTH, (WIDTH,) * BLOCKS + STEP_WIDTHS)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        skips = 2 * SEEN_WIDTHS[1], 2 * SEEN_WIDTHS[0], CUE_MAPS
        layout = zip((WIDTH, *STEP_WIDTHS), skips, STEP_WIDTHS, strict=False)
        self.steps = nn.ModuleList(DecoderStep(*step, 2) for step in layout)
        self.blend = nn.Conv2d(STEP_WIDTHS[-1], len(BLEND_SCALES), 1)
        # It starts as a mean of the matte and the mask.
        self.blend.load_state_dict({"weight": torch.zeros_like(self.blend.weight), "bias": torch.tensor([0, 0.4, 1.0])})
        self.scales: Tensor
        self.register_buffer("scales", torch.tensor(BLEND_SCALES).view(1, -1, 1, 1))

    def starting_from(self, touch: TouchNetwork) -> Self:
        """Take over what the touch network knows of which features belong together."""
        for name in ("terminal", "deep", "blocks"):
            self.get_submodule(name).load_state_dict(touch.get_submodule(name).state_dict())
        return self

    def forward(self, cues: Tensor, terminal: Tensor, deep: Tensor, middle: Tensor, fine: Tensor) -> Tensor:
        photo = self.enlarge(self.terminal(terminal)) + self.deep(deep)
        seen, mask, spot, skips = cues, cues[:, MASK : MASK + 1], cues[:, SPOT : SPOT + 1], [cues]
        for see, likeness, scale in zip(self.see, self.likeness, (fine, middle, photo), strict=True):
            seen, mask, spot = see(seen), functional.avg_pool2d(mask, 2), 4 * functional.avg_pool2d(spot, 2)
            compared = likeness(scale, mask, spot)
            skips.append(torch.cat([seen, compared], dim=1))
        features = seen + compared
        tokens = [mean_under(features, spot), mean_under(features, mask), pool(features)]
        weights = self.reweighting(torch.cat(tokens, dim=1))
        for index, (block, pair) in enumerate(zip(self.blocks, weights, strict=False)):
            features = block(features, *pair)
            if index == 0:
                features = features + self.enlarge(self.wide(features))
        for step, skip, pair in zip(self.steps, skips[-2::-1], weights[BLOCKS:], strict=True):
            features = step(features, skip, *pair)
        blend: Tensor = self.blend(features) * self.scales
        return blend
