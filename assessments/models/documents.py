import uuid
from typing import Self

from django.db import models

from assessments.models.assessment import Assessment


class DocumentQuerySet(models.QuerySet["Document"]):
    def for_staff(self, assessment: Assessment) -> Self:
        return self.filter(models.Q(assessment=assessment) | models.Q(assessment=None))

    def for_candidates(self, assessment: Assessment) -> Self:
        return self.for_staff(assessment).filter(audience=Document.Audience.CANDIDATES)


class Document(models.Model):
    """Reference text that Ask and the candidate's assistant search."""

    MAX_CHARS = 500_000

    class Audience(models.TextChoices):
        STAFF = "staff", "Staff only"
        CANDIDATES = "candidates", "Candidates and staff"

    class Format(models.TextChoices):
        MARKDOWN = "markdown"
        PDF = "pdf", "PDF"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # Null for a document of the whole site.
    assessment = models.ForeignKey(
        Assessment, models.CASCADE, null=True, blank=True, related_name="documents"
    )
    title = models.CharField(max_length=200)
    category = models.CharField(max_length=50, default="general")
    audience = models.CharField(max_length=20, choices=Audience, default=Audience.STAFF)
    format = models.CharField(max_length=20, choices=Format, default=Format.MARKDOWN)
    # Of a PDF, only its text is kept.
    text = models.TextField(max_length=MAX_CHARS)
    preload = models.BooleanField(default=False)
    updated_at = models.DateTimeField(auto_now=True)

    objects = DocumentQuerySet.as_manager()

    class Meta:
        ordering = ["category", "title", "id"]

    def __str__(self) -> str:
        return self.title
