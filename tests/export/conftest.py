import copy
import zlib

import pytest

from export import onnx_files


@pytest.fixture(scope="session", autouse=True)
def trace_each_network_once():
    """Tracing is most of an export's time, and several tests export the same weights."""
    trace, graphs = onnx_files.trace, {}

    def cached(part):
        key = part.terms.name, *(zlib.crc32(tensor.numpy().tobytes()) for tensor in part.module.state_dict().values())
        if key not in graphs:
            graphs[key] = trace(part)
        return copy.deepcopy(graphs[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(onnx_files, "trace", cached)
        yield
