"""The candidate's own Code tab: their snapshots as reviewers see them, without any checks."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from assessments.access import refuse_if_withheld
from assessments.code_view import steps
from assessments.lib.downloads import download
from assessments.lib.errors import Refused
from assessments.lib.trees import zip_chunks
from assessments.models.portal import MAX_NOTE_CHARS
from assessments.portal.auth import Visit, by_link
from assessments.snapshots.notes import set_note
from assessments.snapshots.projects import snapshot_project
from assessments.timeline import drawing


@by_link
@require_http_methods(["GET", "HEAD", "POST"])
def code_tab(request: HttpRequest, visit: Visit, snapshot_id: UUID | None = None) -> HttpResponse:
    """With `part`, only the step, for the slider. A POST saves the step's note."""
    refuse_if_withheld(visit.enrollment)
    enrollment, query = visit.enrollment, request.GET.dict()
    snapshot = steps.find_step(enrollment, snapshot_id, query)
    if snapshot is None:
        return visit.render(request, "portal/code.html", {})
    code_url, transcript_url = visit.url("portal-code"), visit.url("portal-transcript")
    context = steps.step_context(snapshot, query, str, steps.Addresses(code_url, transcript_url))
    context |= {
        "step_note": "portal/_step_note.html",
        "typed_note": context["note"] or "",
        "max_note_chars": MAX_NOTE_CHARS,
    }
    status = 200
    if request.method == "POST":
        note = "" if "remove" in request.POST else request.POST.get("note", "")
        try:
            set_note(snapshot, note)
        except Refused as refusal:
            context |= {"problem": str(refusal), "typed_note": note}
            status = refusal.http_status
        else:
            return redirect(context["step_address"])
    elif "part" in query:
        return visit.render(request, "code/_step.html", context)
    context["timeline"] = drawing.draw(enrollment, drawing.Links(transcript_url, code_url))
    return visit.render(request, "portal/code.html", context, status)


@by_link
@require_safe
def step_archive(request: HttpRequest, visit: Visit, snapshot_id: UUID) -> StreamingHttpResponse:
    refuse_if_withheld(visit.enrollment)
    listed = visit.enrollment.snapshots.filter(number__isnull=False)
    snapshot = get_object_or_404(listed, pk=snapshot_id)
    name = f"step-{snapshot.number}.zip"
    return download(request, zip_chunks(snapshot_project(snapshot)), name, "application/zip")
