import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from assessments.models.assessment import AMOUNT_VALIDATORS, COUNT_VALIDATORS, Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.llm import ModelRole
from proxy.models import Upstream


class Guard(models.TextChoices):
    IRRELEVANT = "irrelevant", "Off topic"
    PERSONAL_INFO = "personal-info", "Personal information"
    MANIPULATION = "manipulation", "Manipulation"


class Fallback(models.TextChoices):
    """Why the documents were searched, and no model answered."""

    NO_CONSENT = "no-consent", "No notice in force"
    NO_MODEL = "no-model", "No model assigned"
    UNNAMED_PROVIDER = "unnamed-provider", "Provider not in their notice"
    BUDGET = "budget", "Budget spent"
    MODEL_FAILED = "model-failed", "Model failed"


class AssistantSettings(models.Model):
    """Where an assessment's assistant differs from the site's. Without a row, it does not."""

    assessment = models.OneToOneField(
        Assessment, models.CASCADE, primary_key=True, related_name="assistant_settings"
    )
    prompt = models.TextField(blank=True)
    upstream = models.ForeignKey(
        Upstream, models.PROTECT, null=True, blank=True, related_name="assistant_settings"
    )
    model = models.CharField(max_length=200, blank=True)
    api_key_encrypted = models.TextField(blank=True, editable=False)
    context_tokens = models.PositiveIntegerField(
        default=ModelRole.DEFAULT_CONTEXT_TOKENS,
        validators=[
            MinValueValidator(ModelRole.MIN_CONTEXT_TOKENS),
            MaxValueValidator(ModelRole.MAX_CONTEXT_TOKENS),
        ],
    )
    # Each of these is for one candidate. Tokens cap a model with no known price.
    budget_micros = models.BigIntegerField(default=1_000_000, validators=AMOUNT_VALIDATORS)
    budget_tokens = models.BigIntegerField(default=1_000_000, validators=AMOUNT_VALIDATORS)
    messages_per_minute = models.PositiveIntegerField(default=20, validators=COUNT_VALIDATORS)
    messages_per_day = models.PositiveIntegerField(default=300, validators=COUNT_VALIDATORS)

    class Meta:
        verbose_name_plural = "assistant settings"

    def __str__(self) -> str:
        return f"Assistant of {self.assessment}"


class AssistantMessage(models.Model):
    """A question and its reply. The words are written last, once they are known to be keepable."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="assistant_messages")
    asked_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    question = models.TextField(blank=True)
    reply = models.TextField(blank=True)
    sources = models.JSONField(default=list)
    guard = models.CharField(max_length=20, choices=Guard, blank=True)
    fallback = models.CharField(max_length=20, choices=Fallback, blank=True)
    unanswered = models.BooleanField(default=False)
    # Copied from the call log, which the removal of a passage empties.
    cost_micros = models.PositiveBigIntegerField(default=0)
    tokens = models.PositiveBigIntegerField(default=0)

    class Meta:
        ordering = ["asked_at", "id"]

    def __str__(self) -> str:
        return f"Assistant message {self.id.hex[:8]}"
