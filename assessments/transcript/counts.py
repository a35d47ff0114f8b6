"""What counts as a prompt, an edit and a test run. Every page and the API count with these."""

from django.db.models import Count, F, Q, QuerySet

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
