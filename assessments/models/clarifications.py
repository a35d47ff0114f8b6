import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment


class TaskQuestion(models.Model):
    """What a candidate asked the product owner, and the clarification that they were given."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="task_questions")
    asked_at = models.DateTimeField(default=timezone.now)
    text = models.TextField()
    # Both are empty if no clarification matched.
    topic = models.TextField(blank=True)
    answer = models.TextField(blank=True)

    class Meta:
        ordering = ["asked_at", "id"]

    def __str__(self) -> str:
        return f"Question {self.pk}"
