import uuid
from typing import Self

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def standing(self) -> Self:
        return self.filter(superseded_at=None)


class Submission(models.Model):
    """One version of a candidate's solution. A later version never replaces an earlier one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="submissions")
    version = models.PositiveSmallIntegerField()
    # As it was sent, less secrets and removed passages.
    diff = models.BinaryField()
    # Answers by question key, or one text under "notes".
    reflection = models.JSONField(default=dict)
    submitted_at = models.DateTimeField(default=timezone.now)
    late = models.BooleanField(default=False)
    # Hermes made it at the deadline, from this snapshot. The candidate did not send it.
    automatic = models.BooleanField(default=False)
    snapshot = models.ForeignKey(Snapshot, models.SET_NULL, null=True, related_name="submissions")
    # An automatic version stops counting when time is added, or a later snapshot arrives.
    superseded_at = models.DateTimeField(null=True)

    # Where lines first appeared in the session, and the state of the transcript that was true of.
    origins = models.JSONField(default=list, editable=False)
    origins_stamp = models.CharField(max_length=64, blank=True, editable=False)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        ordering = ["version"]
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "version"], name="one_of_each_version")
        ]

    def __str__(self) -> str:
        return f"Submission {self.id}"
