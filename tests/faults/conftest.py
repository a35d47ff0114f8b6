import pytest

from tests.faults.rig import Rig


@pytest.fixture(scope="module")
def installed(request, tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("faults"), request.param) as rig:
        yield rig


@pytest.fixture
def rig(installed):
    """A gateway and a worker that each test may kill, and a new candidate."""
    installed.begin()
    yield installed
    installed.end()
