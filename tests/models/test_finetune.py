import json

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as run_lengths

import lift
from models import finetune
from models.data.user_samples import UserMix
from models.data.user_set import read_user_set
from models.evaluation.metrics import iou
from tests.support import quadrants, with_balls

CORNER = np.zeros((48, 64), bool)
CORNER[:24, :32] = True
SHAPES = {
    "polygon": [[0, 0, 32, 0, 32, 24, 0, 24]],
    "counts": {"size": [48, 64], "counts": [0, *[24] * 63, 24 + 32 * 48]},
    "text": {"size": [48, 64], "counts": run_lengths.encode(np.asfortranarray(CORNER))["counts"].decode()},
}


def write_coco(folder, annotations, names=("a.jpg",), encoding="utf-8"):
    (folder / "images").mkdir(exist_ok=True)
    Image.fromarray(quadrants()).save(folder / "images" / "a.jpg")
    content = {
        "images": [{"id": index, "file_name": name, "width": 64, "height": 48} for index, name in enumerate(names)],
        "categories": [{"id": 1, "name": "mug"}, {"id": 2, "name": "café"}],
        "annotations": [{"id": 7, "image_id": 0, "category_id": 1, **each} for each in annotations],
    }
    (folder / "labels.json").write_text(json.dumps(content, ensure_ascii=False), encoding)
    return folder


def only_alpha(folder, categories=()):
    (item,) = read_user_set(folder, categories)
    return item.unpack()[0].alpha / 255


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("name", "encoding"), [("a.jpg", "utf-8"), ("C:\\Users\\me\\images\\a.jpg", "utf-8-sig")])
def test_coco_shapes_from_any_system(tmp_path, shape, name, encoding):
    assert iou(only_alpha(write_coco(tmp_path, [{"segmentation": SHAPES[shape]}], [name], encoding)), CORNER) > 0.9


def test_categories_filter_and_crowds_are_not_instances(tmp_path):
    write_coco(tmp_path, [{"segmentation": SHAPES["counts"], "iscrowd": 1}])
    layer, labels = read_user_set(tmp_path, ["mug"])[0].unpack()
    assert layer.alpha.any() and not labels.any()
    assert not read_user_set(tmp_path, ["café"])[0].has_subject
    with pytest.raises(lift.LiftError, match="no category cup; it has café, mug"):
        read_user_set(tmp_path, ["cup"])


def test_every_problem_is_named(tmp_path):
    write_coco(tmp_path, [{"segmentation": {"size": [5, 5], "counts": [25]}}], ["a.jpg", "gone.jpg"])
    with pytest.raises(lift.LiftError, match=r"a.jpg: annotation 7 .* 5x5, not 64x48\ngone.jpg: the photo is missing"):
        read_user_set(tmp_path)


@pytest.mark.parametrize("wild", [None, float("nan"), 1e12])
def test_a_wild_corner_is_refused(tmp_path, wild):
    with pytest.raises(lift.LiftError, match="annotation 7 .* a corner"):
        read_user_set(write_coco(tmp_path, [{"segmentation": [[0, 0, 32, wild, 32, 24]]}]))


def palette_mask():
    image = Image.fromarray(CORNER.astype(np.uint8)).convert("P")
    image.putpalette([0, 0, 0, 128, 0, 0])
    return image


@pytest.mark.parametrize(
    "mask",
    [
        palette_mask(),
        *[
            Image.fromarray(CORNER * value)
            for value in (np.uint8(1), np.uint8(40), np.uint8(255), np.uint16(1), np.uint16(255))
        ],
    ],
)
@pytest.mark.parametrize("is_drawn_upright", [True, False])
def test_masks_of_each_kind_line_up_with_a_rotated_photo(tmp_path, mask, is_drawn_upright):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "images").mkdir()
    (tmp_path / "masks").mkdir()
    Image.fromarray(quadrants()).save(tmp_path / "images" / "a.jpg", exif=exif)
    (mask.transpose(Image.Transpose.ROTATE_270) if is_drawn_upright else mask).save(tmp_path / "masks" / "a.png")
    assert only_alpha(tmp_path) == pytest.approx(1.0 * np.rot90(CORNER, -1))


