"""The candidate's pages that only show things: set-up, live status and downloads."""

from django.http import FileResponse, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.views.decorators.http import require_safe

from assessments.enrollment.connection import connection_of
from assessments.enrollment.standing import standing_of
from assessments.portal.auth import Visit, by_link
from assessments.portal.setup.bundle import script_source
from assessments.portal.setup.guide import guide_for
from assessments.submission.starter import starter_download


@by_link
@require_safe
def setup(request: HttpRequest, visit: Visit) -> HttpResponse:
    if not standing_of(visit.enrollment).has_key:
        return redirect(visit.url())
    context = {
        "guide": guide_for(request, visit.enrollment),
        "connection": connection_of(visit.enrollment),
    }
    return visit.render(request, "portal/setup.html", context)


@by_link
@require_safe
def status(request: HttpRequest, visit: Visit) -> HttpResponse:
    """The parts of a page that its script keeps fresh."""
    context = {"connection": connection_of(visit.enrollment)}
    return visit.render(request, "portal/status.html", context)


@by_link
@require_safe
def starter(request: HttpRequest, visit: Visit) -> FileResponse:
    return starter_download(visit.enrollment)


@require_safe
def script(request: HttpRequest) -> HttpResponse:
    """The same for everyone and free of secrets, so no link ends up in a shell's history."""
    return HttpResponse(script_source(), content_type="text/plain; charset=utf-8")
