"""What training minimises."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from models.networks.matting import ENCODER_SCALE, Prediction

PIXELS = (1, 2, 3)


class Batch(NamedTuple):
    """`image` is B×3×H×W and `alpha` B×1×H×W, both uint8. The flags hold a boolean for each photo."""

    image: Tensor
    alpha: Tensor
    has_subject: Tensor
    exact: Tensor


def soft_iou(alpha: Tensor, truth: Tensor) -> Tensor:
    """Per photo. Unlike the usual product form, it peaks at a soft truth too (Wang et al. 2023)."""
    total, difference = (alpha + truth).sum(PIXELS), (alpha - truth).abs().sum(PIXELS)
    return (total - difference + 1) / (total + difference + 1)


def region_loss(logits: Tensor, truth: Tensor) -> Tensor:
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, truth, reduction="none").mean(PIXELS)
    return cross_entropy + 1 - soft_iou(logits.sigmoid(), truth)


def edge_loss(alpha: Tensor, truth: Tensor, edge: Tensor) -> Tensor:
    """Per photo: the mean error near the outline, in value and in slope."""
    error = alpha - truth
    slope = (error.diff(dim=2).abs() * edge[:, :, 1:]).sum(PIXELS) + (error.diff(dim=3).abs() * edge[..., 1:]).sum(
        PIXELS
    )
    return ((error.abs() * edge).sum(PIXELS) + slope) / (edge.sum(PIXELS) + 100)


def matting_loss(prediction: Prediction, batch: Batch) -> Tensor:
    logits, truth = prediction.matte.float(), batch.alpha / 255
    alpha = logits.sigmoid()
    coarse = functional.avg_pool2d(truth, 4)
    nearby = functional.avg_pool2d(coarse, 3, 1, 1, count_include_pad=False)
    edge = functional.interpolate(((nearby > 0.02) & (nearby < 0.98)).float(), scale_factor=4)
    per_photo = region_loss(logits, truth) + (0.5 + 1.5 * batch.exact) * edge_loss(alpha, truth, edge)
    # To a size that both drafts divide: adaptive pooling of one channel crashes when compiled for CUDA.
    divisible = functional.interpolate(coarse, scale_factor=2 * ENCODER_SCALE, mode="bilinear")
    for draft in prediction.drafts:
        shrunk = functional.avg_pool2d(divisible, divisible.shape[2] // draft.shape[2])
        per_photo = per_photo + 0.4 * region_loss(draft.float(), shrunk)

    gate = functional.binary_cross_entropy_with_logits(prediction.subject.float().flatten(), batch.has_subject.float())
    # Frames with no subject teach only the gate: with the gate off, the matte is still the best guess.
    return torch.mean(per_photo * batch.has_subject) + 0.5 * gate
