"""How the server holds up under load, on loopback."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import psutil

import lift
from models.evaluation.tables import Row

CLIENTS, REQUESTS = 8, 500


@contextmanager
def running_server() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with subprocess.Popen(
        [sys.executable, "-m", "lift", "serve", "--port", "0"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            assert server.stderr
            with httpx.Client(base_url=server.stderr.readline().split()[-1], timeout=120, trust_env=False) as client:
                yield client, psutil.Process(server.pid)
        finally:
            server.terminate()


def load_row(subjects: list[Path], no_subject: Path) -> Row:
    """Each answer is checked: a cutout byte for byte against the API's, a bad file by its status."""
    lifter = lift.Lifter()
    good = [(path.read_bytes(), 200, lifter(path).encode()) for path in subjects]
    bad = [(b"not a photo", 415, b""), (good[0][0][:5000], 415, b""), (no_subject.read_bytes(), 422, b"")]
    cases = good * 2 + bad
    with running_server() as (client, server), ThreadPoolExecutor(CLIENTS) as pool:

        def ask(index: int) -> tuple[bool, float]:
            upload, status, cutout = cases[index % len(cases)]
            answer = client.post("/api/cutout", content=upload)
            return answer.status_code == status and (
                status != 200 or answer.content == cutout
            ), server.memory_info().rss / 2**20

        started = time.perf_counter()
        right, memory = zip(*pool.map(ask, range(REQUESTS)), strict=True)
        rate = REQUESTS / (time.perf_counter() - started)
    return {
        "requests": REQUESTS,
        "right": sum(right),
        "a second": rate,
        "peak MB, first 100": max(memory[:100]),
        "last 100": max(memory[-100:]),
    }
