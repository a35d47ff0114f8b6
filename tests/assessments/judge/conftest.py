import pytest

from tests.assessments.judge.contest import NAMES, Judge, fair, patch, submitter
from tests.assessments.llm.scripted import model  # noqa: F401
from tests.support.cast import api_for


@pytest.fixture
def judge(admin, model):  # noqa: F811
    model.assign("judge", "summary")
    model.always = fair
    return Judge(api_for(admin))


@pytest.fixture
def cohort(judge, assessment):
    """Three candidates who accepted analysis, weakest first."""
    assessment.model_analysis = True
    assessment.save()
    return [
        submitter(assessment, patch(quality, f"# By {name}"), name)
        for quality, name in enumerate(NAMES[:3], 1)
    ]
