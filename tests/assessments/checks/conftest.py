import pytest

from tests.support.cast import api_for, started
from tests.support.checks import ScriptedRunner, give_task


@pytest.fixture
def task(assessment):
    assessment.record_workspace = True
    assessment.save()
    return give_task(assessment)


@pytest.fixture
def ada(task, assessment):
    return started(assessment, "Ada Quillfeather", "ada@example.com")


@pytest.fixture
def runner(task):
    """One that has done the task's trial."""
    made = ScriptedRunner()
    assert made.drain() == 2
    return made


@pytest.fixture
def read(admin):
    api = api_for(admin)

    def get(enrollment, route="checks"):
        reply = api.get(f"/api/v1/enrollments/{enrollment.pk}/{route}/")
        assert reply.status_code == 200, reply.text
        return reply.json()["results"]

    return get
