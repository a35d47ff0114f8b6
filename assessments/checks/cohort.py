"""Results across many candidates, for lists."""

from collections.abc import Collection
from typing import NamedTuple
from uuid import UUID

from django.db.models import F, OuterRef, Subquery

from assessments.models.checks import CheckRun
from assessments.models.submission import Submission


class Totals(NamedTuple):
    state: str
    # Both are None unless the state is "done".
    passed: int | None
    total: int | None


def latest_for(enrollment_ids: Collection[UUID]) -> dict[UUID, Totals]:
    """Of each one's latest standing submission, once it is queued. It is one query."""
    latest = Submission.objects.standing().filter(enrollment=OuterRef("enrollment"))
    runs = CheckRun.objects.filter(
        enrollment__in=enrollment_ids,
        kind=CheckRun.Kind.SUBMISSION,
        round=F("enrollment__check_plan__round"),
        submission=Subquery(latest.order_by("-version").values("pk")[:1]),
    )
    return {
        pk: Totals(state, passing.count("1"), len(passing))
        if passing
        else Totals(state, None, None)
        for pk, state, passing in runs.values_list("enrollment", "state", "passing")
    }
