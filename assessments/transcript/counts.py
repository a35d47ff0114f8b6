"""What counts as a prompt, an edit and a test run. Every page and the API count with these."""

from collections.abc import Collection
from typing import Any
from uuid import UUID

from django.db.models import Count, F, Max, Q, QuerySet

from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn

PROMPT = Q(kind=Turn.Kind.PROMPT)
EDIT_MADE = Q(kind=Turn.Kind.EDIT) & ~Q(applied=False)
EDIT_REFUSED = Q(kind=Turn.Kind.EDIT, signal=Turn.Signal.REFUSAL)
# A test command that was only proposed, or could not start, is no run.
TEST_RAN = Q(is_test=True) & (Q(applied=True) | Q(passed__isnull=False)) & ~Q(outcome="not_run")
# The key works before Start, so that a tool can be tried. Those turns are shown and not counted.
SINCE_START = Q(at__gte=F("enrollment__started_at"))

TURN_COUNTS = {
    "prompts": Count("pk", filter=PROMPT),
    "edits": Count("pk", filter=EDIT_MADE),
    "refused": Count("pk", filter=EDIT_REFUSED),
    "tests": Count("pk", filter=TEST_RAN),
}


def scored(enrollment: Enrollment) -> QuerySet[Turn]:
    """The candidate's turns from Start on."""
    started_at = enrollment.started_at
    return enrollment.turns.filter(at__gte=started_at) if started_at else enrollment.turns.none()


def turn_counts(enrollment: Enrollment) -> dict[str, int]:
    return scored(enrollment).aggregate(**TURN_COUNTS)


def counts_by_prompt(enrollment: Enrollment, prompt_ids: Collection[UUID]) -> dict[UUID, Any]:
    """What each prompt led to. `last_run` and the like are sequences, or 0 if there was none."""
    totals = (
        scored(enrollment)
        .filter(prompt_id__in=prompt_ids)
        .values("prompt_id")
        .annotate(
            **TURN_COUNTS,
            refusals=Count("pk", filter=Q(signal=Turn.Signal.REFUSAL)),
            interruptions=Count("pk", filter=Q(signal=Turn.Signal.INTERRUPTION)),
            last_run=Max("sequence", filter=TEST_RAN, default=0),
            last_pass=Max("sequence", filter=TEST_RAN & Q(passed=True), default=0),
            last_fail=Max("sequence", filter=TEST_RAN & Q(passed=False), default=0),
        )
        .order_by()
    )
    return {row["prompt_id"]: row for row in totals}
