"""Floors on composites of the public-domain samples, whose alpha is known. A worse model or pipeline fails here."""

import cv2
import numpy as np
import pytest
from PIL import Image

import lift
from lift.imaging.colour import blend
from lift.imaging.matte import Coarse
from lift.imaging.photo import Photo
from lift.lifter import pipeline_of
from lift.matting import pipeline
from models.evaluation.metrics import edge_error, hole_error, iou, thin_error
from tests.support import SAMPLES, backdrop

WIDTH, HEIGHT = 1200, 900


def sample(name, size=(WIDTH, HEIGHT), part=np.s_[:]):
    return cv2.resize(np.asarray(Image.open(SAMPLES / f"{name}.jpg"))[part], size, interpolation=cv2.INTER_CUBIC)


def composed(colours, draw, behind):
    """`draw` works at twice the size, which gives true coverage."""
    height, width = behind.shape[:2]
    canvas = np.zeros((2 * height, 2 * width), np.uint8)
    draw(canvas)
    alpha = cv2.resize(canvas, (width, height), interpolation=cv2.INTER_AREA)
    return blend(colours, alpha, behind), alpha / np.float32(255)


def soft_gravel(width=WIDTH, height=HEIGHT):
    return cv2.GaussianBlur(backdrop(width, height), (0, 0), width / 150) // 2 + np.array([20, 60, 110], np.uint8)


def white():
    return np.full((HEIGHT, WIDTH, 3), 255, np.uint8)


def furry():
    def draw(canvas):
        rng, centre = np.random.default_rng(0), WIDTH + 1j * HEIGHT
        for turn in rng.uniform(0, 2 * np.pi, 2500):
            root = centre + 520 * np.exp(1j * turn)
            tip = root + rng.uniform(20, 130) * np.exp(1j * rng.normal(turn, 0.25))
            cv2.line(canvas, (int(root.real), int(root.imag)), (int(tip.real), int(tip.imag)), 255, 1, cv2.LINE_AA)
        cv2.circle(canvas, (WIDTH, HEIGHT), 540, 255, -1)

    return composed(sample("cat", part=np.s_[40:280, 60:380]), draw, soft_gravel())


