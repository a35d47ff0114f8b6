"""The starter code, which like the brief appears at Start."""

import io
from typing import TypedDict

from django.http import FileResponse, Http404
from django.utils import timezone

from assessments.authoring.editing import starter_name
from assessments.enrollment.standing import standing_of
from assessments.models.enrollment import Enrollment, State
from assessments.submission.starters import current_starter, given_starter


class Starter(TypedDict):
    archive: str
    repository: str
    # The archive's wrapping folder, to be dropped; and the repository's commit. Or empty.
    root: str
    commit: str


def starter_for(enrollment: Enrollment) -> Starter | None:
    """With a task version, that of their Start. Otherwise the assessment's present one."""
    if not standing_of(enrollment).sees_brief:
        return None
    assessment, task = enrollment.assessment, enrollment.task_version
    archive = (task.starter_name if task else starter_name(assessment)) or ""
    repository = (task or assessment).starter_url
    if not (archive or repository):
        return None
    given = current_starter(assessment) if archive and not task else given_starter(enrollment)
    commit = given.commit if given.url == repository else ""
    return {
        "archive": archive,
        "repository": repository,
        "root": given.unpacked.root,
        "commit": commit,
    }


def starter_download(enrollment: Enrollment) -> FileResponse:
    starter = starter_for(enrollment)
    if not starter or not starter["archive"]:
        raise Http404("There is no starter archive. If there is one, it appears at Start.")
    if enrollment.task_version and enrollment.task_version.starter:
        data = enrollment.task_version.starter.data
    else:
        data = enrollment.assessment.starter_archive.data
        working = Enrollment.objects.filter(pk=enrollment.pk, state=State.STARTED)
        working.update(starter_fetched_at=timezone.now())
    return FileResponse(
        io.BytesIO(data),
        as_attachment=True,
        filename=starter["archive"],
        content_type="application/octet-stream",
    )
