"""Applying the retention periods."""

from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from django.db import transaction
from django.db.models import Prefetch, QuerySet
from django.utils import timezone

from assessments import audit
from assessments.enrollment.lifecycle import withdrawal_ends_at
from assessments.models.enrollment import Consent, Enrollment, State
from assessments.models.organisation import Organisation
from assessments.models.retention import ErasureReceipt, Scope
from assessments.privacy import erasure, wiping
from assessments.privacy.erasure_dates import erasure_dates
from proxy.archive.pacing import paced

Cause = ErasureReceipt.Cause
STILL_WORKING = timedelta(days=1)


class Due(NamedTuple):
    at: datetime
    enrollment: Enrollment
    scope: Scope
    cause: ErasureReceipt.Cause


def next_erasure(enrollment: Enrollment, organisation: Organisation) -> Due | None:
    dates = erasure_dates(enrollment, organisation)
    if dates.record is None:
        return None
    if dates.content is None or dates.record <= max(dates.content, timezone.now()):
        cause = Cause.REQUEST if enrollment.restricted_at else Cause.SCHEDULE
        return Due(dates.record, enrollment, Scope.RECORD, cause)
    withdrawn = (ends_at := withdrawal_ends_at(enrollment)) and ends_at <= dates.content
    cause = Cause.WITHDRAWAL if withdrawn else Cause.SCHEDULE
    return Due(dates.content, enrollment, Scope.CONTENT, cause)


def coming_up(until: datetime, among: QuerySet[Enrollment] | None = None) -> list[Due]:
    """Soonest first. Includes those that a legal hold keeps waiting."""
    return sorted((due for due in _all(among) if due.at <= until), key=lambda due: due.at)


def purge(
    among: QuerySet[Enrollment] | None = None,
    *,
    spare_working: bool = False,
    slow_rewrite: wiping.When = "quiet",
) -> int:
    """Erase what is due, and finish what a crash left. Returns how many are now complete."""
    organisation = Organisation.load()
    for listed in paced(coming_up(timezone.now(), among)):
        if not (spare_working and _is_working(listed.enrollment)):
            _begin_if_due(listed.enrollment, organisation)
    return erasure.finish(slow_rewrite)


def purge_requested() -> None:
    """Requests that were waiting for a hold to be lifted or a minimum to end."""
    purge(Enrollment.objects.filter(restricted_at__isnull=False, legal_hold=False))


def _all(among: QuerySet[Enrollment] | None) -> Iterator[Due]:
    organisation = Organisation.load()
    enrollments = (
        (Enrollment.objects.all() if among is None else among)
        .exclude(state=State.ERASED)
        .select_related("assessment", "summary")
        .defer("assessment__brief", "assessment__rubric")
        .prefetch_related(Prefetch("consents", Consent.objects.defer("notice_text")))
    )
    for enrollment in enrollments.iterator(chunk_size=2000):
        if due := next_erasure(enrollment, organisation):
            yield due


@transaction.atomic
def _begin_if_due(listed: Enrollment, organisation: Organisation) -> None:
    # A hold, a decision or more work may have come since the list was made.
    enrollment = Enrollment.objects.select_for_update().get(pk=listed.pk)
    due = next_erasure(enrollment, organisation)
    if due and due.at <= timezone.now() and not enrollment.legal_hold:
        erasure.begin(enrollment, due.scope, due.cause, audit.SYSTEM)


def _is_working(enrollment: Enrollment) -> bool:
    """With a period of 0 days and no time limit, a session would fall due between two prompts."""
    if enrollment.state not in (State.CONSENTED, State.STARTED) or enrollment.restricted_at:
        return False
    summary = getattr(enrollment, "summary", None)
    moments = [enrollment.consented_at, enrollment.started_at, summary and summary.last_exchange_at]
    return bool(timezone.now() - max(filter(None, moments)) < STILL_WORKING)
