"""The candidate's own session, as reviewers read it but without their comments."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_http_methods, require_safe

from assessments.access import refuse_if_withheld
from assessments.lib.errors import Refused
from assessments.models.portal import MAX_NOTE_CHARS
from assessments.models.turn import Turn
from assessments.portal.auth import Visit, by_link
from assessments.transcript.clock import Clock
from assessments.transcript.display import blocks
from assessments.transcript.notes import notes_by_turn, set_note

TURNS_PER_PAGE = 200


@by_link
@require_safe
def transcript(request: HttpRequest, visit: Visit) -> HttpResponse:
    """`at`, a turn's sequence, leads to that turn."""
    refuse_if_withheld(visit.enrollment)
    enrollment, at = visit.enrollment, request.GET.get("at", "")[:9]
    if at.isdecimal() and (turn := enrollment.turns.filter(sequence=int(at)).first()):
        return redirect(_place_of(turn, visit))
    page = Paginator(enrollment.turns.all(), TURNS_PER_PAGE).get_page(request.GET.get("page"))
    previous = enrollment.turns.filter(sequence=page.start_index() - 1).first()
    shown = blocks(
        page, Clock.of(enrollment), previous=previous, mask=str, remarks=notes_by_turn(enrollment)
    )
    return visit.render(request, "portal/transcript.html", {"page": page, "blocks": shown})


@by_link
@require_http_methods(["GET", "HEAD", "POST"])
def turn_page(request: HttpRequest, visit: Visit, turn_id: UUID) -> HttpResponse:
    """One turn in full, with the form for its note."""
    refuse_if_withheld(visit.enrollment)
    enrollment, problem, status = visit.enrollment, "", 200
    turn = get_object_or_404(enrollment.turns, pk=turn_id)
    saved = enrollment.candidate_notes.filter(turn_id=turn_id).first()
    note = saved.text if saved else ""
    if request.method == "POST":
        note = "" if "remove" in request.POST else request.POST.get("note", "")
        try:
            set_note(turn, note)
        except Refused as refusal:
            problem, status = str(refusal), refusal.http_status
        else:
            return redirect(_place_of(turn, visit))
    turns = [turn, *enrollment.turns.filter(call_turn_id=turn_id)]
    context = {
        "problem": problem,
        "shown": blocks(turns, Clock.of(enrollment), mask=str, cut=False)[0].items[0],
        "note": note,
        "is_saved": saved is not None,
        "longest_note": MAX_NOTE_CHARS,
        "back_url": _place_of(turn, visit),
    }
    return visit.render(request, "portal/turn.html", context, status)


def _place_of(turn: Turn, visit: Visit) -> str:
    page = (turn.sequence - 1) // TURNS_PER_PAGE + 1
    return f"{visit.url('portal-transcript')}?page={page}#turn-{turn.pk}"
