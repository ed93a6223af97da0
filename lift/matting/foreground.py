"""Take the old backdrop's colour out of partly transparent pixels.

After Forte and Pitié 2021, "Approximate Fast Foreground Colour Estimation".
"""

from __future__ import annotations

import cv2
import numpy as np

from lift.imaging.spread import spread

# From a weighted colour to that colour less its grey.
CHROMA = np.pad(255 * (np.eye(3) - 1 / 3), ((0, 0), (0, 1)))
VIVID = 4000  # squared chroma; a green screen has four times this
MAX_DISTRUST = 6


def halve(image: np.ndarray) -> np.ndarray:
    height, width = image.shape[:2]
    return cv2.resize(image, ((width + 1) // 2, (height + 1) // 2), interpolation=cv2.INTER_AREA)


def local_colours(image: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The nearest foreground and backdrop colours, as weighted fields at half the size of an h×w×3 uint8 image."""
    alpha = np.clip(halve(alpha), 0.05, 0.95)  # or the weights would be subnormal, which is slow
    opaque = cv2.cvtColor(halve(image), cv2.COLOR_RGB2RGBA).astype(np.float32)

    def field(weight: np.ndarray) -> np.ndarray:
        return spread(opaque * cv2.merge([weight] * 4))

    # A high power, so that mixed pixels count only where there are no pure ones.
    back = field(cv2.pow(1 - alpha, 16))
    # On a vivid backdrop even nearly solid fur is tinted, so it counts for still less.
    strength = cv2.transform(np.square(cv2.transform(back, CHROMA) / back[..., 3:]), np.ones((1, 3)))
    distrust = np.minimum(10 * (0.95 - alpha), 1) * np.minimum(2 / VIVID * strength, MAX_DISTRUST)
    return field(cv2.pow(alpha, 16) * np.exp(-distrust)), back


def own_colours(seen: np.ndarray, alpha: np.ndarray, front: np.ndarray, back: np.ndarray) -> np.ndarray:
    """N×3 uint8 foreground colours, from N×3 `seen` ones, N alphas, and N×4 samples of `local_colours`."""
    # As planes, since NumPy is slow along an axis of three.
    seen, front, back = (cv2.transpose(each) for each in (seen, front, back))
    front, back = (field[:3] * (255 / field[3]) for field in (front, back))
    # What the two local colours leave unexplained goes to the foreground as far as the pixel is its own.
    residual = seen - back - alpha * (front - back)
    # But not a vivid backdrop's own hue, which is left over wherever alpha is too high.
    hue = back - back.mean(axis=0)
    strength = (hue * hue).sum(axis=0)
    residual -= hue * ((residual * hue).sum(axis=0).clip(min=0) * strength / (strength * strength + VIVID**2))
    share = alpha * alpha / (alpha * alpha + (1 - alpha) * (1 - alpha))
    return cv2.transpose(np.clip(front + share * residual + 0.5, 0, 255).astype(np.uint8))
