"""Minutes that a candidate lost while Hermes or the provider was down."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from typing import NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.summary import IDLE_GAP
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from assessments.models.uptime import Uptime
from proxy.connection import live
from proxy.live.store import LiveUnavailable
from proxy.models import Exchange
from proxy.protocols.faults import OUTAGE_CAUSES

HEARTBEAT_SECONDS = 15

_MISSED_HEARTBEATS = timedelta(seconds=4 * HEARTBEAT_SECONDS)
# Two failures this close together are taken for one outage.
_MAX_WAIT = timedelta(minutes=30)
# For exchanges that were stored without the cause of their error.
_PROVIDERS_FAULT = {401, 402, 429, *range(500, 600)}

Span = tuple[datetime, datetime]


class _Call(NamedTuple):
    start: datetime
    end: datetime
    failed: bool


def note_heartbeat() -> None:
    """Only while a gateway runs and has its journal, since candidates can work only then."""
    try:
        if not live().has_gateway():
            return
    except LiveUnavailable:
        return
    now = timezone.now()
    if not Uptime.objects.filter(seen_at__gte=now - _MISSED_HEARTBEATS).update(seen_at=now):
        Uptime.objects.create(began_at=now, seen_at=now)


def minutes_owed(enrollment: Enrollment) -> int:
    """Lost while the clock ran, and not yet made up for."""
    if not (clock := _clock(enrollment)):
        return 0
    return _owed(enrollment, clock, _calls([enrollment])[enrollment.account_id], _gaps())


def owed_among(enrollments: QuerySet[Enrollment]) -> list[tuple[Enrollment, int]]:
    """Those who are owed minutes, in a fixed number of queries."""
    gaps = _gaps()
    touched = {
        each: clock
        for each in enrollments.select_related("summary", "assessment")
        if (clock := _clock(each))
        and (_overlapping(gaps, clock) or (hasattr(each, "summary") and each.summary.errors))
    }
    calls = _calls(touched)
    return [
        (each, minutes)
        for each, clock in touched.items()
        if (minutes := _owed(each, clock, calls[each.account_id], gaps))
    ]


@transaction.atomic
def make_up_time(enrollment: Enrollment, actor: audit.Actor) -> None:
    enrollment.lock_and_reload()
    if not (minutes := minutes_owed(enrollment)):
        raise Conflict("No time was lost to an outage, or it has been made up for already.")
    lifecycle.extend_time(enrollment, minutes, actor)
    Enrollment.objects.filter(pk=enrollment.pk).update(outage_minutes=F("outage_minutes") + minutes)


def _clock(enrollment: Enrollment) -> Span | None:
    """The time that an outage could have cost, if more can still be given."""
    start, deadline = enrollment.started_at, enrollment.deadline
    can_extend = enrollment.state in (State.STARTED, State.EXPIRED)
    if start and deadline and enrollment.recorded and can_extend:
        return start, min(deadline, timezone.now())
    return None


def _owed(enrollment: Enrollment, clock: Span, calls: list[_Call], gaps: list[Span]) -> int:
    down = [gap for gap in _overlapping(gaps, clock) if not _gateway_served(gap, calls)]
    lost, (reached, end) = timedelta(), clock
    for began, ended in sorted([*down, *_failing_spans(calls)]):
        lost += max(min(ended, end) - max(began, reached), timedelta())
        reached = max(reached, ended)
    minutes = math.ceil(lost / timedelta(minutes=1)) if lost >= timedelta(minutes=1) else 0
    return max(minutes - enrollment.outage_minutes, 0)


def _calls(enrollments: Iterable[Enrollment]) -> dict[UUID, list[_Call]]:
    outcomes = Exchange.Outcome
    accounts = [each.account_id for each in enrollments]
    rows = Exchange.objects.filter(account__in=accounts, operation="generate")
    calls = defaultdict(list)
    for account, start, milliseconds, outcome, status, fault in rows.values_list(
        "account", "started_at", "response_time_ms", "outcome", "status", "fault"
    ):
        theirs = fault in OUTAGE_CAUSES if fault else status in _PROVIDERS_FAULT
        failed = outcome == outcomes.UPSTREAM_FAILED or (
            outcome == outcomes.PROVIDER_ERROR and theirs
        )
        if failed or outcome == outcomes.COMPLETED:
            end = start + timedelta(milliseconds=milliseconds or 0)
            calls[account].append(_Call(start, end, failed))
    return calls


def _gaps() -> list[Span]:
    stretches = Uptime.objects.values_list("began_at", "seen_at")
    return [(went, returned) for (_, went), (returned, _) in pairwise(stretches)]


def _overlapping(gaps: list[Span], clock: Span) -> list[Span]:
    return [gap for gap in gaps if max(gap[0], clock[0]) < min(gap[1], clock[1])]


def _gateway_served(gap: Span, calls: list[_Call]) -> bool:
    """A call well inside a gap between heartbeats shows that only the worker was away."""
    margin = timedelta(seconds=2 * HEARTBEAT_SECONDS)
    return any(gap[0] + margin < call.start < gap[1] - margin for call in calls)


def _failing_spans(calls: Sequence[_Call]) -> Iterator[Span]:
    """Each failed call, and the wait for the next, of which a long one counts only in part."""
    for call, following in pairwise([*calls, None]):
        if call and call.failed:
            patience = _MAX_WAIT if following and following.failed else IDLE_GAP
            waited_until = min(following.start, call.end + patience) if following else call.end
            yield call.start, max(call.end, waited_until)
