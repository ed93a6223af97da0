import cv2
import numpy as np
import pytest
import trimesh

from models.data.renders import render_set
from models.data.sets import is_held_out, list_examples, read_layer
from models.data.synthetic.meshes import posed, read_model
from models.data.synthetic.product_shots import product_shot
from models.data.synthetic.rasteriser import REACH, Rasteriser


@pytest.fixture(scope="module")
def ring(tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / "ring" / "ring.obj"
    path.parent.mkdir()
    trimesh.creation.torus(1, 0.2).export(path)
    return path


@pytest.mark.parametrize("seed", range(3))
def test_a_shots_alpha_marks_the_model_and_not_its_shadow(ring, seed):
    def shot(level):
        def scenery(kind):
            return np.full((64, 64, 3), level if kind == "scenes" else 128, np.uint8)

        with Rasteriser() as rasteriser:
            return product_shot(np.random.default_rng(seed), rasteriser, read_model(ring), False, scenery)

    (colour, alpha), again = shot(0), shot(255)
    assert colour.shape[:2] == alpha.shape and max(alpha.shape) == 1024
    assert np.array_equal(alpha, again.alpha)
    assert 0 < np.mean((alpha > 0) & (alpha < 255)) < 0.3 * np.mean(alpha == 255)
    assert cv2.connectedComponents((alpha > 127).view(np.uint8))[0] == 2


def test_a_ring_on_the_floor_casts_a_ring(ring):
    parts = posed(np.random.default_rng(0), read_model(ring), tipped=True)
    with Rasteriser() as rasteriser:
        heights = rasteriser.shadow_map(parts, np.array([0, 1, 0]))
    places = parts[0].corners[:, :3]
    assert heights.max() == pytest.approx(places[:, 1].max(), abs=0.002) and places[:, 1].min() == 0
    assert heights.any(axis=0).mean() == pytest.approx(np.ptp(places[:, 0]) / (2 * REACH), abs=0.01)
    assert heights[len(heights) // 2, len(heights) // 2] == 0


def test_all_the_views_of_a_model_are_on_one_side_of_the_split(ring, training_data, tmp_path):
    def sets(name):
        return ring.parents[1] if name == "furnishings" else training_data / "train" / "textures"

    render_set("renders", tmp_path / "renders", sets)
    examples = list_examples(tmp_path / "renders")
    assert len({read_layer(each).alpha.sum() for each in examples}) == len(examples) > 1
    views = [examples[0]._replace(image=examples[0].image.with_stem(f"ring+{view}")) for view in range(200)]
    assert len(set(map(is_held_out, views))) == 1
