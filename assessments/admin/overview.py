"""An admin's first page: what to do next, what needs attention, and how hiring is going."""

from typing import Any, NamedTuple

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone

from assessments import access
from assessments.admin import remedies
from assessments.enrollment import outages
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.organisation import Organisation
from assessments.models.outbox import Delivery, Mail
from assessments.operations import alarms, progress
from assessments.operations.findings import Kind
from assessments.operations.stuck import Stuck
from assessments.outbox import attempts
from proxy.models import Upstream

_ROWS = 12
_ROWS_OF_A_KIND = 5


class Group(NamedTuple):
    kind: Kind
    label: str
    rows: list[remedies.Row]
    total: int


class Step(NamedTuple):
    done: bool
    label: str
    about: str
    url_name: str


# Stands at the address of `admin:index`, in place of Django's list of tables.
@access.staff_page
def overview(request: HttpRequest) -> HttpResponse:
    if not access.staff_user(request).is_admin:
        return redirect("review-queue")
    context: dict[str, Any] = {"title": "Overview", "mail_enabled": settings.MAIL_ENABLED}
    candidates = access.listed_enrollments(access.staff_user(request))
    organisation = Organisation.load()
    if not candidates.exists():
        steps = _first_steps(organisation)
        context |= {"steps": steps, "next_step": next(step for step in steps if not step.done)}
        return render(request, "hiring/first_steps.html", context)
    if slug := request.GET.get("assessment", ""):
        candidates = candidates.filter(assessment=get_object_or_404(Assessment, slug=slug))
    stuck = Stuck(candidates)
    groups = {kind: _group(stuck, kind) for kind in Kind}
    refused = stuck.candidates(Kind.REFUSED).values("pk")
    unconnected = stuck.candidates(Kind.NOT_CONNECTED).values("pk")
    working = progress.working_now(candidates).exclude(pk__in=refused).exclude(pk__in=unconnected)
    context |= _attention(candidates, refused) | {
        "reviews": groups.pop(Kind.REVIEW),
        "stuck": [group for group in groups.values() if group.rows],
        "slug": slug,
        "assessments": Assessment.objects.only("slug", "title"),
        "notice_is_incomplete": not (organisation.name and organisation.contact_email),
        "funnel": progress.funnel(candidates),
        "states": progress.count_by_state(candidates),
        "spending": progress.spending(candidates),
        "working_count": working.count(),
        "working": [_at_work(each) for each in working[:_ROWS]],
    }
    return render(request, "hiring/overview.html", context)


def _first_steps(organisation: Organisation) -> list[Step]:
    return [
        Step(
            Upstream.objects.exists(),
            "Add a provider",
            "Your account at OpenAI, Anthropic, Google or a compatible service. Candidates use it "
            "through Hermes, and never see its key.",
            "admin:proxy_upstream_add",
        ),
        Step(
            Assessment.objects.exists(),
            "Write an assessment",
            "Start from a ready-made task with hidden tests, or from a brief of your own.",
            "assessment-new",
        ),
        Step(
            bool(organisation.name and organisation.contact_email),
            "Say who you are",
            "The consent notice names your organisation, and whom to write to.",
            "organisation",
        ),
        Step(
            False,
            "Enrol a candidate",
            "Try it on yourself first. You can import a spreadsheet afterwards.",
            "admin:assessments_enrollment_add",
        ),
    ]


def _group(stuck: Stuck, kind: Kind) -> Group:
    rows = remedies.rows_for(stuck.findings(kind, _ROWS_OF_A_KIND), back="overview")
    return Group(kind, remedies.LABELS[kind][0], rows, stuck.count(kind))


def _attention(candidates: progress.Candidates, refused: Any) -> dict[str, Any]:
    low_budgets = alarms.low_budgets(candidates.exclude(pk__in=refused))
    owed = outages.owed_among(progress.recently_timed(candidates))
    left = progress.recently_left(candidates)
    return {
        "low_budgets": low_budgets[:_ROWS],
        "more_low_budgets": max(len(low_budgets) - _ROWS, 0),
        "owed": owed[:_ROWS],
        "more_owed": max(len(owed) - _ROWS, 0),
        "left": left[:_ROWS],
        "stuck_mail": attempts.troubled(Mail.objects.all()).count(),
        "stuck_deliveries": attempts.troubled(Delivery.objects.all()).count(),
    }


def _at_work(enrollment: Enrollment) -> dict[str, Any]:
    now, summary = timezone.now(), getattr(enrollment, "summary", None)
    last_call = summary and summary.last_exchange_at
    return {
        "candidate": enrollment,
        "summary": summary,
        "quiet_seconds": (now - last_call).total_seconds() if last_call else None,
        "seconds_left": enrollment.deadline and max((enrollment.deadline - now).total_seconds(), 0),
    }
