"""Work on a picture a few rows at a time: each strip stays in cache, and strips share the cores."""

from __future__ import annotations

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
STRIP_PIXELS = 200_000
MOST_THREADS = 8


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_strips(
    work: Callable[[int, int], T], height: int, width: int, threads: int, pixels: int = STRIP_PIXELS
) -> list[T]:
    """`work(top, bottom)` for each strip of about `pixels`, with the results in order."""
    rows = max(pixels // width, 1)
    tops = range(0, height, rows)
    bottoms = [min(top + rows, height) for top in tops]
    if threads == 1 or len(tops) == 1:
        return list(map(work, tops, bottoms))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tops, bottoms))
