import os
import shutil
import zlib

import numpy as np
import pytest
from hypothesis import settings
from PIL import Image, ImageFont

import lift
from lift.cli import main as cli
from tests.support import SAMPLES, write_disc_set

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def lifter():
    return lift.Lifter()


@pytest.fixture(scope="session")
def ungated():
    return lift.Lifter(min_confidence=0)


@pytest.fixture(scope="session")
def astronaut():
    return np.asarray(Image.open(SAMPLES / "astronaut.jpg"))


@pytest.fixture(scope="session")
def program():
    def find(*names):
        path = next(filter(None, map(shutil.which, names)), None)
        if not path:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {names[0]} on the PATH")
        return path

    return find


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The working folder, holding subject.jpg and empty.jpg, which has no subject."""
    shutil.copy(SAMPLES / "astronaut.jpg", tmp_path / "subject.jpg")
    shutil.copy(SAMPLES / "gravel.jpg", tmp_path / "empty.jpg")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(capsys):
    """Run the command, and return its exit status, standard output and standard error."""

    def run(*arguments):
        try:
            status = cli.run([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return status, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def training_data(tmp_path_factory):
    """Tiny stand-ins for the training sets, with photos on both sides of the split."""
    root = tmp_path_factory.mktemp("data")
    names = ["1", "2", "3", next(str(n) for n in range(999) if zlib.crc32(str(n).encode()) < 2**26)]
    for name in ("duts", "aim", "clipart"):
        write_disc_set(root / "train" / name, names)
    for name, sample in (("textures", "gravel.jpg"), ("toys", "astronaut.jpg")):
        (root / "train" / name / "images").mkdir(parents=True)
        for stem in names:
            shutil.copy(SAMPLES / sample, root / "train" / name / "images" / f"{stem}.jpg")
    (root / "train" / "fonts").mkdir()
    (root / "train" / "fonts" / "plain.ttf").write_bytes(ImageFont.load_default(10).font_bytes)
    return root
