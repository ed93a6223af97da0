"""The zoomed pass: a tile of the photo and the matte so far, to a better matte.

It is the matting network's own encoder, less the last stage, under a decoder that sees the matte at every scale.
"""

from __future__ import annotations

from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.matting import (
    DECODER_WIDTHS,
    DETAIL_WIDTH,
    ENCODER_SCALE,
    ENCODER_WIDTHS,
    Context,
    DecoderStep,
    LiftNetwork,
    Residual,
    Reweighting,
    conv_norm,
    pool,
)
from models.networks.resize import Resize

MASK_WIDTHS = (8, 16, 24, 32)
# The matte so far is the first guess, as a logit from -PRIOR to PRIOR.
PRIOR = 3.0


class ZoomNetwork(nn.Module):
    """The decoder. Like the touch network, it fits only the encoder that it was trained on."""

    def __init__(self) -> None:
        super().__init__()
        _, deep, *skips = ENCODER_WIDTHS
        _, top, *widths = DECODER_WIDTHS
        self.shrink = Resize(ENCODER_SCALE)
        self.see_mask = nn.ModuleList(
            nn.Sequential(conv_norm(inputs, outputs, 4 if inputs == 1 else 3, stride=2), nn.ReLU())
            for inputs, outputs in zip((1, *MASK_WIDTHS), MASK_WIDTHS, strict=False)
        )
        self.detail = nn.Sequential(conv_norm(3 + 1, DETAIL_WIDTH, 4, stride=2), nn.ReLU())
        self.deep_norm = nn.BatchNorm2d(deep)
        self.context = Context(deep + MASK_WIDTHS[-1], top)
        self.reweighting = Reweighting(top, tuple(widths))
        inputs = [skip + mask for skip, mask in zip(skips, MASK_WIDTHS[-2::-1], strict=True)]
        layout = zip((top, *widths), (*inputs, DETAIL_WIDTH), widths, (2, 2, 2, 1 / ENCODER_SCALE), strict=False)
        self.steps = nn.ModuleList(DecoderStep(*step) for step in layout)
        self.blocks = nn.ModuleList(map(Residual, widths))
        self.matte = nn.Sequential(nn.Conv2d(widths[-1], 4, 3, padding=1), nn.PixelShuffle(2))

    @torch.no_grad()
    def starting_from(self, matting: LiftNetwork) -> Self:
        """Take over what the matting decoder knows of edges. The matte's channels keep their random weights."""
        for ours, theirs in (
            (self.steps, matting.steps[1:]),
            (self.detail, matting.detail),
            (self.matte, matting.matte),
        ):
            for mine, other in zip(ours.state_dict().values(), theirs.state_dict().values(), strict=True):
                mine[tuple(map(slice, other.shape))] = other
        return self

    def forward(self, image: Tensor, coarse: Tensor, scales: list[Tensor]) -> Tensor:
        """`image` is in -1..1, and `scales` are the encoder's four finest maps of it. Gives logits."""
        coarse = 2 * coarse - 1
        masks = [self.shrink(coarse)]
        for layer in self.see_mask:
            masks.append(layer(masks[-1]))
        deep, *skips = scales
        decoded = self.context(torch.cat([self.deep_norm(deep), masks[-1]], dim=1))
        inputs = [torch.cat(pair, dim=1) for pair in zip(skips, masks[-2:0:-1], strict=True)]
        inputs.append(self.detail(torch.cat([image, coarse], dim=1)))
        weights = self.reweighting(pool(functional.relu(decoded)))
        for step, block, skip, (scale, shift) in zip(self.steps, self.blocks, inputs, weights, strict=True):
            decoded = block(step(decoded, skip, scale, shift))
        logits: Tensor = self.matte(decoded) + PRIOR * coarse
        return logits


def zoomed_logits(matting: LiftNetwork, zoom: ZoomNetwork, image: Tensor, coarse: Tensor) -> Tensor:
    """From B×3×H×W sRGB in 0..255 and a B×1×H×W matte in 0..1. 128 must divide H and W."""
    image = matting.normalise(image)
    logits: Tensor = zoom(image, coarse, matting.encoder(matting.shrink(image), stages=4))
    return logits


class ZoomedPass(nn.Module):
    """`zoomed_logits` as one module, for export."""

    def __init__(self, matting: LiftNetwork, zoom: ZoomNetwork) -> None:
        super().__init__()
        self.matting, self.zoom = matting, zoom

    def forward(self, image: Tensor, coarse: Tensor) -> Tensor:
        return zoomed_logits(self.matting, self.zoom, image, coarse)
