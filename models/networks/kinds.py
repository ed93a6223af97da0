"""The kind network: the encoder's two coarsest maps, to a map of which kind of thing is where.

One pass serves every mask of a photo, and also says where to look for the things of one kind.
"""

from __future__ import annotations

from torch import Tensor, nn
from torch.nn import functional

from lift.runtime.contract import KIND_NAMES
from models.networks.matting import ENCODER_WIDTHS, conv_norm
from models.networks.resize import Resize

WIDTH, FINE_WIDTH = 144, 64
DROPOUT = 0.15


def block(width: int, kernel: int) -> nn.Sequential:
    spread = conv_norm(width, width, kernel, groups=width)
    return nn.Sequential(spread, nn.Conv2d(width, 2 * width, 1), nn.ReLU(), conv_norm(2 * width, width, 1))


class KindNetwork(nn.Module):
    """Takes and gives the tensors of `lift.runtime.contract.KINDS`, in batches."""

    def __init__(self) -> None:
        super().__init__()
        terminal, deep, *_ = ENCODER_WIDTHS
        self.drop = nn.Dropout2d(DROPOUT)
        self.terminal_norm, self.deep_norm = nn.BatchNorm2d(terminal), nn.BatchNorm2d(deep)
        self.terminal, self.deep = conv_norm(terminal, WIDTH, 1), conv_norm(deep, FINE_WIDTH, 1)
        self.coarse, self.fine = block(WIDTH, 5), block(FINE_WIDTH, 3)
        self.narrow, self.enlarge = conv_norm(WIDTH, FINE_WIDTH, 1), Resize(2)
        self.kinds = nn.Conv2d(FINE_WIDTH, len(KIND_NAMES) + 1, 1)

    def forward(self, terminal: Tensor, deep: Tensor) -> tuple[Tensor]:
        coarse = self.terminal(self.drop(self.terminal_norm(terminal)))
        coarse = functional.relu(coarse + self.coarse(coarse))
        fine = self.enlarge(self.narrow(coarse)) + self.deep(self.drop(self.deep_norm(deep)))
        return (self.kinds(functional.relu(fine + self.fine(fine))),)
