"""examples/web in headless Chromium: how long a photo takes, and how near its alpha is to Python's."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import Page, sync_playwright

import lift
from benchmarks.timing import in_turn, milliseconds
from lift.runtime.model import SHIPPED
from models.evaluation.metrics import edge_error
from models.evaluation.tables import Row

EXAMPLE = Path(__file__).parents[1] / "examples" / "web"
LIBRARY = EXAMPLE / "node_modules" / "onnxruntime-web"
SETTLED = "body[data-state=done], body[data-state=failed]"


class Files(SimpleHTTPRequestHandler):
    """The example, with the shipped models as its models/, and the headers that let WebAssembly have threads."""

    def translate_path(self, path: str) -> str:
        file = Path(super().translate_path(path))
        return str(SHIPPED / file.name if file.parent == EXAMPLE / "models" else file)

    def end_headers(self) -> None:
        self.send_header("Cross-Origin-Opener-Policy", "same-origin")
        self.send_header("Cross-Origin-Embedder-Policy", "require-corp")
        super().end_headers()

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def example_page(chromium: str) -> Iterator[Page]:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(Files, directory=EXAMPLE))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with server, sync_playwright() as playwright:
        try:
            page = playwright.chromium.launch(executable_path=chromium).new_page()
            page.set_default_timeout(120_000)
            page.goto(f"http://127.0.0.1:{server.server_port}/")
            yield page
        finally:
            server.shutdown()


def seconds_to_lift(page: Page, photo: Path) -> float:
    """By the page's own clock, from the chosen file to its PNG."""
    page.set_input_files("#file", photo)
    if page.locator(SETTLED).get_attribute("data-state") == "failed":
        raise lift.LiftError(page.inner_text("#status"))
    return float(page.get_attribute("#download", "data-seconds") or "")


def downloaded(page: Page) -> np.ndarray:
    """H×W×4 uint8."""
    with page.expect_download() as started:
        page.click("#download")
    return np.asarray(Image.open(started.value.path()).convert("RGBA"))


def browser_table(chromium: str, photos: dict[str, Path], rounds: int) -> list[Row]:
    lifter = lift.Lifter()
    rows: list[Row] = []
    with example_page(chromium) as page:
        for label, photo in photos.items():
            seconds = in_turn({"page": partial(seconds_to_lift, page, photo)}, rounds)["page"]
            error = edge_error(downloaded(page)[..., 3] / np.float32(255), lifter(photo).alpha)
            device = page.inner_text("#status").split()[-1]
            rows.append({"photo": label, "device": device, **milliseconds(seconds), "edge difference": f"{error:.4f}"})
    return rows
