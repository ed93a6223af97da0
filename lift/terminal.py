"""Messages and progress, on standard error."""

from __future__ import annotations

import os
import sys
import time
import warnings

CLEAR_LINE = "\r\x1b[K"


def say(message: str) -> None:
    """One line, even if a file's name holds line breaks or terminal escapes."""
    text = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in message)
    print(f"{CLEAR_LINE * sys.stderr.isatty()}lift: {text}", file=sys.stderr)


def silence_libraries() -> None:
    """Decoders grumble about odd files without naming them. What matters reaches us as an exception."""
    warnings.simplefilter("ignore")
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


class Progress:
    """Call it with the share done. It shows only on a terminal."""

    def __init__(self, label: str) -> None:
        self.label, self.started = label, time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.started

    def __call__(self, share: float) -> None:
        if sys.stderr.isatty() and share > 0:
            line = f"{share:.0%} of {self.label}, {self.seconds * (1 / share - 1):.0f} s left" if share < 1 else ""
            print(CLEAR_LINE + line, end="", file=sys.stderr, flush=True)
