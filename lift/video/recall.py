"""Where the followed subject is by its looks alone: each place takes the label of those like it in earlier frames.

After Oh et al. 2019, "Video Object Segmentation using Space-Time Memory Networks", with the encoder's features as keys.
"""

from __future__ import annotations

import math

import cv2
import numpy as np

from lift.imaging.photo import Photo
from lift.matting.pipeline import Look

FEATURES, SIDE = "features_20", 20
SHARPNESS, COLOUR_SHARE = 25, 0.3
STRANGER_COSINE = 0.65  # what is no more like anything remembered is taken for backdrop
LOOKS_PER_UPDATE = 4


def keys_of(features: np.ndarray, image: np.ndarray) -> np.ndarray:
    """400 unit vectors, from C×20×20 features and a uint8 image. The encoder alone makes little of colour."""
    looks = features.reshape(-1, SIDE**2).T
    looks = looks - looks.mean(axis=0)
    looks = looks * (math.sqrt(1 - COLOUR_SHARE) / (np.linalg.norm(looks, axis=1, keepdims=True) + 1e-6))
    angles = cv2.resize(image, (SIDE, SIDE), interpolation=cv2.INTER_AREA).reshape(-1, 3) * np.float32(math.pi / 200)
    return np.hstack([looks, *(math.sqrt(COLOUR_SHARE / 3) * wave(angles) for wave in (np.cos, np.sin))])


def keys_for(photo: Photo, look: Look) -> np.ndarray:
    return keys_of(look.features[FEATURES][0], photo.view(look.coarse.window, (4 * SIDE, 4 * SIDE)))


def labels_of(mask: np.ndarray) -> np.ndarray:
    """A uint8 mask as 400 values from -1 to 1."""
    return cv2.resize(mask, (SIDE, SIDE), interpolation=cv2.INTER_AREA).ravel() / np.float32(127.5) - 1


def recalled(cosines: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """20×20, from the 400×N cosines between a frame's keys and the N remembered ones."""
    weights = np.exp(SHARPNESS * (cosines - 1))
    stranger = math.exp(SHARPNESS * (STRANGER_COSINE - 1))
    votes = np.einsum("pn,n->p", weights, labels) - stranger
    return np.asarray(votes / (weights.sum(axis=1) + stranger)).reshape(SIDE, SIDE)


class Memory:
    """A recent frame, and those that are kept for good. `agreement` is as in a Cue."""

    def __init__(self, keys: np.ndarray, mask: np.ndarray, agreement: float) -> None:
        self._entries, self._looks, self.agreement = [(keys, labels_of(mask))], 0, agreement

    def keep(self, keys: np.ndarray, mask: np.ndarray) -> None:
        self._entries.append((keys, labels_of(mask)))

    def recall(self, keys: np.ndarray) -> np.ndarray:
        known, labels = map(np.concatenate, zip(*self._entries, strict=True))
        return recalled(keys @ known.T, labels)

    def learn(self, keys: np.ndarray, mask: np.ndarray, agreement: float) -> None:
        """Its looks only now and then, or it would just repeat the last frame's mistakes."""
        self._looks, self.agreement = self._looks + 1, max(self.agreement, agreement)
        if self._looks % LOOKS_PER_UPDATE == 0:
            self._entries[0] = keys, labels_of(mask)
