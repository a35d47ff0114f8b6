import pytest

from tests.support.project_folder import Folder
from tests.support.relay import Relay


@pytest.fixture
def network(live_server):
    with Relay(live_server.url) as relay:
        yield relay


@pytest.fixture
def folder(tmp_path, network, settings):
    settings.PUBLIC_URL = network.url
    return Folder(tmp_path, network.url)