@pytest.mark.parametrize("quality", [75, 90, 95, 100])
def test_a_mask_saved_as_jpeg_gets_no_halo(tmp_path, quality):
    disc = (np.hypot(*np.mgrid[-24:24, -32:32]) < 15) * np.uint8(255)
    for name, pixels in (("images", quadrants()), ("masks", disc)):
        (tmp_path / name).mkdir()
        Image.fromarray(pixels).save(tmp_path / name / "a.jpg", quality=quality)
    assert only_alpha(tmp_path) == pytest.approx(disc / 255, abs=0.2)


def test_a_soft_mask_stays_soft(tmp_path):
    ramp = np.tile(np.arange(0, 256, 4, dtype=np.uint8), (48, 1))
    for name, pixels in (("images", quadrants()), ("masks", ramp)):
        (tmp_path / name).mkdir()
        Image.fromarray(pixels).save(tmp_path / name / "a.png")
    assert np.array_equal(only_alpha(tmp_path), ramp / 255)


def test_a_missing_photo_does_not_borrow_a_namesake(tmp_path):
    with pytest.raises(lift.LiftError, match="^other/a.jpg: the photo is missing$"):
        read_user_set(write_coco(tmp_path, [], ["images/a.jpg", "other/a.jpg"]))


def test_cutouts_are_put_on_backdrops(tmp_path):
    photo, labels = with_balls(100, 100, [(50, 50, 30, (250, 0, 0))])
    Image.fromarray(np.dstack([photo, 255 * labels])).save(tmp_path / "ball.png")
    mix = UserMix(read_user_set(tmp_path))
    samples = [mix(np.random.default_rng(seed), 64) for seed in range(40)]
    assert all(sample.has_subject == sample.layer.alpha.any() for sample in samples)
    assert 25 < sum(sample.has_subject for sample in samples) < 40


def test_tuning_learns_what_the_shipped_model_does_not_know(tmp_path, capsys):
    """Of two balls, only the red one is wanted."""
    rng = np.random.default_rng(0)
    for name in ("images", "masks"):
        (tmp_path / "data" / name).mkdir(parents=True)
    for index in range(6):
        left, right = rng.permutation([90, 230])
        photo, labels = with_balls(320, 200, [(left, 100, 48, (250, 40, 40)), (right, 100, 48, (40, 60, 250))])
        Image.fromarray(photo).save(tmp_path / "data" / "images" / f"{index}.jpg")
        Image.fromarray(labels == 1).save(tmp_path / "data" / "masks" / f"{index}.png")
    arguments = [str(tmp_path / "data"), "--out", str(tmp_path / "tuned"), "--minutes", "0.01", "--batch", "2"]
    with pytest.MonkeyPatch.context() as patch:  # by steps, so that a slow machine learns as much
        stages = {"matting": {"steps": 20}, "touch": {"steps": 2}}
        recipe = finetune.recipe_for(finetune.parse_arguments(arguments))
        counted = {
            name: stage.model_copy(update={"minutes": None, "validations": 2, **stages[name]})
            for name, stage in recipe.stages.items()
        }
        patch.setattr(finetune, "recipe_for", lambda options: recipe.model_copy(update={"stages": counted}))
        finetune.main(arguments)
        assert "of the IoU shortfall is gone" in capsys.readouterr().out
        assert (tmp_path / "tuned" / "before-after.jpg").exists()
        before, after = (lift.Lifter(model, min_confidence=0)(photo) for model in (None, tmp_path / "tuned"))
        assert iou(before.alpha, labels == 1) < 0.6 and iou(after.alpha, labels == 1) > 0.85
        assert iou(after.at(left, 100).alpha, labels == 1) > 0.85

        for kind, suffix in (("images", "jpg"), ("masks", "png")):
            (tmp_path / "data" / kind / f"0.{suffix}").unlink()
        with pytest.raises(SystemExit, match="a run on other data"):
            finetune.main(arguments)


def test_minutes_and_rate_scale_the_recipe():
    options = finetune.parse_arguments(["data", "--out", "out", "--minutes", "20", "--rate", "1"])
    matting, touch = finetune.recipe_for(options).stages.values()
    assert (matting.minutes, touch.minutes, touch.rates) == (18, 2, {"touch": 2.5e-3})
