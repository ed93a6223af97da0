import pytest
import torch
from torch.nn import functional

from export.rewrites import ForNeuralEngine

OPERATIONS = {
    "shrink": lambda x: functional.interpolate(x, scale_factor=5 / 8, mode="bilinear"),
    "enlarge": lambda x: functional.interpolate(x, scale_factor=4, mode="bilinear"),
    "halve": lambda x: functional.avg_pool2d(x, 2),
    "quarter": lambda x: functional.avg_pool2d(x, 4),
    "blur": lambda x: functional.avg_pool2d(x, 3, 1, 1),
    "clamp": lambda x: x.clamp(-1, 0.5),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_rewrite_computes_the_same(name):
    features = torch.randn(1, 2, 160, 176, generator=torch.Generator().manual_seed(0))
    with ForNeuralEngine():
        rewritten = OPERATIONS[name](features)
    torch.testing.assert_close(rewritten, OPERATIONS[name](features), atol=1e-4, rtol=0)