def wheel(size=(WIDTH, HEIGHT), radius=640):
    def draw(canvas):
        cv2.circle(canvas, size, radius, 255, radius // 6)
        cv2.circle(canvas, size, radius // 5, 255, -1)
        for tip in complex(*size) + radius * np.exp(2j * np.pi * (np.arange(9) + 0.2) / 9):
            cv2.line(canvas, size, (int(tip.real), int(tip.imag)), 255, radius // 40)

    return composed(sample("astronaut", size, np.s_[290:340, 100:150]), draw, soft_gravel(*size))


def small():
    return wheel((3000, 2000), 220)


def lettering():
    def draw(canvas):
        cv2.putText(canvas, "Bag 8", (200, 1100), cv2.FONT_HERSHEY_DUPLEX, 20, 255, 50)

    return composed(np.full((HEIGHT, WIDTH, 3), (30, 40, 120), np.uint8), draw, white())


def framed_picture():
    colours = np.full((HEIGHT, WIDTH, 3), (90, 55, 30), np.uint8)
    colours[175:725, 325:875] = sample("astronaut", (550, 550))
    return composed(colours, lambda canvas: cv2.rectangle(canvas, (500, 200), (1900, 1600), 255, -1), white() - 12)


def frame():
    def draw(canvas):
        cv2.rectangle(canvas, (500, 200), (1900, 1600), 255, -1)
        cv2.rectangle(canvas, (650, 350), (1750, 1450), 0, -1)

    return composed(sample("coffee", part=np.s_[:120, :120]), draw, white() - 12)


def cartoon():
    """A snowman as white as the page, within dark lines."""
    balls = ((600, 620), 210), ((600, 290), 140)
    colours = white()
    for centre, radius in balls:
        cv2.circle(colours, centre, radius, (255, 255, 255), -1)
        cv2.circle(colours, centre, radius, (20, 20, 20), 8, cv2.LINE_AA)
    for centre in (555, 260), (645, 260), (600, 540), (600, 630):
        cv2.circle(colours, centre, 14, (20, 20, 20), -1, cv2.LINE_AA)
    cv2.fillPoly(colours, [np.array([(595, 290), (690, 315), (595, 330)])], (240, 120, 20), cv2.LINE_AA)

    def draw(canvas):
        for (x, y), radius in balls:
            cv2.circle(canvas, (2 * x, 2 * y), 2 * radius + 8, 255, -1)

    return composed(colours, draw, white())


def shortfall(alpha, truth):
    return 1 - iou(alpha, truth)


# The most error allowed: a third over what the shipped model makes, or a few times it where that is tiny.
LIMITS = [
    (furry, shortfall, 0.046),
    (furry, edge_error, 0.137),
    (wheel, shortfall, 0.02),
    (wheel, hole_error, 0.01),
    (wheel, thin_error, 0.05),
    (small, edge_error, 0.02),
    (lettering, edge_error, 0.03),
    (lettering, hole_error, 0.01),
    (framed_picture, shortfall, 0.01),
    (frame, hole_error, 0.01),
    (cartoon, shortfall, 0.01),
]


def error_of(lifter, scene, measure):
    photo, truth = scene()
    return measure(lifter(photo).alpha, truth)


@pytest.mark.parametrize(("scene", "measure", "limit"), LIMITS)
def test_each_error_is_within_its_limit(lifter, scene, measure, limit):
    assert error_of(lifter, scene, measure) < limit


def test_best_detail_is_better_on_fur(lifter):
    assert error_of(lift.Lifter(detail="best"), furry, edge_error) < error_of(lifter, furry, edge_error)


def test_a_closer_look_mends_a_blurred_first_one_but_cannot_change_its_subject(lifter):
    pixels, truth = wheel((1536, 1536), 200)
    networks, photo = pipeline_of(lifter), Photo(pixels)
    exact = cv2.resize((truth * 255).astype(np.uint8), pipeline.SQUARE, interpolation=cv2.INTER_AREA)
    thick = cv2.dilate(exact, np.ones((4, 4), np.uint8))
    closer = networks.closer_look(photo, Coarse(thick, photo.frame)).coarse
    assert iou(closer.matte / 255, Coarse(exact, photo.frame).view(closer.window, pipeline.SQUARE) / 255) > 0.8
    box = cv2.rectangle(np.zeros_like(exact), cv2.boundingRect(exact), 255, -1)
    assert networks.closer_look(photo, Coarse(box, photo.frame)) is None


def test_the_gate_passes_subjects_and_refuses_the_rest(lifter):
    assert all(lifter(SAMPLES / f"{name}.jpg").confidence > 0.9 for name in ("astronaut", "cat", "coffee"))
    empty = (
        sample("gravel"),
        soft_gravel(),
        sample("coffee", part=np.s_[:120, :120]),
        np.full((99, 99, 3), 255, np.uint8),
    )
    assert not any(lifter(photo).found for photo in empty)


def test_quality_falls_as_the_subject_is_lost_in_noise(ungated):
    photo, _ = wheel()
    noise = cv2.resize(np.random.default_rng(0).integers(0, 256, (40, 50, 3), np.uint8), (WIDTH, HEIGHT))
    assert ungated(photo).quality > ungated(cv2.addWeighted(photo, 0.25, noise, 0.75, 0)).quality + 0.2


def blunt(matte):
    return cv2.morphologyEx((matte > 127) * np.uint8(255), cv2.MORPH_OPEN, np.ones((31, 31), np.uint8))


@pytest.mark.parametrize(
    ("owner", "name", "harm", "scene"),
    [
        (pipeline, "cleaned", lambda real: lambda alpha: blunt(real(alpha)), wheel),
        (pipeline.Pipeline, "closer_if_small", lambda real: lambda self, photo, first: first, small),
    ],
)
def test_the_limits_notice_a_worse_pipeline(lifter, monkeypatch, owner, name, harm, scene):
    monkeypatch.setattr(owner, name, harm(getattr(owner, name)))
    assert any(error_of(lifter, scene, measure) > limit for each, measure, limit in LIMITS if each is scene)
