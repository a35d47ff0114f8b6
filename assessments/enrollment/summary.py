"""Totals over a candidate's exchanges."""

import time
from collections import Counter
from collections.abc import Iterable
from datetime import datetime, timedelta
from itertools import repeat, takewhile
from statistics import fmean
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce

from assessments.models.enrollment import Enrollment, State, Summary
from proxy.archive.pacing import paced
from proxy.archive.statements import insert, prepared
from proxy.models import Exchange

# A longer silence is idle time; a shorter one is reading and thinking.
IDLE_GAP = timedelta(minutes=5)
_NOT_ERRORS = (Exchange.Outcome.COMPLETED, Exchange.Outcome.CLIENT_CLOSED)
MAX_NAMES = 50
# On SQLite every other writer waits for a transaction, so no further summary starts after this.
_TRANSACTION_SECONDS = 0.1


class _Call(NamedTuple):
    started_at: datetime
    response_time_ms: int | None
    outcome: str
    operation: str
    prompt_length: int
    model: str
    tool: str
    input_tokens: int | None
    cached_input_tokens: int | None
    output_tokens: int | None
    cost_micros: int | None


@transaction.atomic
def refresh_summary(enrollment_id: UUID) -> None:
    """Computed afresh each time, so a repeat changes nothing."""
    if _locked(enrollment_id, False):
        _save_summary(enrollment_id)


def refresh_summaries(enrollment_ids: Iterable[UUID]) -> None:
    remaining, busy = list(enrollment_ids), []
    for _ in paced(takewhile(bool, repeat(remaining))):
        with transaction.atomic():
            until = time.monotonic() + _TRANSACTION_SECONDS
            while remaining and time.monotonic() < until:
                # Waiting for one row while holding others could deadlock with a bulk action.
                if _locked(enrollment_id := remaining.pop(), True):
                    _save_summary(enrollment_id)
                else:
                    busy.append(enrollment_id)
    for enrollment_id in busy:
        refresh_summary(enrollment_id)


@prepared
def _locked(enrollment_id: UUID, skip_locked: bool) -> QuerySet[Any, Any]:
    rows = _summarisable().select_for_update(skip_locked=skip_locked)
    return rows.filter(pk=enrollment_id).order_by().values_list("pk")


@prepared
def _ended_calls(enrollment_id: UUID) -> QuerySet[Any, Any]:
    calls = Exchange.objects.filter(account=enrollment_id).order_by("started_at")
    return calls.exclude(outcome=Exchange.Outcome.PENDING).values_list(*_Call._fields)


def _save_summary(enrollment_id: UUID) -> None:
    if calls := list(map(_Call._make, _ended_calls(enrollment_id))):
        insert([_summary(enrollment_id, calls)], replacing=True)


def _summary(enrollment_id: UUID, calls: list[_Call]) -> Summary:
    generating = [call for call in calls if call.operation != "count_tokens"]
    return Summary(
        enrollment_id=enrollment_id,
        exchanges=len(calls),
        errors=sum(call.outcome not in _NOT_ERRORS for call in calls),
        unpriced_exchanges=sum(call.cost_micros is None for call in calls if call.output_tokens),
        average_prompt_length=_mean(call.prompt_length or None for call in generating),
        average_response_time_ms=_mean(call.response_time_ms for call in generating),
        input_tokens=sum(call.input_tokens or 0 for call in calls),
        cached_input_tokens=sum(call.cached_input_tokens or 0 for call in calls),
        output_tokens=sum(call.output_tokens or 0 for call in calls),
        cost_micros=sum(call.cost_micros or 0 for call in calls),
        model_names=_most_used(call.model for call in calls),
        tools=_most_used(call.tool for call in calls),
        active_seconds=active_seconds((call.started_at, call.response_time_ms) for call in calls),
        first_exchange_at=calls[0].started_at,
        last_exchange_at=calls[-1].started_at,
    )


def refresh_stale_summaries() -> None:
    """Finds those left behind by a worker that died between persisting and summarising."""
    endings = set(Exchange.Outcome) - {Exchange.Outcome.PENDING}
    ended = Q(account__exchanges__outcome__in=endings)
    stale = (
        _summarisable()
        .filter(consented_at__isnull=False)
        .exclude(state=State.REVIEWED)
        .values("pk")
        .annotate(held=Count("account__exchanges", filter=ended))
        .exclude(held=Coalesce(F("summary__exchanges"), 0))
    )
    refresh_summaries(stale.values_list("pk", flat=True))


def active_seconds(calls: Iterable[tuple[datetime, int | None]]) -> int:
    """Time in calls and in the short gaps between them. `calls` is ordered by start."""
    active = timedelta()
    reached: datetime | None = None
    for started_at, milliseconds in calls:
        if reached is None or started_at - reached > IDLE_GAP:
            reached = started_at
        ended_at = max(reached, started_at + timedelta(milliseconds=milliseconds or 0))
        active += ended_at - reached
        reached = ended_at
    return round(active.total_seconds())


def _summarisable() -> QuerySet[Enrollment]:
    return Enrollment.objects.filter(content_erased_at=None).exclude(state=State.ERASED)


def _mean(values: Iterable[int | None]) -> int:
    return round(fmean([value for value in values if value is not None] or [0]))


def _most_used(names: Iterable[str]) -> list[str]:
    return [name for name, _ in Counter(filter(None, names)).most_common(MAX_NAMES)]
