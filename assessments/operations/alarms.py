"""Telling admins of a budget that is nearly spent, a failing provider, or a disk that fills."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from assessments.enrollment import spend_cap
from assessments.enrollment.accounts import limit_of
from assessments.lib.formatting import dollars
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.operations.disk_room import disk_warning
from assessments.outbox import mail
from assessments.outbox.events import admin_url
from proxy import health
from proxy.accounts import spend

WARN_AT_PERCENT = 80


@dataclass(frozen=True)
class BudgetUse:
    enrollment: Enrollment
    percent: int
    text: str


def budget_use(enrollment: Enrollment) -> BudgetUse | None:
    """By the gateway's meter, of whichever budget is nearer its end. None if there is neither."""
    spent = spend(enrollment.account_id)
    micros, tokens = limit_of(enrollment, "budget_micros"), limit_of(enrollment, "budget_tokens")
    uses = []
    if micros is not None:
        text = f"{dollars(spent.micros)} of {dollars(micros)}"
        uses.append(BudgetUse(enrollment, _percent(spent.micros, micros), text))
    if tokens is not None:
        text = f"{spent.tokens:,} of {tokens:,} tokens"
        uses.append(BudgetUse(enrollment, _percent(spent.tokens, tokens), text))
    return max(uses, key=lambda use: use.percent, default=None)


def _percent(spent: int, budget: int) -> int:
    """A budget of nothing is spent from the start."""
    return 100 * spent // budget if budget else 100


def low_budgets(enrollments: QuerySet[Enrollment]) -> list[BudgetUse]:
    """Among those who can still call models; the most used first."""
    spending = enrollments.filter(
        state__in=[State.CONSENTED, State.STARTED], revoked_at=None, summary__isnull=False
    ).select_related("assessment")
    uses = filter(None, map(budget_use, spending.defer("assessment__brief")))
    low = [use for use in uses if use.percent >= WARN_AT_PERCENT]
    return sorted(low, key=lambda use: -use.percent)


def cap_warnings() -> list[tuple[Assessment, bool, str]]:
    """Where someone has yet to start and the cap is near: whether it is reached, and the news."""
    waiting = Enrollment.objects.filter(state__in=[State.INVITED, State.CONSENTED])
    capped = Assessment.objects.filter(pk__in=waiting.values("assessment"))
    warnings = []
    for assessment in capped.exclude(spend_cap_micros=None).defer("brief"):
        cap, spent = assessment.spend_cap_micros or 0, spend_cap.spent(assessment)
        if 100 * spent >= WARN_AT_PERCENT * cap:
            news = f"“{assessment.title}” has spent {dollars(spent)} of its cap of {dollars(cap)}. "
            news += "Nobody else can start." if spent >= cap else "At the cap, new starts stop."
            warnings.append((assessment, spent >= cap, news))
    return warnings


def mail_warnings() -> None:
    """Once for each budget, so again after a top-up; once a day for each fault."""
    if not settings.MAIL_ENABLED:
        return
    if disk := disk_warning():
        once = f"disk:{disk.is_urgent}:{timezone.localdate()}"
        mail.notify_admins("Hermes is running out of disk space", f"{disk.text}\n", once=once)
    for use in low_budgets(Enrollment.objects.all()):
        each = use.enrollment
        news = f"{each} has used {use.percent}% of their budget in “{each.assessment.title}”"
        limits = limit_of(each, "budget_micros"), limit_of(each, "budget_tokens")
        text = f"{news}: {use.text}. You can top it up here:\n\n{admin_url(each)}\n"
        mail.notify_admins(news, text, each, once=f"budget:{each.pk}:{limits}")
    for assessment, is_reached, news in cap_warnings():
        page = reverse("admin:assessments_assessment_change", args=[assessment.pk])
        mail.notify_admins(
            news,
            f"{news} Those who are working carry on.\n\n{settings.PUBLIC_URL}{page}\n",
            once=f"cap:{assessment.pk}:{assessment.spend_cap_micros}:{is_reached}",
        )
    for failing in health.failing_upstreams():
        upstream = failing.upstream
        url = settings.PUBLIC_URL + reverse("admin:proxy_upstream_change", args=[upstream.pk])
        mail.notify_admins(
            f"Calls to the provider “{upstream.name}” are failing",
            f"{failing.message}\n\nCandidates are told that it is not their fault, and the "
            f"Overview offers the minutes that they lose.\n\n{url}\n",
            once=f"provider:{upstream.pk}:{failing.problem}:{timezone.localdate()}",
        )
