import pytest

from tests.assessments.insights.sample import add_turns, honest
from tests.assessments.llm.scripted import model as scripted_model  # noqa: F401


@pytest.fixture
def model(scripted_model, db):  # noqa: F811
    scripted_model.assign("summary", "ask")
    scripted_model.always = honest
    return scripted_model


@pytest.fixture
def assessment(assessment, model):
    assessment.model_analysis = True
    assessment.save()
    return assessment


@pytest.fixture
def turns(candidate):
    return add_turns(candidate)
