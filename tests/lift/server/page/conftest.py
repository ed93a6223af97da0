import pytest

from benchmarks.server import running_server
from tests.support import encoded, with_balls


@pytest.fixture(scope="module")
def server():
    with running_server() as (client, _):
        yield client


@pytest.fixture(scope="session")
def balls():
    """A 900×600 PNG with a red ball at 260,300 and a blue one at 640,340."""
    return encoded(with_balls(900, 600, [(260, 300, 160, (250, 60, 40)), (640, 340, 120, (50, 110, 250))])[0], "PNG")
