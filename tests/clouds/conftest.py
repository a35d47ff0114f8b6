import pytest

from tests.proxy.gateway.conftest import live_url, registry, scripted  # noqa: F401
from tests.support.gateway import RunningGateway


@pytest.fixture(scope="module")
def gateway(live_url):  # noqa: F811
    with RunningGateway(live_url, token_check_seconds=0.05, linger_seconds=0.3) as running:
        yield running
