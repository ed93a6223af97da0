"""Draw the pictures in the docs from the sample photos: python -m benchmarks.pictures --models lift u2net isnet"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

import lift
from benchmarks.contenders import Contender, add_contender_arguments, load_contenders
from lift.io.read import read_photo
from models.evaluation.sheets import on_backdrop, write_sheet

ROOT = Path(__file__).parents[1]
SIDE, GAP, CHECK = 360, 8, 12
CROPS = {"astronaut": (140, 5, 310, 175), "coffee": (60, 200, 260, 400)}
CAPTIONS = {"lift": "lift", "u2net": "rembg"}
HAIR, GAPS = (115, 0, 345, 230), (90, 50, 450, 410)


def sample(name: str) -> Path:
    return ROOT / "samples" / f"{name}.jpg"


def on_checkers(image: Image.Image) -> Image.Image:
    fitted = ImageOps.pad(image.convert("RGBA"), (SIDE, SIDE))
    count = SIDE // CHECK
    squares = Image.frombytes("L", (count, count), bytes(205 + 30 * ((i + i // count) % 2) for i in range(count**2)))
    return Image.alpha_composite(squares.resize(fitted.size, Image.Resampling.NEAREST).convert("RGBA"), fitted)


def write_row(images: list[Image.Image], path: Path) -> None:
    row = Image.new("RGB", (len(images) * (SIDE + GAP) - GAP, SIDE), "white")
    for index, image in enumerate(images):
        row.paste(on_checkers(image), (index * (SIDE + GAP), 0))
    row.save(path, quality=90)


def logo() -> np.ndarray:
    picture = Image.new("RGB", (1200, 1200), "#f4ead8")
    draw = ImageDraw.Draw(picture)
    draw.ellipse((330, 150, 870, 690), outline="#b3261e", width=50)
    draw.regular_polygon((600, 420, 170), 3, fill="#1d3557")
    draw.text((600, 900), "bakery", "#1d3557", ImageFont.load_default(300), "mm", stroke_width=5)
    return np.asarray(picture.reduce(2))


def compared(
    photo: np.ndarray, crop: tuple[int, int, int, int] | None, contenders: dict[str, Contender]
) -> list[tuple[str, Image.Image]]:
    cutouts = {model: on_backdrop(photo, contender(photo).alpha) for model, contender in contenders.items()}
    return [(caption, image.crop(crop)) for caption, image in {"photo": Image.fromarray(photo), **cutouts}.items()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_contender_arguments(parser)
    parser.set_defaults(out=ROOT / "docs" / "images")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    astronaut, coffee = lift.lift(sample("astronaut")), lift.lift(sample("coffee"))
    listing = lift.Style(size=(SIDE, SIDE), margin=0.03, background="#ffd54a", shadow=True)
    gallery = [
        astronaut.cutout(lift.Style(sticker=True)),
        coffee.cutout(listing),
        astronaut.cutout(lift.Style(background="blur")),
        astronaut.cutout(lift.Style(invert=True)),
    ]
    write_row(gallery, options.out / "gallery.jpg")
    contenders = load_contenders(options)
    photos = {name: read_photo(sample(name)).pixels for name in CROPS}
    write_sheet([compared(photos[name], crop, contenders) for name, crop in CROPS.items()], options.out / "crops.jpg")
    pair = {CAPTIONS[name]: each for name, each in contenders.items() if name in CAPTIONS}
    cases = (photos["astronaut"], HAIR), (read_photo(sample("brushes")).pixels, GAPS), (logo(), None)
    write_sheet(
        list(zip(*(compared(photo, crop, pair) for photo, crop in cases), strict=True)),
        options.out / "beside-rembg.jpg",
    )


if __name__ == "__main__":
    main()
