"""“Your data”: what is held, until when, and what the candidate can have done with it."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from assessments import audit
from assessments.enrollment.terms import WITHDRAWAL_DAYS
from assessments.lib.errors import Refused
from assessments.models.retention import ErasureReceipt, RightsRequest, Scope
from assessments.portal.auth import Visit, by_link
from assessments.privacy import inventory, requests
from assessments.privacy.erasure_dates import erasure_dates
from assessments.privacy.export import export_response


@by_link
def data(request: HttpRequest, visit: Visit) -> HttpResponse:
    enrollment, problem = visit.enrollment, ""
    if request.method == "POST":
        kind, text = request.POST.get("kind", ""), request.POST.get("text", "")
        try:
            if kind == RightsRequest.Kind.PASSAGE:
                requests.ask_for_removal(enrollment, text)
            else:
                requests.ask(enrollment, kind, text)
            return redirect(visit.url("portal-data") + "#requests")
        except Refused as refusal:
            problem = str(refusal)
    context = {
        "problem": problem,
        "times_opened": audit.times_opened(enrollment),
        "withdrawal_days": WITHDRAWAL_DAYS,
        "dates": erasure_dates(enrollment),
        "waits": requests.why_erasure_waits(enrollment),
        "requests": enrollment.rights_requests.order_by("-asked_at"),
    }
    return visit.render(request, "portal/data.html", context, 400 if problem else 200)


@by_link
@require_safe
def export(request: HttpRequest, visit: Visit) -> HttpResponseBase:
    return export_response(request, visit.enrollment, audit.CANDIDATE)


@by_link
def erase(request: HttpRequest, visit: Visit) -> HttpResponse:
    enrollment = visit.enrollment
    if request.method != "POST":
        counts = inventory.count_holdings([enrollment.pk], Scope.RECORD)[enrollment.pk]
        context = {"counts": dict(counts), "waits": requests.why_erasure_waits(enrollment)}
        return visit.render(request, "portal/erase.html", context)
    if receipt := requests.erase(enrollment, audit.CANDIDATE):
        return render(request, "portal/erased.html", {"receipt": receipt})
    return redirect(visit.url("portal-data"))


@never_cache
@require_safe
def receipt(request: HttpRequest, receipt_id: UUID) -> HttpResponse:
    """For whoever has its id. It tells how far an erasure has got, and nothing of the person."""
    context = {"receipt": get_object_or_404(ErasureReceipt, pk=receipt_id)}
    return render(request, "portal/erased.html", context)
