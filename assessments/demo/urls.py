"""Something for a visitor to submit, who may have neither a coding tool nor git."""

from django.http import Http404, HttpRequest, HttpResponse
from django.urls import path
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_safe

from assessments.demo.scripts import load_scripts
from assessments.demo.task import solution_diff
from assessments.portal.auth import Visit, by_link


@by_link
@require_safe
def sample_diff(request: HttpRequest, visit: Visit) -> HttpResponse:
    """The unrecorded sample candidate's work, which the demo may run without a sandbox."""
    if not visit.enrollment.assessment.is_sample:
        raise Http404
    script = next(script for script in load_scripts() if not script.recorded)
    headers = {"Content-Disposition": content_disposition_header(True, "sample.diff")}
    return HttpResponse(solution_diff(script), "text/x-diff", headers=headers)


urlpatterns = [path("c/<str:token>/sample-diff/", sample_diff, name="demo-diff")]
