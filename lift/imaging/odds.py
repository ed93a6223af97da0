"""Which of two regions a colour belongs to."""

import cv2
import numpy as np

COLOUR_LEVELS = 16


def colour_odds(image: np.ndarray, inside: np.ndarray, outside: np.ndarray) -> np.ndarray:
    """For each pixel, the log of how much more usual its colour is in one boolean mask than in the other."""
    red, green, blue = cv2.split(image // (256 // COLOUR_LEVELS))
    bins = (red.astype(np.intp) * COLOUR_LEVELS + green) * COLOUR_LEVELS + blue
    levels = np.arange(COLOUR_LEVELS)
    blur = np.exp(-1.5 * np.square(levels - levels[:, None]))

    def usual(where: np.ndarray) -> np.ndarray:
        counts = np.bincount(bins[where], minlength=COLOUR_LEVELS**3).reshape((COLOUR_LEVELS,) * 3)
        smooth = counts / max(counts.sum(), 1)
        for _ in range(3):
            smooth = (smooth @ blur).transpose(2, 0, 1)
        return np.log(smooth.ravel() + 1e-3)

    return (usual(inside) - usual(outside)).astype(np.float32)[bins]
