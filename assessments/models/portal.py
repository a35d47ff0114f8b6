from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment

MAX_NOTE_CHARS = 2000


class CandidateNote(models.Model):
    """What the candidate wants reviewers to know about one turn."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="candidate_notes")
    # No foreign key, so that the note survives a rebuild of the transcript.
    turn_id = models.UUIDField()
    text = models.TextField(max_length=MAX_NOTE_CHARS)
    written_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["written_at"]
        constraints = [
            models.UniqueConstraint(fields=["enrollment", "turn_id"], name="one_note_per_turn")
        ]

    def __str__(self) -> str:
        return f"Note on turn {self.turn_id}"
