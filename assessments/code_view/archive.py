"""A whole project as a download for staff, from a page or the API."""

from django.http import HttpRequest, StreamingHttpResponse

from assessments import access, audit, masking
from assessments.lib.downloads import download
from assessments.lib.trees import Tree, zip_chunks
from assessments.models.enrollment import Enrollment


def project_download(
    request: HttpRequest, enrollment: Enrollment, tree: Tree, *, what: str, name: str
) -> StreamingHttpResponse:
    """Masked in a blind review, and logged as an export of `what`."""
    audit.record(access.actor_of(request), "exported", enrollment, what)
    blind = masking.is_blind(access.staff_user(request), enrollment)
    chunks = zip_chunks(tree, masking.masker(enrollment) if blind else None)
    return download(request, chunks, name, "application/zip")
