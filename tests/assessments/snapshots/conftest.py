import pytest

from tests.support.agent_calls import Agent


@pytest.fixture
def agent(watched):
    return Agent(watched)
