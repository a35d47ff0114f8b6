from django.db import models

from assessments.models.enrollment import Enrollment


class KnownIdentifiers(models.Model):
    """What a session showed of who the candidate is. Derived, and used only to hide it."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="known_identifiers"
    )
    # A line each: "login", "host" or "name", a space, and the text.
    text = models.TextField(blank=True)
    # The transcript's revision and the submission's version up to which they were looked for.
    revision = models.PositiveIntegerField(default=0)
    version = models.PositiveSmallIntegerField(default=0)

    def __str__(self) -> str:
        return f"Identifiers {self.pk}"
