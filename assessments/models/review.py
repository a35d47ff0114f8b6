from django.db import models

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User


class Scorecard(models.Model):
    """One reviewer's ratings of one candidate; a draft until it is submitted."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="scorecards")
    reviewer = models.ForeignKey(User, models.PROTECT, related_name="scorecards")
    submitted_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "reviewer"], name="one_scorecard_each")
        ]

    def __str__(self) -> str:
        return f"Scorecard {self.pk}"
