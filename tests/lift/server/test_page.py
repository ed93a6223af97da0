import os
import shutil

import pillow_heif
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from benchmarks.server import running_server
from tests.support import SAMPLES, encoded, with_balls

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM and not os.environ.get("CI"), reason="needs Chromium on the PATH")
BALLS = with_balls(900, 600, [(260, 300, 160, (250, 60, 40)), (640, 340, 120, (50, 110, 250))])[0]


@pytest.fixture(scope="module")
def site():
    with running_server() as (client, _), sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM), str(client.base_url)


@pytest.fixture
def page(site):
    browser, address = site
    page = browser.new_page(viewport={"width": 390, "height": 800}, permissions=["clipboard-read", "clipboard-write"])
    problems = []
    page.on("pageerror", problems.append)
    page.on("request", lambda request: address in request.url or problems.append(request.url))
    page.goto(address)
    yield page
    assert problems == []
    page.close()


def choose(page, content, name="balls.png"):
    page.set_input_files("#file", {"name": name, "mimeType": "application/octet-stream", "buffer": content})


def downloaded(page):
    with page.expect_download() as download:
        page.click("#download")
    return Image.open(download.value.path())


def click_photo(page, x, y, **options):
    scale = page.locator("#stage").bounding_box()["width"] / 900
    page.click("#stage", position={"x": x * scale, "y": y * scale}, **options)


def kept(page):
    """Whether the download holds the red ball and the blue one."""
    image = downloaded(page)
    assert image.size == (900, 600)
    return [image.getpixel(centre)[3] == 255 for centre in ((260, 300), (640, 340))]


def test_pick_add_undo_and_copy_on_a_phone_with_heic(page):
    pillow_heif.register_heif_opener()
    choose(page, encoded(BALLS, "HEIF"), "<img src=x onerror=alert(1)>.heic")
    assert kept(page) == [True, True]
    expect(page.locator("#name")).to_have_text("<img src=x onerror=alert(1)>.heic")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    click_photo(page, 640, 340, modifiers=["Alt"])
    assert kept(page) == [True, False]
    click_photo(page, 640, 340)
    assert kept(page) == [False, True]
    click_photo(page, 260, 300, modifiers=["Shift"])
    assert kept(page) == [True, True]
    page.click("#undo")
    assert kept(page) == [False, True]
    page.click("#copy")
    expect(page.locator("#status")).to_contain_text("Copied")


def test_a_dragged_box_and_a_sticker(page):
    choose(page, encoded(BALLS, "PNG"))
    expect(page.locator("#download")).to_be_enabled()
    stage = page.locator("#stage").bounding_box()
    page.mouse.move(stage["x"] + 0.09 * stage["width"], stage["y"] + 0.2 * stage["height"])
    page.mouse.down()
    page.mouse.move(stage["x"] + 0.48 * stage["width"], stage["y"] + 0.8 * stage["height"])
    page.mouse.up()
    assert kept(page) == [True, False]
    page.check("#sticker")
    assert downloaded(page).width < 400


def test_the_download_is_named_after_the_photo(page):
    choose(page, encoded(BALLS, "PNG"), "Zoë's 100%.v2.png")
    with page.expect_download() as download:
        page.click("#download")
    assert download.value.suggested_filename == "Zoë's 100%.v2-cutout.png"


def test_the_keyboard(page):
    choose(page, encoded(BALLS, "PNG"))
    expect(page.locator("#download")).to_be_enabled()
    for key in ("Shift+ArrowLeft", "Shift+ArrowLeft", "Enter", "+"):
        page.press("#stage", key)
    assert kept(page) == [True, False] and page.locator("#stage").bounding_box()["width"] > 700


def test_says_when_there_is_no_subject_or_no_photo(page):
    choose(page, (SAMPLES / "gravel.jpg").read_bytes())
    expect(page.locator("#status")).to_contain_text("No subject found. Click")
    choose(page, b"text", "notes.txt")
    expect(page.locator("#status")).to_contain_text("notes.txt: not a JPEG")


def test_the_api_reference(page):
    page.goto(f"{page.url}docs")
    expect(page.get_by_text("POST /api/cutout")).to_be_visible()
