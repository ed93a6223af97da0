"""The small network that predicts the guided filter's coefficients around the subject.

After Wu et al. 2018, "Fast End-to-End Trainable Guided Filter". A plain guided filter follows the photo's
colours everywhere, which helps hair and prints texture into hard edges. This one learns where to follow them.
"""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.networks.matting import conv_norm
from models.networks.resize import Resize, resize

# Colours closer than about the root of this say nothing about alpha.
MIN_CONTRAST = 0.01
# It cancels out, but keeps the fourth power of a faint alpha within what fp16 holds.
WEIGHT_SCALE = 4


class Filter(NamedTuple):
    """The outputs that `lift.runtime.contract.EDGES` describes."""

    base: Tensor
    coefficients: Tensor


def conv_relu(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(*conv_norm(inputs, outputs, kernel, stride), nn.ReLU())


def dot(coefficients: Tensor, image: Tensor) -> Tensor:
    """Per pixel, B×4×H×W coefficients times (R, G, B, 1)."""
    return (coefficients[:, :3] * image).sum(1, keepdim=True) + coefficients[:, 3:]


def apply_filter(learned: Filter, image: Tensor) -> Tensor:
    """Unclipped alpha at the size of `image` (0..255): what `lift.matting.upsample` computes near the edge."""
    base, coefficients = (resize(part, image.shape[-1] / part.shape[-1]) for part in learned)
    return base + dot(coefficients, image)


def colour_line(image: Tensor, coarse: Tensor) -> Tensor:
    """At a quarter of the size, coefficients that give ½ for the local foreground colour and -½ for the backdrop's."""
    means = []
    scaled = WEIGHT_SCALE * coarse
    for side in (scaled, WEIGHT_SCALE - scaled):
        weight = side * side
        weight = weight * weight
        cells = functional.avg_pool2d(torch.cat([image * weight, weight], dim=1), 4)
        sums = functional.avg_pool2d(cells, 3, 1, 1) + 0.05 * functional.avg_pool2d(cells, 7, 1, 3)
        means.append(sums[:, :3] / (sums[:, 3:] + 1e-5 * WEIGHT_SCALE**4))
    front, back = means
    difference = front - back
    slope = difference / ((difference * difference).sum(1, keepdim=True) + MIN_CONTRAST)
    return torch.cat([slope, -0.5 * (slope * (front + back)).sum(1, keepdim=True)], dim=1)


class EdgeNetwork(nn.Module):
    """B×3×H×W colours in 0..255 and a B×1×H×W coarse matte in 0..1 to the filter that refines it."""

    def __init__(self) -> None:
        super().__init__()
        self.twice, self.four_times = Resize(2), Resize(4)
        # Two stems, because joining or scaling the inputs at their full size costs as much as a convolution.
        self.see_image, self.see_coarse = conv_norm(3, 16, 4, stride=2), conv_norm(1, 16, 4, stride=2)
        self.hint = nn.Conv2d(2, 16, 1)
        self.middle = nn.Sequential(conv_relu(16, 32, stride=2), conv_relu(32, 32))
        self.wide = nn.Sequential(
            conv_relu(32, 48, stride=2), conv_relu(48, 48), conv_relu(48, 48), conv_norm(48, 32, 1)
        )
        self.deep = nn.Sequential(
            conv_relu(48, 64, stride=2), conv_relu(64, 64), conv_relu(64, 64), conv_norm(64, 48, 1)
        )
        self.middle_out = nn.Sequential(conv_relu(32, 32), conv_norm(32, 16, 1))
        self.fine_out = conv_relu(16, 16)
        self.head = nn.Conv2d(16, 8, 3, padding=1)
        # Both start as no change, which is also how a checkpoint from before `deep` keeps its meaning.
        for parameter in (*self.head.parameters(), *self.deep.get_submodule("3.1").parameters()):
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor, coarse: Tensor) -> Filter:
        half_image, half_coarse = functional.avg_pool2d(image, 2) * (1 / 255), functional.avg_pool2d(coarse, 2)
        line = self.four_times(colour_line(half_image, half_coarse))
        by_colour = dot(line, half_image).clamp(-1, 1)
        hint = self.hint(torch.cat([by_colour, by_colour - half_coarse], dim=1))

        fine = functional.relu(self.see_image(image) + self.see_coarse(coarse) + hint)
        middle = self.middle(fine)
        halve, *rest = self.wide
        wide = halve(middle)
        wide = wide + self.twice(self.deep(wide))
        for layer in rest:
            wide = layer(wide)
        middle = self.middle_out(functional.relu(middle + self.twice(wide)))
        outputs = self.head(self.fine_out(functional.relu(fine + self.twice(middle)))).float()

        slope = outputs[:, 4:5] * line[:, :3] + outputs[:, 5:]
        # Centred on the local colour, so that the filter adds detail and leaves the level to the base.
        offset = -(slope * half_image).sum(1, keepdim=True)
        base = coarse + functional.pixel_shuffle(outputs[:, :4], 2)
        return Filter(base, torch.cat([slope * (1 / 255), offset], dim=1))
