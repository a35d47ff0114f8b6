import pytest

from tests.assessments.llm.scripted import model  # noqa: F401


@pytest.fixture
def helper(model, db):  # noqa: F811
    """The scripted model, as the site's assistant."""
    model.assign("assistant")
    return model
