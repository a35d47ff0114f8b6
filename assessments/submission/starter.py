"""The starter code, which like the brief appears at Start."""

import io
from typing import TypedDict

from django.http import FileResponse, Http404

from assessments.authoring.editing import starter_name
from assessments.enrollment.standing import standing_of
from assessments.models.enrollment import Enrollment


class Starter(TypedDict):
    archive: str
    repository: str


def starter_for(enrollment: Enrollment) -> Starter | None:
    if not standing_of(enrollment).sees_brief:
        return None
    archive = starter_name(enrollment.assessment) or ""
    repository = enrollment.assessment.starter_url
    return {"archive": archive, "repository": repository} if archive or repository else None


def starter_download(enrollment: Enrollment) -> FileResponse:
    starter = starter_for(enrollment)
    if not starter or not starter["archive"]:
        raise Http404("There is no starter archive. If there is one, it appears at Start.")
    archive = enrollment.assessment.starter_archive
    return FileResponse(
        io.BytesIO(archive.data),
        as_attachment=True,
        filename=archive.file_name,
        content_type="application/octet-stream",
    )
