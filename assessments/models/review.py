import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

MAX_REMARK_CHARS = 5000


class Level(models.TextChoices):
    WEAK = "weak", "Weak"
    ADEQUATE = "adequate", "Adequate"
    STRONG = "strong", "Strong"
    NOT_OBSERVED = "not_observed", "Not observed"


class Scorecard(models.Model):
    """One reviewer's ratings of one candidate; a draft until it is submitted."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="scorecards")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="scorecards")
    # By criterion key: {"level", "note", "turns"}, the last being the ids of the turns cited.
    ratings = models.JSONField(default=dict)
    # The rubric that was rated against, since the assessment's may be edited later.
    rubric = models.JSONField(default=list)
    note = models.TextField(blank=True, max_length=MAX_REMARK_CHARS)
    # The mean of what was observed, from 1 (weak) to 3 (strong). Null in a draft.
    score = models.FloatField(null=True)
    submitted_at = models.DateTimeField(null=True)
    # Set by a change after submitting, when colleagues' scores could be seen.
    revised_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "reviewer"], name="one_scorecard_each")
        ]

    def __str__(self) -> str:
        return f"Scorecard {self.pk}"


class Comment(models.Model):
    """A reviewer's remark on one turn."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="comments")
    # No foreign key, so that the comment survives a rebuild of the transcript.
    turn_id = models.UUIDField()
    author = models.ForeignKey(User, models.PROTECT, related_name="comments")
    text = models.TextField(max_length=MAX_REMARK_CHARS)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["written_at"]

    def __str__(self) -> str:
        return f"Comment {self.id}"
