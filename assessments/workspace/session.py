"""The Session tab, and the parts that it fetches as the reviewer reads."""

from typing import Any
from uuid import UUID

from django.db.models import Max
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, render
from django.template.loader import render_to_string
from django.views.decorators.http import require_POST, require_safe

from assessments import access
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.turn import Derivation, Turn
from assessments.review import comments
from assessments.review.facts import session_facts
from assessments.transcript.clock import Clock
from assessments.workspace import header, query_params, scoring, search, turn_windows
from assessments.workspace.conversation import Reader

MAX_CONVERSATIONS_LISTED = 50


@access.staff_page
@require_safe
def session(request: HttpRequest, enrollment_id: UUID, turn_id: UUID | None = None) -> HttpResponse:
    reader = Reader.open(request, enrollment_id)
    enrollment = reader.enrollment
    target = _target(reader, turn_id)
    start = turn_windows.place_of(enrollment, target) if target else 0
    conversations = enrollment.turns.aggregate(last=Max("conversation", default=0))["last"]
    context = {
        **header.workspace_context(request, enrollment, "session"),
        **header.overview_context(enrollment, blind=reader.blind),
        **scoring.panel_context(access.staff_user(request), enrollment, reader.mask),
        **_outline_context(reader, turn_windows.outline_start(enrollment, start)),
        **(_search_context(reader) or reader.turns_context(_window_at(reader, start))),
        "target": target,
        "lost_turn": bool(turn_id and not target),
        "filters": query_params.filter_boxes(request),
        "chosen": reader.chosen,
        "fact": reader.fact,
        "conversations": range(1, min(conversations, MAX_CONVERSATIONS_LISTED) + 1),
        "remarks": _timed_remarks(reader),
        "is_live": _is_live(enrollment),
        "stamp": _stamp(enrollment),
    }
    status = 404 if context["lost_turn"] else 200
    return render(request, "review/session.html", context, status=status)


@access.staff_page
@require_safe
def turns_part(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """The turns `before`, `from` or `around` a place, or the one `whole` turn there."""
    reader = Reader.open(request, enrollment_id)
    at, side = query_params.number(request, "at") or 0, request.GET.get("side")
    if side == "before":
        window = turn_windows.window_before(reader.turns, at)
    elif side == "from":
        window = turn_windows.window_from(reader.turns, at)
    elif side == "whole":
        window = turn_windows.Window(list(reader.enrollment.turns.filter(sequence=at)), None, None)
    else:
        window = _window_at(reader, at)
    context = reader.turns_context(window, whole=side == "whole", goes_on=side == "before")
    return render(request, "review/_turns.html", context | {"side": side})


@access.staff_page
@require_safe
def outline_part(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    reader = Reader.open(request, enrollment_id)
    start = query_params.number(request, "from") or 0
    if around := query_params.number(request, "around"):
        start = turn_windows.outline_start(reader.enrollment, around)
    context = _outline_context(reader, start) | {"goes_on": "goes_on" in request.GET}
    return render(request, "review/_outline.html", context)


@access.staff_page
@require_safe
def facts_part(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """Fetched after the page, since the facts are counted over the whole session."""
    enrollment = access.open_session(request, enrollment_id)
    context = {"enrollment": enrollment, "facts": session_facts(enrollment)}
    return render(request, "review/_facts.html", context)


@access.staff_page
@require_safe
def news(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """Polled while the candidate works. Costs little until something changes."""
    reader = Reader.open(request, enrollment_id)
    enrollment = reader.enrollment
    stamp = _stamp(enrollment)
    if stamp == request.GET.get("seen"):
        return HttpResponse(status=204)
    context = {"enrollment": enrollment, **header.overview_context(enrollment, blind=reader.blind)}
    return JsonResponse(
        {
            "stamp": stamp,
            "live": _is_live(enrollment),
            "overview": render_to_string("review/_overview.html", context),
        }
    )


@access.staff_page
@require_POST
def comment(request: HttpRequest, enrollment_id: UUID, turn_id: UUID) -> HttpResponse:
    reader = Reader.open(request, enrollment_id)
    try:
        text = request.POST.get("text", "")
        comments.add_comment(reader.enrollment, access.actor_of(request), turn_id, text)
    except Refused as refusal:
        return JsonResponse({"detail": str(refusal)}, status=400)
    return _remarks_reply(reader, turn_id)


@access.staff_page
@require_POST
def delete_comment(request: HttpRequest, enrollment_id: UUID, comment_id: UUID) -> HttpResponse:
    reader = Reader.open(request, enrollment_id)
    visible = comments.visible_comments(access.staff_user(request), reader.enrollment)
    found = get_object_or_404(visible, pk=comment_id)
    comments.delete_comment(found, access.actor_of(request))
    return _remarks_reply(reader, found.turn_id)


def _remarks_reply(reader: Reader, turn_id: UUID) -> JsonResponse:
    beside = {"remarks": [remark for remark in reader.remarks if remark.turn_id == turn_id]}
    context = {"enrollment": reader.enrollment, "shown": beside, "remarks": _timed_remarks(reader)}
    return JsonResponse(
        {
            "remarks": render_to_string("review/_remarks.html", context),
            "index": render_to_string("review/_remark_index.html", context),
        }
    )


def _target(reader: Reader, turn_id: UUID | None) -> Turn | None:
    turns = reader.enrollment.turns
    if turn_id:
        return turns.filter(pk=turn_id).first()
    at = query_params.number(reader.request, "at")
    return turns.filter(sequence__lte=at).last() if at else None


def _window_at(reader: Reader, sequence: int) -> turn_windows.Window:
    return turn_windows.window_from(reader.turns, sequence, turn_windows.LEAD_IN)


def _outline_context(reader: Reader, start: int) -> dict[str, Any]:
    entries, rest = turn_windows.outline(reader.enrollment, reader.mask, start=start)
    return {
        "enrollment": reader.enrollment,
        "outline": entries,
        "outline_start": start,
        "outline_rest": rest,
    }


def _search_context(reader: Reader) -> dict[str, Any]:
    query = reader.request.GET.get("q", "").strip()
    if not query:
        return {}
    page = query_params.number(reader.request, "page") or 1
    return search.results_context(access.staff_user(reader.request), reader.turns, query, page)


def _timed_remarks(reader: Reader) -> list[dict[str, Any]]:
    """In the session's order. One whose turn a rebuild dropped is kept, at the end."""
    turns = reader.enrollment.turns.filter(pk__in=[remark.turn_id for remark in reader.remarks])
    times = dict(turns.values_list("pk", "at"))
    order = {turn_id: index for index, turn_id in enumerate(times)}
    clock = Clock.of(reader.enrollment)
    return [
        {"remark": remark, "time": clock(times[remark.turn_id]) if remark.turn_id in times else ""}
        for remark in sorted(reader.remarks, key=lambda each: order.get(each.turn_id, len(order)))
    ]


def _is_live(enrollment: Enrollment) -> bool:
    """The candidate is working, or their last exchanges have yet to become turns."""
    working = enrollment.state in (State.CONSENTED, State.STARTED)
    return enrollment.recorded and (
        working or enrollment.account.exchanges.filter(derived_version=0).exists()
    )


def _stamp(enrollment: Enrollment) -> str:
    revision = Derivation.objects.filter(pk=enrollment.pk).values_list("revision", flat=True)
    summary = getattr(enrollment, "summary", None)
    reported = enrollment.snapshots.count() + enrollment.own_test_runs.count()
    exchanges = summary.exchanges if summary else 0
    return f"{enrollment.state}-{revision.first() or 0}-{exchanges}-{reported}"
