"""Which version of a task is whose. An assessment that was never imported has no versions."""

from assessments.models.assessment import Assessment
from assessments.models.task import TaskVersion


def latest(assessment: Assessment) -> TaskVersion | None:
    return assessment.task_versions.last()


def mended(version: TaskVersion) -> TaskVersion:
    """The newest version that sets the same work, and so differs only in how it is checked."""
    same_work = TaskVersion.objects.filter(
        assessment=version.assessment_id,
        brief=version.brief,
        starter=version.starter_id,
        starter_url=version.starter_url,
    )
    return same_work.exclude(command="").last() or version
