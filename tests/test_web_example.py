import os

import numpy as np
import pytest
from PIL import Image

from benchmarks import browser
from lift import LiftError
from models.evaluation.metrics import edge_error
from tests.support import SAMPLES, difference, with_balls


@pytest.fixture(scope="module")
def page(program):
    if not browser.LIBRARY.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs npm install in examples/web")
    with browser.example_page(program("chromium", "google-chrome")) as page:
        yield page


def sideways_cup(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.open(SAMPLES / "coffee.jpg").resize((2401, 1601)).transpose(Image.Transpose.ROTATE_90).save(path, exif=exif)


def small_ball(path):
    """It gets a second look."""
    Image.fromarray(with_balls(1500, 1100, [(500, 600, 140, (250, 60, 40))])[0]).save(path)


@pytest.mark.parametrize("write", [sideways_cup, small_ball])
def test_the_page_gives_pythons_cutout(page, lifter, tmp_path, write):
    write(photo := tmp_path / "photo.jpg")
    browser.seconds_to_lift(page, photo)
    ours, expected = browser.downloaded(page), np.asarray(lifter(photo).cutout())
    assert ours.shape == expected.shape and edge_error(ours[..., 3] / 255, expected[..., 3] / 255) < 0.01
    soft = (expected[..., 3] > 64) & (expected[..., 3] < 250)
    assert difference(ours[soft], expected[soft]) < 4
    assert page.get_attribute("#download", "download") == "photo-cutout.png"


@pytest.mark.parametrize(("name", "message"), [("gravel.jpg", "no subject"), ("README.md", "cannot read it")])
def test_the_page_says_why_there_is_no_cutout(page, name, message):
    with pytest.raises(LiftError, match=f"{name}: .*{message}"):
        browser.seconds_to_lift(page, SAMPLES / name)
    assert page.is_hidden("#download")
