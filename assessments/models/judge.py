import uuid

from django.db import models
from django.utils import timezone

from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from assessments.models.submission import Submission


class Judgement(models.Model):
    """One tournament. Its ranking is worked out from the comparisons whenever it is read."""

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Null for diffs that were posted through the API.
    assessment = models.ForeignKey(Assessment, models.CASCADE, null=True, related_name="judgements")
    task = models.TextField()
    rubric = models.TextField(blank=True)
    screening = models.BooleanField(default=True)
    # The characters of each patch that the judge is shown, fixed so that the cut can be shown.
    patch_room = models.PositiveIntegerField()
    # Null when the model has no known price; the token cap then holds alone.
    estimate_micros = models.BigIntegerField(null=True)
    estimate_tokens = models.BigIntegerField()
    expected_comparisons = models.PositiveIntegerField()
    cap_micros = models.BigIntegerField()
    cap_tokens = models.BigIntegerField()

    state = models.CharField(max_length=20, choices=State, default=State.RUNNING, db_index=True)
    error = models.TextField(blank=True)
    rounds_drawn = models.PositiveSmallIntegerField(default=0)
    playoff_drawn = models.BooleanField(default=False)
    # Rises with every change of entries or round, so that work begun before it is discarded.
    revision = models.PositiveIntegerField(default=0)
    leased_until = models.DateTimeField(null=True)

    # The summary model's text, and the solutions that it speaks of.
    reasoning = models.TextField(blank=True)
    reasoning_covers = models.JSONField(default=list)
    # Why there is no such text.
    reasoning_problem = models.TextField(blank=True)

    created_by = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["-created_at", "id"]

    def __str__(self) -> str:
        return f"Judgement {self.id.hex[:6].upper()}"

    @property
    def budget_name(self) -> str:
        return f"judge:{self.id}"


class JudgeEntry(models.Model):
    """A candidate's submission, or a posted diff."""

    judgement = models.ForeignKey(Judgement, models.CASCADE, related_name="entries")
    # The caller's id for the entry, or the enrollment's. No model sees it.
    key = models.CharField(max_length=200)
    enrollment = models.ForeignKey(
        Enrollment, models.CASCADE, null=True, related_name="judge_entries"
    )
    submission = models.ForeignKey(Submission, models.CASCADE, null=True, related_name="+")
    posted_diff = models.BinaryField(default=b"")
    # Path to {"before": text, "after": text}; either may be null.
    posted_files = models.JSONField(default=dict)

    # Identical patches share a digest, and so a solution number.
    digest = models.CharField(max_length=64)
    solution = models.PositiveIntegerField()
    set_aside = models.TextField(blank=True)
    flags = models.JSONField(default=list)
    cuts = models.JSONField(default=list)
    # Has been through a whole tournament, so only later entries need comparing with it.
    placed = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "judge entries"
        constraints = [
            models.UniqueConstraint(fields=["judgement", "key"], name="one_entry_per_key")
        ]

    def __str__(self) -> str:
        return f"Solution {self.solution}"

    @property
    def diff(self) -> bytes:
        return bytes(self.submission.diff if self.submission else self.posted_diff)


class Comparison(models.Model):
    """Two entries in one order. It is pending until `choice` is set."""

    class Choice(models.TextChoices):
        FIRST = "A"
        SECOND = "B"
        # The model answered, but never with a verdict that could be read. Its pair is a tie.
        NONE = "-"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    judgement = models.ForeignKey(Judgement, models.CASCADE, related_name="comparisons")
    first = models.ForeignKey(JudgeEntry, models.CASCADE, related_name="+")
    second = models.ForeignKey(JudgeEntry, models.CASCADE, related_name="+")
    leased_until = models.DateTimeField(null=True)

    choice = models.CharField(max_length=1, choices=Choice, blank=True)
    reflection = models.JSONField(default=dict)
    tools_used = models.JSONField(default=list)
    model = models.CharField(max_length=200, blank=True)
    prompt_version = models.PositiveIntegerField(default=0)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["first", "second"], name="one_comparison_per_order")
        ]

    def __str__(self) -> str:
        return f"Comparison {self.id}"
