import pytest

from tests.support.agent_calls import Agent
from tests.support.snapshots import watched  # noqa: F401


@pytest.fixture
def agent(watched):  # noqa: F811
    return Agent(watched)
