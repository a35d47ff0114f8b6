"""The Raw exchanges tab: each call through the gateway as it was recorded. Read-only."""

from typing import Any
from uuid import UUID

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.db.models.functions import Left
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from assessments import access, audit, masking
from assessments.masking import Mask
from assessments.timeline.events import FAILED
from assessments.transcript.clock import Clock
from assessments.transcript.display import MASK_MARGIN, excerpt
from assessments.workspace import bodies, header, query_params
from proxy.archive.bodies import Direction, read_body
from proxy.archive.codec import DamagedBody
from proxy.models import Exchange
from proxy.protocols.reading import holds_events, read_reply

PREVIEW = 180


@access.staff_page
@require_safe
def exchange_list(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = header.workspace_context(request, enrollment, "exchanges")
    mask, clock = context["mask"], Clock.of(enrollment)
    only_failed = bool(request.GET.get("failed"))
    exchanges = enrollment.account.exchanges.filter(FAILED if only_failed else Q())
    opened = exchanges.defer("text").annotate(opening=Left("text", PREVIEW + MASK_MARGIN + 1))
    page = query_params.page_of(request, opened)
    rows = [
        {
            **_described(exchange, mask),
            "time": clock(exchange.started_at),
            "prompt": excerpt(exchange.preview, PREVIEW, mask),
            "reply": excerpt(exchange.opening, PREVIEW, mask),
            "calls": mask(", ".join(str(call["name"]) for call in exchange.tool_calls[:5])),
        }
        for exchange in page
    ]
    context |= {"page": page, "rows": rows, "only_failed": only_failed}
    return render(request, "review/exchanges.html", context)


@access.staff_page
@require_safe
def exchange_page(request: HttpRequest, enrollment_id: UUID, exchange_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    exchanges = enrollment.account.exchanges
    exchange = get_object_or_404(exchanges, pk=exchange_id)
    audit.record_view(access.actor_of(request), enrollment, "raw bodies")
    context = header.workspace_context(request, enrollment, "exchanges")
    mask = context["mask"]
    earlier = Q(started_at__lt=exchange.started_at) | Q(
        started_at=exchange.started_at, pk__lt=exchange.pk
    )
    ids = exchanges.exclude(pk=exchange.pk).values_list("pk", flat=True)
    context |= {
        **_described(exchange, mask),
        "time": Clock.of(enrollment)(exchange.started_at),
        "path": mask(exchange.path),
        "headers": {name: mask(value) for name, value in exchange.request_headers.items()},
        "earlier_id": ids.filter(earlier).last(),
        "later_id": ids.exclude(earlier).first(),
        "first_turn": exchange.turns.first(),
    }
    try:
        context["request_body"] = bodies.readable(read_body(exchange, "request"), mask)
        context |= _reply_context(exchange, mask, blind=context["blind"])
    except DamagedBody:
        context["damaged"] = True
    return render(request, "review/exchange.html", context)


@access.staff_page
@require_safe
def download(
    request: HttpRequest, enrollment_id: UUID, exchange_id: UUID, direction: Direction
) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    exchange = get_object_or_404(enrollment.account.exchanges, pk=exchange_id)
    if masking.is_blind(access.staff_user(request), enrollment):
        raise PermissionDenied("The exact bytes can name the candidate, and this review is blind.")
    try:
        body = read_body(exchange, direction)
    except DamagedBody:
        return HttpResponse("This body is damaged.", status=500, content_type="text/plain")
    audit.record(access.actor_of(request), "exported", enrollment, f"{direction} {exchange.pk}")
    headers = {"Content-Disposition": f'attachment; filename="{exchange.pk}-{direction}.txt"'}
    return HttpResponse(body, content_type="application/octet-stream", headers=headers)


def _described(exchange: Exchange, mask: Mask) -> dict[str, Any]:
    return {
        "exchange": exchange,
        "model": mask(exchange.model or exchange.model_requested),
        "model_requested": mask(exchange.model_requested),
        "tool": mask(exchange.tool),
        "error": excerpt(exchange.error, 2000, mask),
    }


def _reply_context(exchange: Exchange, mask: Mask, *, blind: bool) -> dict[str, Any]:
    body = read_body(exchange, "response")
    if not body:
        return {}
    is_stream = holds_events(body, exchange.response_content_type)
    # Gemini can also stream as one JSON array.
    if not (is_stream or body.lstrip().startswith(b"[")):
        return {"reply_body": bodies.readable(body, mask)}
    reply = read_reply(exchange.protocol, body, exchange.response_content_type)
    parts = {
        f"{index} {part.kind}": {"name": part.name, "arguments": part.arguments}
        if part.kind == "tool_call"
        else part.text
        for index, part in enumerate(reply.parts)
    }
    return {
        "assembled": True,
        "reply_body": bodies.readable_value({"model": reply.model, "parts": parts}, mask),
        # A name can be split between two events, where no mask would find it.
        "events": None if blind else bodies.readable_text(body.decode(errors="replace"), mask),
    }
