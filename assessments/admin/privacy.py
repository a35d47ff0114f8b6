"""The privacy officer's pages: requests, what goes next, receipts, the audit log, one candidate."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST, require_safe

from assessments import access, audit
from assessments.admin.base import button
from assessments.enrollment.adjustments import set_legal_hold
from assessments.forms.resending import refused
from assessments.lib.downloads import download
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.retention import ErasureReceipt, RightsRequest, Scope
from assessments.privacy import inventory, requests
from assessments.privacy.audit_log import AuditFilter, csv_chunks
from assessments.privacy.erasure_dates import erasure_dates
from assessments.privacy.export import export_response
from assessments.privacy.upcoming import Upcoming
from proxy.protocols.values import storable

LOOK_AHEAD = timedelta(days=30)


def _page(request: HttpRequest, rows: QuerySet[Any] | Sequence[Any]) -> Page[Any]:
    return Paginator(rows, 50).get_page(request.GET.get("page"))


def _list(request: HttpRequest, tab: str, page: Page[Any], **context: Any) -> HttpResponse:
    context |= {
        "title": "Privacy",
        "tab": tab,
        "now": timezone.now(),
        "waiting": requests.open_requests().count(),
        "page": page,
    }
    return render(request, f"privacy/{tab}.html", context)


@access.admin_page
def request_queue(request: HttpRequest) -> HttpResponse:
    asked = RightsRequest.objects.select_related("enrollment__assessment", "answered_by")
    open_first = asked.order_by(F("answered_at").desc(nulls_first=True), "due_at")
    page = _page(request, open_first)
    for each in page:
        if each.kind == RightsRequest.Kind.ERASURE and not each.enrollment.legal_hold:
            each.waits = requests.why_erasure_waits(each.enrollment)
    return _list(request, "requests", page, by_people=requests.ANSWERED_BY_PEOPLE)


@access.admin_page
@require_POST
def answer(request: HttpRequest, pk: UUID) -> HttpResponse:
    asked = get_object_or_404(RightsRequest, pk=pk)
    try:
        requests.answer(asked, request.POST.get("answer", ""), access.actor_of(request))
        messages.success(request, "The candidate can now read your answer on their page.")
    except Refused as refusal:
        return refused(request, str(refusal), reverse("privacy"))
    return redirect("privacy")


@access.admin_page
def coming_up(request: HttpRequest) -> HttpResponse:
    return _list(request, "coming_up", _page(request, Upcoming(timezone.now() + LOOK_AHEAD)))


@access.admin_page
def receipts(request: HttpRequest) -> HttpResponse:
    rows = ErasureReceipt.objects.select_related("enrollment__assessment")
    return _list(request, "receipts", _page(request, rows))


@access.admin_page
def audit_log(request: HttpRequest) -> HttpResponse:
    form = AuditFilter(request.GET, label_suffix="")
    form.offer_actions()
    entries = form.entries().select_related("user", "enrollment")
    return _list(request, "audit", _page(request, entries), form=form)


@access.admin_page
@require_safe
def audit_csv(request: HttpRequest) -> HttpResponseBase:
    audit.record(access.actor_of(request), "audit_log_exported")
    chunks = csv_chunks(AuditFilter(request.GET).entries())
    return download(request, chunks, "hermes-audit-log.csv", "text/csv; charset=utf-8")


@access.admin_page
def candidate(request: HttpRequest, pk: UUID) -> HttpResponse:
    enrollment = get_object_or_404(Enrollment, pk=pk)
    context = {
        "title": "A candidate's data",
        "candidate": enrollment,
        "dates": erasure_dates(enrollment),
        "counts": dict(inventory.count_holdings([pk], Scope.RECORD)[pk]),
        "waits": requests.why_erasure_waits(enrollment),
    }
    return render(request, "privacy/candidate.html", context)


@button("privacy-candidate")
def hold(request: HttpRequest, pk: UUID) -> None:
    held, reason = request.POST.get("held") == "on", storable(request.POST.get("reason", ""))
    if len(reason) > 500:
        raise Refused("The reason can have 500 characters at most.")
    set_legal_hold(get_object_or_404(Enrollment, pk=pk), held, access.actor_of(request), reason)
    messages.success(request, "The hold is in place." if held else "The hold has been lifted.")


@access.admin_page
@require_safe
def export(request: HttpRequest, pk: UUID) -> HttpResponseBase:
    enrollment = get_object_or_404(Enrollment.objects.exclude(state=State.ERASED), pk=pk)
    return export_response(request, enrollment, access.actor_of(request))


@access.admin_page
def erase(request: HttpRequest, pk: UUID) -> HttpResponse:
    enrollment = get_object_or_404(Enrollment, pk=pk)
    scope = Scope.CONTENT if request.GET.get("scope") == Scope.CONTENT else Scope.RECORD
    if request.method != "POST":
        context = {
            "title": "Confirm erasure",
            "candidate": enrollment,
            "scope": scope,
            "counts": dict(inventory.count_holdings([pk], scope)[pk]),
            "waits": requests.why_erasure_waits(enrollment),
        }
        return render(request, "privacy/erase.html", context)
    try:
        if receipt := requests.erase(enrollment, access.actor_of(request), scope):
            progress = "Erased" if receipt.finished_at else "Erasure has begun"
            messages.success(request, f"{progress}. {receipt} is the proof.")
        else:
            messages.warning(request, "Access is restricted now, and the erasure is queued.")
    except Refused as refusal:
        messages.error(request, str(refusal))
    return redirect("privacy-candidate", pk)
