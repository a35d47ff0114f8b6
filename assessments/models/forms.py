from django.db import models
from django.utils import timezone


class SentForm(models.Model):
    """A form that was sent lately. Only whoever sends it again can open the answer."""

    key = models.CharField(max_length=64, primary_key=True)
    sent_at = models.DateTimeField(default=timezone.now, db_index=True)
    # Empty while the first sending is under way.
    answer = models.BinaryField(default=b"")

    def __str__(self) -> str:
        return f"Form {self.key[:8]}"
