"""How hiring is going: the funnel, who is working, and what it has cost."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Sum
from django.utils import timezone

from assessments.enrollment.spend_cap import own_calls_micros
from assessments.models.enrollment import Enrollment, State
from proxy.models import Exchange

# With no time limit, a candidate counts as working for this long after they were last seen.
AT_WORK_FOR = timedelta(hours=1)
RECENT = timedelta(days=7)

_STAGES = (State.INVITED, State.CONSENTED, State.STARTED, State.SUBMITTED, State.REVIEWED)

Candidates = QuerySet[Enrollment]


@dataclass(frozen=True)
class Spending:
    """Erasing a candidate's content takes their cost out of these."""

    candidates_micros: int
    average_micros: int
    analysis_micros: int
    unpriced_exchanges: int
    assumed_exchanges: int


def funnel(enrollments: Candidates) -> dict[str, int]:
    """How many have reached each stage, wherever they are now."""
    return enrollments.aggregate(**{stage.value: Count(f"{stage}_at") for stage in _STAGES})


def count_by_state(enrollments: Candidates) -> dict[str, int]:
    counted = enrollments.order_by().values_list("state").annotate(Count("pk"))
    return dict.fromkeys(State.values, 0) | dict(counted)


def working_now(enrollments: Candidates) -> Candidates:
    lately = timezone.now() - AT_WORK_FOR
    seen = Q(summary__last_exchange_at__gte=lately) | Q(started_at__gte=lately)
    return (
        enrollments.filter(seen | Q(deadline__isnull=False), state=State.STARTED)
        .filter(revoked_at=None, restricted_at=None, content_erased_at=None, holder="")
        .select_related("assessment", "summary")
        .order_by(F("summary__last_exchange_at").desc(nulls_last=True), "deadline")
    )


def recently_timed(enrollments: Candidates) -> Candidates:
    """Those whose clock is running or ran out lately, and so may be owed time."""
    return enrollments.filter(
        state__in=[State.STARTED, State.EXPIRED], deadline__gte=timezone.now() - RECENT
    )


def recently_left(enrollments: Candidates) -> Candidates:
    since = timezone.now() - RECENT
    declined = Q(state=State.DECLINED, declined_at__gte=since)
    withdrew = Q(state=State.WITHDRAWN, withdrawn_at__gte=since)
    return enrollments.filter(declined | withdrew).select_related("assessment")


def spending(enrollments: Candidates) -> Spending:
    totals: dict[str, Any] = enrollments.aggregate(
        cost=Sum("summary__cost_micros", default=0),
        spenders=Count("summary"),
        unpriced=Sum("summary__unpriced_exchanges", default=0),
    )
    assumed = Exchange.objects.filter(
        assumption__isnull=False, account__in=enrollments.values("account")
    )
    return Spending(
        candidates_micros=int(totals["cost"]),
        average_micros=int(totals["cost"]) // max(totals["spenders"], 1),
        analysis_micros=own_calls_micros(enrollments),
        unpriced_exchanges=totals["unpriced"],
        assumed_exchanges=assumed.count(),
    )
