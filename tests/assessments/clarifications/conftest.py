import pytest

from assessments import audit
from assessments.authoring.importing import import_task
from assessments.authoring.task_library import library_tasks
from tests.support.cast import started


@pytest.fixture
def task(assessment):
    version = import_task(library_tasks()["waiting-list"], assessment.slug, audit.SYSTEM).version
    assessment.refresh_from_db()
    return version


@pytest.fixture
def ada(task, assessment):
    return started(assessment, "Ada Quillfeather", "ada@example.com")
