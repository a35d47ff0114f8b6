import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

MAX_REQUEST_CHARS = 5000


class Scope(models.TextChoices):
    CONTENT = "content", "Content"
    RECORD = "record", "Content and hiring record"


class RightsRequest(models.Model):
    """Something that a candidate has asked for. Open until it is answered."""

    class Kind(models.TextChoices):
        ERASURE = "erasure", "Erasure"
        PASSAGE = "passage", "Removal of a passage"
        CORRECTION = "correction", "Correction"
        REVIEW = "review", "A second look at the decision"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="rights_requests")
    kind = models.CharField(max_length=20, choices=Kind)
    text = models.TextField(blank=True, max_length=MAX_REQUEST_CHARS)
    # Shown to nobody, and kept only until the passage has been removed.
    passage_encrypted = models.TextField(blank=True, editable=False)
    asked_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField()
    answer = models.TextField(blank=True, max_length=MAX_REQUEST_CHARS)
    answered_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    answered_at = models.DateTimeField(null=True, db_index=True)
    # When no row held the passage any more. It is answered once the files have been wiped too.
    removed_at = models.DateTimeField(null=True, editable=False)
    leased_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["due_at", "id"]

    def __str__(self) -> str:
        return f"Request {self.id.hex[:8]}"


class ErasureReceipt(models.Model):
    """Proof of an erasure, free of anything that identifies. Unfinished, it is work to resume."""

    class Cause(models.TextChoices):
        SCHEDULE = "schedule", "The period ended"
        WITHDRAWAL = "withdrawal", "Withdrawal"
        REQUEST = "request", "On request"
        ADMIN = "admin", "By an admin"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.PROTECT, related_name="erasure_receipts")
    scope = models.CharField(max_length=20, choices=Scope)
    cause = models.CharField(max_length=20, choices=Cause)
    # How many of each kind of thing went. Null until they have been counted.
    counts = models.JSONField(null=True)
    begun_at = models.DateTimeField(default=timezone.now)
    deleted_at = models.DateTimeField(null=True, help_text="When the last row was deleted.")
    finished_at = models.DateTimeField(
        null=True, db_index=True, help_text="When the database's files had been wiped too."
    )
    leased_until = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["-begun_at", "id"]
        constraints = [
            models.UniqueConstraint(
                fields=["enrollment", "scope"], name="one_erasure_of_each_scope"
            )
        ]

    def __str__(self) -> str:
        return f"Receipt {self.id.hex[:8].upper()}"
