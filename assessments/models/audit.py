from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User

# Fields whose names do not say, once the underscores are gone, what the pages call them.
_FIELD_WORDS = {
    "budget_micros": "budget in dollars",
    "budget_tokens": "budget in tokens",
    "spend_cap_micros": "spending cap",
    "max_concurrent": "requests at once",
    "duration_minutes": "time limit",
    "upstreams": "providers",
    "is_active True": "may sign in",
    "is_active False": "may not sign in",
}


class AuditEntry(models.Model):
    """Who did what to whose data. Holds ids and field names, so it can outlive an erasure."""

    class Channel(models.TextChoices):
        PAGE = "page"
        API = "api", "API"
        CANDIDATE = "candidate"
        SYSTEM = "system"

    at = models.DateTimeField(default=timezone.now, db_index=True)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    channel = models.CharField(max_length=20, choices=Channel)
    action = models.CharField(max_length=50, db_index=True)
    enrollment = models.ForeignKey(
        Enrollment, models.PROTECT, null=True, related_name="audit_entries"
    )
    detail = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "audit entries"

    def __str__(self) -> str:
        return f"Audit entry {self.pk}"

    @property
    def action_words(self) -> str:
        return self.action.replace("_", " ").capitalize()

    @property
    def detail_words(self) -> str:
        """A change is logged by its fields' names, after the name of what was changed."""
        if not self.action.endswith("_changed"):
            return self.detail
        subject, colon, names = self.detail.rpartition(": ")
        plain = (name.removesuffix("_encrypted") for name in names.split(", "))
        words = (_FIELD_WORDS.get(n) or n.replace("_micros", "").replace("_", " ") for n in plain)
        return subject + colon + ", ".join(words)
