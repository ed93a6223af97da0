"""The prompt decoder: the encoder's features and a touch or a box, to three masks and their predicted IoUs.

After Kirillov et al. 2023, "Segment Anything". Its attention takes far longer to train than a CPU allows, so the
prompt enters as maps, and the token that reweights the channels is the feature found under the prompt.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from lift.runtime.contract import CHOICES, PROMPT_MAPS
from models.networks.matting import ENCODER_WIDTHS, DecoderStep, Reweighting, conv_norm, pool
from models.networks.resize import Resize

WIDTH, BLOCKS = 96, 4
STEP_WIDTHS = (48, 24)


class Choices(NamedTuple):
    masks: Tensor
    scores: Tensor


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.spread = conv_norm(WIDTH, WIDTH, 5, groups=WIDTH)
        self.mix = nn.Sequential(nn.Conv2d(WIDTH, 2 * WIDTH, 1), nn.ReLU(), conv_norm(2 * WIDTH, WIDTH, 1))

    def forward(self, features: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        change: Tensor = self.mix(self.spread(features) * scale + shift)
        return features + change


class TouchNetwork(nn.Module):
    """Takes and gives the tensors of `lift.runtime.contract.TOUCH`, in batches."""

    def __init__(self) -> None:
        super().__init__()
        terminal, deep, middle, fine, _ = ENCODER_WIDTHS
        self.enlarge = Resize(2)
        self.terminal, self.deep = conv_norm(terminal, WIDTH, 1), conv_norm(deep, WIDTH, 1)
        self.prompt = nn.Sequential(conv_norm(PROMPT_MAPS, 32, 3, 2), nn.ReLU(), conv_norm(32, WIDTH, 3, 2))
        self.likeness = conv_norm(WIDTH, WIDTH, 1)
        self.reweighting = Reweighting(2 * WIDTH, (WIDTH,) * BLOCKS + STEP_WIDTHS)
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.middle = DecoderStep(WIDTH, middle + PROMPT_MAPS, STEP_WIDTHS[0], 2)
        self.fine = DecoderStep(STEP_WIDTHS[0], fine + PROMPT_MAPS, STEP_WIDTHS[1], 2)
        self.middle_norm, self.fine_norm = nn.BatchNorm2d(middle), nn.BatchNorm2d(fine)
        self.masks = nn.Conv2d(STEP_WIDTHS[1], CHOICES, 1)
        self.scores = nn.Sequential(nn.Conv2d(WIDTH + 2 * CHOICES, 128, 1), nn.ReLU(), nn.Conv2d(128, CHOICES, 1))

    def forward(self, prompt: Tensor, terminal: Tensor, deep: Tensor, middle: Tensor, fine: Tensor) -> Choices:
        photo = self.enlarge(self.terminal(terminal)) + self.deep(deep)
        half_prompt = functional.avg_pool2d(prompt, 2)
        focus = functional.avg_pool2d(half_prompt[:, :1] + 0.05 * half_prompt[:, 1:2], 2)
        focus = focus / (pool(focus) + 1e-4)
        token = pool(photo * focus)
        features = photo + self.prompt(prompt) + self.likeness(photo * token)
        *weights, for_middle, for_fine = self.reweighting(torch.cat([token, pool(features)], dim=1))
        for block, (scale, shift) in zip(self.blocks, weights, strict=True):
            features = block(features, scale, shift)
        decoded = self.middle(features, torch.cat([self.middle_norm(middle), half_prompt], dim=1), *for_middle)
        masks = self.masks(self.fine(decoded, torch.cat([self.fine_norm(fine), prompt], dim=1), *for_fine))

        alpha = masks.detach().sigmoid()
        area = pool(alpha)
        doubt = pool(4 * alpha * (1 - alpha)) / (area + 0.002)
        scores = self.scores(torch.cat([0.3 * pool(features * focus), area, doubt], dim=1))
        return Choices(masks, scores.sigmoid())
