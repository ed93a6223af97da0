import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lift import Lifter
from lift.matting import tiles
from lift.runtime import contract
from models.evaluation.metrics import edge_error
from tests.support import export_with

SIDES = st.integers(1, 90).map(lambda cells: cells * contract.EDGE_STRIDE)


@given(SIDES, SIDES)
def test_every_pixel_comes_back_to_its_place(height, width):
    def network(image):
        assert image.shape == (1, 1, contract.EDGE_SIDE, contract.EDGE_SIDE)
        return {"whole": image, "half": image[..., ::2, ::2]}

    image = np.arange(height * width, dtype=np.float32).reshape(1, 1, height, width)
    outputs = tiles.in_tiles(network, image=image)
    assert np.array_equal(outputs["whole"], image) and np.array_equal(outputs["half"], image[..., ::2, ::2])


# The first is smaller than a tile, so the network sees padding where it would have seen the border.
@pytest.mark.parametrize(("size", "limit"), [((300, 300), 0.01), ((1400, 1100), 0.001)])
def test_tiles_leave_no_seams(lifter, astronaut, tmp_path, size, limit):
    photo = cv2.resize(astronaut, size)
    tiled, whole = Lifter(export_with(tmp_path, "edge_tile"))(photo).alpha, lifter(photo).alpha
    assert 0 < edge_error(tiled, whole) < limit and np.abs(tiled - whole).max() < 0.25
