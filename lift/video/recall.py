"""Where the followed subject is by its looks alone: each place takes the label of those like it in earlier frames.

After Oh et al. 2019, "Video Object Segmentation using Space-Time Memory Networks", with the encoder's features as keys.
"""

from __future__ import annotations

import cv2
import numpy as np

FEATURES, SIDE = "features_20", 20
SHARPNESS = 20


def keys_of(features: np.ndarray) -> np.ndarray:
    """C×20×20 features as 400×C unit vectors."""
    keys = features.reshape(-1, SIDE**2).T
    keys = keys - keys.mean(axis=0)
    return np.asarray(keys / (np.linalg.norm(keys, axis=1, keepdims=True) + 1e-6))


def labels_of(mask: np.ndarray) -> np.ndarray:
    """A uint8 mask as 400 values from -1 to 1."""
    return cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() / np.float32(127.5) - 1


def recalled(cosines: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """20×20, from the 400×N cosines between a frame's keys and the N remembered ones."""
    weights = np.exp(SHARPNESS * (cosines - 1))
    return np.asarray(np.einsum("pn,n->p", weights, labels) / weights.sum(axis=1)).reshape(SIDE, SIDE)
