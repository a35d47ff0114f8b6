"""Totals over a candidate's exchanges."""

from collections.abc import Iterable
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import Avg, Count, F, Max, Min, Q, QuerySet, Sum
from django.db.models.functions import Coalesce

from assessments.models.enrollment import Enrollment, State, Summary
from proxy.models import Exchange

# A longer silence is idle time; a shorter one is reading and thinking.
IDLE_GAP = timedelta(minutes=5)


@transaction.atomic
def refresh_summary(enrollment_id: UUID) -> None:
    """Computed afresh each time, so a repeat changes nothing."""
    if not _summarisable().select_for_update().filter(pk=enrollment_id).first():
        return
    ended = Exchange.objects.filter(account=enrollment_id).exclude(outcome=Exchange.Outcome.PENDING)
    generating = ~Q(operation="count_tokens")
    fine = [Exchange.Outcome.COMPLETED, Exchange.Outcome.CLIENT_CLOSED]
    totals = ended.aggregate(
        exchanges=Count("pk"),
        errors=Count("pk", filter=~Q(outcome__in=fine)),
        unpriced_exchanges=Count("pk", filter=Q(cost_micros=None, output_tokens__gt=0)),
        average_prompt_length=Avg("prompt_length", filter=generating & Q(prompt_length__gt=0)),
        average_response_time_ms=Avg("response_time_ms", filter=generating),
        input_tokens=Sum("input_tokens"),
        cached_input_tokens=Sum("cached_input_tokens"),
        # Named apart, as an aggregate cannot share its name with a column that another filters on.
        output=Sum("output_tokens"),
        cost=Sum("cost_micros"),
        first=Min("started_at"),
        last=Max("started_at"),
    )
    if not totals["exchanges"]:
        return
    times = {"first_exchange_at": totals.pop("first"), "last_exchange_at": totals.pop("last")}
    totals["output_tokens"], totals["cost_micros"] = totals.pop("output"), totals.pop("cost")
    Summary.objects.update_or_create(
        enrollment_id=enrollment_id,
        defaults={
            **{name: round(value or 0) for name, value in totals.items()},
            **times,
            "model_names": _most_used(ended, "model"),
            "tools": _most_used(ended, "tool"),
            "active_seconds": active_seconds(ended.values_list("started_at", "response_time_ms")),
        },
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
    for enrollment_id in stale.values_list("pk", flat=True):
        refresh_summary(enrollment_id)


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


def _most_used(exchanges: QuerySet[Exchange], field: str) -> list[str]:
    counted = exchanges.exclude(**{field: ""}).values(field).annotate(uses=Count("pk"))
    return list(counted.order_by("-uses", field).values_list(field, flat=True)[:50])
