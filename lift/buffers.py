"""Reuse the last photo's memory for the next.

On a virtual machine, the first touch of fresh pages can take twice as long as decoding a photo into them.
"""

from __future__ import annotations

import weakref
from collections import deque

import numpy as np

LARGEST_KEPT = 80_000_000  # a 24 MP photo
_spare: deque[np.ndarray] = deque(maxlen=1)


def borrow(size: int) -> np.ndarray:
    """`size` uninitialised bytes, which are kept for the next caller once every view of them is gone."""
    try:
        storage = _spare.pop()
    except IndexError:
        storage = np.empty(0, np.uint8)
    # A small photo must not hold on to a large one's memory.
    if not size <= len(storage) <= 1.25 * size:
        storage = np.empty(size, np.uint8)
    # Through a memoryview, so that views keep this array alive and not only the storage.
    loan = np.frombuffer(storage.data, np.uint8, size)
    if size <= LARGEST_KEPT:
        weakref.finalize(loan, _spare.append, storage)
    return loan
