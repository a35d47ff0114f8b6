"""Totals over a candidate's exchanges."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from datetime import datetime, timedelta
from itertools import islice, starmap
from statistics import fmean
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Coalesce

from assessments.models.enrollment import Enrollment, State, Summary
from proxy.models import Exchange

# A longer silence is idle time; a shorter one is reading and thinking.
IDLE_GAP = timedelta(minutes=5)
_NOT_ERRORS = (Exchange.Outcome.COMPLETED, Exchange.Outcome.CLIENT_CLOSED)
_COLUMNS = (
    "started_at",
    "response_time_ms",
    "outcome",
    "operation",
    "prompt_length",
    "model",
    "tool",
    "input_tokens",
    "cached_input_tokens",
    "output_tokens",
    "cost_micros",
)
MAX_NAMES = 50
_TOTALS = [field.name for field in Summary._meta.concrete_fields if not field.primary_key]
# On SQLite every other writer waits for these.
SUMMARIES_PER_TRANSACTION = 10


@transaction.atomic
def refresh_summary(enrollment_id: UUID) -> None:
    """Computed afresh each time, so a repeat changes nothing."""
    if _summarisable().select_for_update().filter(pk=enrollment_id).exists():
        _save_summaries([enrollment_id])


def refresh_summaries(enrollment_ids: Iterable[UUID]) -> None:
    remaining = iter(enrollment_ids)
    while some := set(islice(remaining, SUMMARIES_PER_TRANSACTION)):
        with transaction.atomic():
            # Waiting for one row while holding others could deadlock with a bulk action.
            free = _summarisable().select_for_update(skip_locked=True).filter(pk__in=some)
            locked = set(free.order_by().values_list("pk", flat=True))
            _save_summaries(locked)
        for enrollment_id in some - locked:
            refresh_summary(enrollment_id)


def _save_summaries(enrollment_ids: Collection[UUID]) -> None:
    # Added up here: building the equivalent SQL costs Django several times as much.
    calls: dict[UUID, list[dict[str, Any]]] = defaultdict(list)
    for row in Exchange.objects.filter(account__in=enrollment_ids).values("account", *_COLUMNS):
        if row["outcome"] != Exchange.Outcome.PENDING:
            calls[row["account"]].append(row)
    Summary.objects.bulk_create(
        starmap(_summary, calls.items()),
        update_conflicts=True,
        unique_fields=["enrollment"],
        update_fields=_TOTALS,
    )


def _summary(enrollment_id: UUID, calls: list[dict[str, Any]]) -> Summary:
    generating = [call for call in calls if call["operation"] != "count_tokens"]
    return Summary(
        enrollment_id=enrollment_id,
        exchanges=len(calls),
        errors=sum(call["outcome"] not in _NOT_ERRORS for call in calls),
        unpriced_exchanges=sum(c["cost_micros"] is None for c in calls if c["output_tokens"]),
        average_prompt_length=_mean(call["prompt_length"] or None for call in generating),
        average_response_time_ms=_mean(call["response_time_ms"] for call in generating),
        input_tokens=sum(call["input_tokens"] or 0 for call in calls),
        cached_input_tokens=sum(call["cached_input_tokens"] or 0 for call in calls),
        output_tokens=sum(call["output_tokens"] or 0 for call in calls),
        cost_micros=sum(call["cost_micros"] or 0 for call in calls),
        model_names=_most_used(call["model"] for call in calls),
        tools=_most_used(call["tool"] for call in calls),
        active_seconds=active_seconds((c["started_at"], c["response_time_ms"]) for c in calls),
        first_exchange_at=calls[0]["started_at"],
        last_exchange_at=calls[-1]["started_at"],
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
