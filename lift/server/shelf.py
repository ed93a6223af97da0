"""The photos that are kept in memory between touches."""

from __future__ import annotations

import secrets
import threading

from cachetools import TTLCache

from lift.result import Result
from lift.server.limits import Limits


class Shelf:
    """The least recently used photo makes way for a new one."""

    def __init__(self, limits: Limits) -> None:
        def room_for(result: Result) -> int:
            return max(result._photo.width * result._photo.height, limits.kept_pixels // limits.kept_photos)

        self._results: TTLCache[str, Result] = TTLCache(limits.kept_pixels, limits.kept_seconds, getsizeof=room_for)
        self._lock = threading.Lock()

    def put(self, result: Result) -> str:
        key = secrets.token_urlsafe(16)
        with self._lock:
            self._results[key] = result
        return key

    def get(self, key: str) -> Result | None:
        with self._lock:
            return self._results.get(key)

    def discard(self, key: str) -> None:
        with self._lock:
            self._results.pop(key, None)

    def sweep(self) -> None:
        """The cache itself drops old photos only when a new one comes."""
        with self._lock:
            self._results.expire()
