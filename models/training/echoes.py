"""Use batches again, varied on the device, because a GPU learns faster than its cores can draw (Choi et al. 2019)."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Callable, Iterator

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils._pytree import tree_map

from models.data.layer import pick
from models.training.feed import BatchType
from models.training.losses import Batch

STOCK, MAX_ECHOES = 160, 4
PATIENCE_SECONDS = 0.02
# Of a side: the most that is cropped off, and the most of the room between the subject and the frame.
MAX_CROP, MAX_ROOM_CROPPED = 0.15, 0.6


def with_echoes(batches: Iterator[BatchType], vary: Callable[[BatchType], BatchType]) -> Iterator[BatchType]:
    """Between fresh batches come as many earlier ones as it takes to keep the device from waiting."""
    stock, rng = deque[BatchType](maxlen=STOCK), np.random.default_rng(0)
    echoes = owed = 0.0
    while True:
        asked = time.monotonic()
        stock.append(next(batches))
        has_waited = time.monotonic() - asked > PATIENCE_SECONDS
        echoes = min(max(echoes + (0.15 if has_waited else -0.01), 0), MAX_ECHOES)
        yield stock[-1]
        count, owed = divmod(owed + echoes, 1)
        for batch in (pick(rng, stock) for _ in range(int(count))):
            # In the same type and layout, or a compiled loss would be compiled again.
            yield tree_map(lambda old, new: torch.empty_like(old).copy_(new), batch, vary(batch))


def recoloured(images: Tensor) -> Tensor:
    """B×3×H×W in 0..255, each with its own saturation, white balance and gamma."""
    saturation, gamma, gains = (0.06 * torch.randn(len(images), 5, 1, 1, device=images.device)).split([1, 1, 3], dim=1)
    colours = images / 255
    colours = colours.lerp(colours.mean(1, keepdim=True), 2.5 * saturation).clamp(0, 1)
    # As powers, which leave a white backdrop white.
    return (255 * colours ** torch.exp(2.5 * gamma + gains)).round()


def reframed(batch: Batch) -> Batch:
    """Each photo cropped a little, though never into its subject, perhaps mirrored, and recoloured."""
    covered = batch.alpha[:, 0] > 0
    profiles = torch.stack([covered.any(1), covered.any(2)], dim=1)
    room = torch.stack([(each.cumsum(2) == 0).float().mean(2) for each in (profiles, profiles.flip(2))])
    before, after = torch.rand_like(room) * (MAX_ROOM_CROPPED * room).clamp(max=MAX_CROP)
    scales = 1 - before - after
    scales[:, 0] *= torch.randn_like(scales[:, 0]).sign()
    layers = torch.cat([batch.image, batch.alpha], dim=1).float()
    matrices = torch.cat([scales.diag_embed(), (before - after)[..., None]], dim=2)
    grid = functional.affine_grid(matrices, list(layers.shape), align_corners=False)
    layers = functional.grid_sample(layers, grid, "bicubic", "border", align_corners=False).clamp(0, 255)
    return batch._replace(image=recoloured(layers[:, :3]), alpha=layers[:, 3:].round())
