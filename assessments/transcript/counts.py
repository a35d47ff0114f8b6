"""What counts as a prompt, an edit or a test run, wherever turns are counted."""

from django.db.models import Count, Q

from assessments.models.turn import Turn

# A test command that was only proposed is no run.
TEST_RAN = Q(is_test=True) & (Q(applied=True) | Q(passed__isnull=False))

TURN_COUNTS = {
    "prompts": Count("pk", filter=Q(kind=Turn.Kind.PROMPT)),
    "edits": Count("pk", filter=Q(kind=Turn.Kind.EDIT)),
    "refused": Count("pk", filter=Q(kind=Turn.Kind.EDIT, signal=Turn.Signal.REFUSAL)),
    "tests": Count("pk", filter=TEST_RAN),
}
