"""Minutes that a candidate lost while Hermes or the provider was down."""

import math
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.summary import IDLE_GAP
from assessments.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from assessments.models.uptime import Uptime
from proxy.models import Exchange

HEARTBEAT_SECONDS = 15

_MISSED_HEARTBEATS = timedelta(seconds=4 * HEARTBEAT_SECONDS)
# What a provider answers when the fault is its own, or the organisation's account's.
_PROVIDERS_FAULT = {401, 402, 429, *range(500, 600)}

Span = tuple[datetime, datetime]


class _Call(NamedTuple):
    start: datetime
    end: datetime
    failed: bool


def note_heartbeat() -> None:
    now = timezone.now()
    if not Uptime.objects.filter(seen_at__gte=now - _MISSED_HEARTBEATS).update(seen_at=now):
        Uptime.objects.create(began_at=now, seen_at=now)


def minutes_owed(enrollment: Enrollment) -> int:
    """Lost while the clock ran, and not yet made up for."""
    start, deadline = enrollment.started_at, enrollment.deadline
    if not (start and deadline and enrollment.recorded):
        return 0
    if enrollment.state not in (State.STARTED, State.EXPIRED):
        return 0
    end = min(deadline, timezone.now())
    calls = list(_calls(enrollment))
    lost, reached = timedelta(), start
    for began, ended in sorted([*_downtime(start, end, calls), *_failing_spans(calls)]):
        lost += max(min(ended, end) - max(began, reached), timedelta())
        reached = max(reached, ended)
    minutes = math.ceil(lost / timedelta(minutes=1)) if lost >= timedelta(minutes=1) else 0
    return max(minutes - enrollment.outage_minutes, 0)


@transaction.atomic
def make_up_time(enrollment: Enrollment, actor: audit.Actor) -> None:
    enrollment.refresh_from_db(from_queryset=Enrollment.objects.select_for_update())
    if not (minutes := minutes_owed(enrollment)):
        raise Conflict("No time was lost to an outage, or it has been made up for already.")
    lifecycle.extend_time(enrollment, minutes, actor)
    Enrollment.objects.filter(pk=enrollment.pk).update(outage_minutes=F("outage_minutes") + minutes)


def _calls(enrollment: Enrollment) -> Iterator[_Call]:
    outcomes = Exchange.Outcome
    rows = Exchange.objects.filter(account=enrollment.account_id, operation="generate")
    for start, milliseconds, outcome, status in rows.values_list(
        "started_at", "response_time_ms", "outcome", "status"
    ):
        failed = outcome == outcomes.UPSTREAM_FAILED or (
            outcome == outcomes.PROVIDER_ERROR and status in _PROVIDERS_FAULT
        )
        if failed or outcome == outcomes.COMPLETED:
            yield _Call(start, start + timedelta(milliseconds=milliseconds or 0), failed)


def _downtime(start: datetime, end: datetime, calls: Sequence[_Call]) -> Iterator[Span]:
    """Gaps between heartbeats, unless a call shows that only the worker was away."""
    stretches = Uptime.objects.values_list("began_at", "seen_at")
    for (_, went), (returned, _) in pairwise(stretches):
        if max(went, start) < min(returned, end):
            # The gateway may have outlived the last heartbeat, or come back before the first.
            inside = went + _MISSED_HEARTBEATS, returned - timedelta(seconds=HEARTBEAT_SECONDS)
            if not any(inside[0] < call.start < inside[1] for call in calls):
                yield went, returned


def _failing_spans(calls: Sequence[_Call]) -> Iterator[Span]:
    """Each failed call, and the wait until the next. A long wait between two failures counts."""
    for call, following in pairwise([*calls, None]):
        if call and call.failed:
            waited = following and (following.failed or following.start - call.end <= IDLE_GAP)
            yield call.start, max(call.end, following.start) if following and waited else call.end
