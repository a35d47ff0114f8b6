import os

import pytest

from tests.support.gateway import Registry, RunningGateway, provider_at
from tests.support.scripted import ScriptedProvider
from tests.support.services import Redis
from tests.support.wire import SAMPLES

KINDS = ("openai", "anthropic", "gemini")


@pytest.fixture(scope="module")
def live_url(tmp_path_factory):
    if os.getenv("HERMES_TEST_SIZE") == "scaled":
        redis = Redis().start()
        yield redis.url
        redis.close()
    else:
        yield tmp_path_factory.mktemp("live") / "live.sqlite3"


@pytest.fixture(scope="module")
def gateway(live_url):
    with RunningGateway(live_url, metrics_token="sample-token", linger_seconds=0.3) as running:
        yield running


@pytest.fixture
def scripted():
    with ScriptedProvider() as running:
        yield running


@pytest.fixture
def registry(live_url, scripted):
    made = Registry(live_url)
    made.publish_providers(*(provider_at(scripted.url, kind) for kind in KINDS))
    yield made
    for entries in iter(made.live.claim, []):
        made.live.acknowledge(entries)
    made.live.close()


@pytest.fixture
def ada(registry, gateway):
    return registry.holder(gateway)


@pytest.fixture
def bruno(registry, gateway):
    return registry.holder(gateway)


@pytest.fixture(params=SAMPLES, ids=lambda sample: sample.name)
def sample(request):
    return request.param
