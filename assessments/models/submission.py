import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment


class Submission(models.Model):
    """One version of a candidate's solution. A later version never replaces an earlier one."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="submissions")
    version = models.PositiveSmallIntegerField()
    # Byte for byte as it was sent.
    diff = models.BinaryField()
    # Answers by question key, or one text under "notes".
    reflection = models.JSONField(default=dict)
    submitted_at = models.DateTimeField(default=timezone.now)
    late = models.BooleanField(default=False)

    # Where lines first appeared in the session, and the state of the transcript that was true of.
    origins = models.JSONField(default=list, editable=False)
    origins_stamp = models.CharField(max_length=64, blank=True, editable=False)

    class Meta:
        ordering = ["version"]
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "version"], name="one_of_each_version")
        ]

    def __str__(self) -> str:
        return f"Submission {self.id}"
