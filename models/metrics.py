"""How good a matte is. `alpha` and `truth` are H×W floats from 0 to 1."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

TINY = 1e-12
LEVELS = 256


class Scores(NamedTuple):
    iou: float
    precision: float
    recall: float
    mae: float
    s_measure: float
    edge_error: float
    curves: np.ndarray  # 2×LEVELS: precision and recall at each threshold


def iou(alpha: np.ndarray, truth: np.ndarray) -> float:
    found, wanted = alpha > 0.5, truth > 0.5
    union = np.count_nonzero(found | wanted)
    return np.count_nonzero(found & wanted) / union if union else 1.0


def edge_band(truth: np.ndarray) -> np.ndarray:
    """Pixels within 0.5% of the long side of the true outline, and those that are truly partial."""
    side = 2 * max(round(0.005 * max(truth.shape)), 1) + 1
    near = cv2.morphologyEx((truth > 0.5).astype(np.uint8), cv2.MORPH_GRADIENT, np.ones((side, side), np.uint8))
    return np.asarray((near > 0) | ((truth > 0.02) & (truth < 0.98)))


def edge_error(alpha: np.ndarray, truth: np.ndarray) -> float:
    band = edge_band(truth)
    return float(np.abs(alpha[band] - truth[band]).mean()) if band.any() else 0.0


def _object_similarity(values: np.ndarray) -> float:
    spread = values.std(ddof=1) if values.size > 1 else 0
    return float(2 * values.mean() / (values.mean() ** 2 + 1 + spread + TINY))


def _structural_similarity(alpha: np.ndarray, truth: np.ndarray) -> float:
    mean_a, mean_t = alpha.mean(dtype=float), truth.mean(dtype=float)
    off_a, off_t = alpha - mean_a, truth - mean_t
    agreement = 4 * mean_a * mean_t * (off_a * off_t).mean()
    scale = (mean_a**2 + mean_t**2) * (np.square(off_a).mean() + np.square(off_t).mean())
    return float(agreement / scale) if agreement else float(scale == 0)


def s_measure(alpha: np.ndarray, truth: np.ndarray) -> float:
    """Fan et al. 2017, "Structure-measure: A New Way to Evaluate Foreground Maps"."""
    subject = truth > 0.5
    share = float(subject.mean())
    if share in (0, 1):
        return float(1 - np.abs(alpha - share).mean())
    objects = share * _object_similarity(alpha[subject]) + (1 - share) * _object_similarity(1 - alpha[~subject])
    row, column = (round(axis.mean()) + 1 for axis in np.nonzero(subject))
    quarters = [(rows, columns) for rows in (np.s_[:row], np.s_[row:]) for columns in (np.s_[:column], np.s_[column:])]
    regions = sum(alpha[q].size * _structural_similarity(alpha[q], subject[q]) for q in quarters if alpha[q].size)
    return max(0.0, (objects + regions / alpha.size) / 2)


def precision_recall_curves(alpha: np.ndarray, truth: np.ndarray) -> np.ndarray:
    levels = np.rint(alpha * (LEVELS - 1)).astype(np.uint8)
    hits, taken = (
        np.bincount(part, minlength=LEVELS)[::-1].cumsum()[::-1] for part in (levels[truth > 0.5], levels.ravel())
    )
    return np.stack([hits / np.maximum(taken, 1), hits / max(hits[0], 1)])


def score(alpha: np.ndarray, truth: np.ndarray) -> Scores:
    curves = precision_recall_curves(alpha, truth)
    precision, recall = curves[:, LEVELS // 2]
    mae = float(np.abs(alpha - truth).mean())
    return Scores(iou(alpha, truth), precision, recall, mae, s_measure(alpha, truth), edge_error(alpha, truth), curves)


def summarise(scores: Sequence[Scores]) -> dict[str, float]:
    """Means over photos. max-F is the best F-measure (β² = 0.3) of the mean curves, as is usual for DUTS."""
    means = {name: float(np.mean([getattr(s, name) for s in scores])) for name in Scores._fields if name != "curves"}
    precision, recall = np.mean([s.curves for s in scores], axis=0)
    return {**means, "max_f": float((1.3 * precision * recall / (0.3 * precision + recall + TINY)).max())}
