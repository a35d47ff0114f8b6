import uuid

from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from proxy.models import Upstream


class Role(models.TextChoices):
    SUMMARY = "summary"
    ASK = "ask"
    JUDGE = "judge"
    ASSISTANT = "assistant"
    EMBEDDING = "embedding"


class ModelRole(models.Model):
    """The model that does one of Hermes's own jobs. Without a row, that job is off."""

    MIN_CONTEXT_TOKENS = 4000
    DEFAULT_CONTEXT_TOKENS = 32_000
    MAX_CONTEXT_TOKENS = 2_000_000

    role = models.CharField(max_length=20, choices=Role, primary_key=True)
    upstream = models.ForeignKey(Upstream, models.PROTECT, related_name="model_roles")
    model = models.CharField(max_length=200)
    context_tokens = models.PositiveIntegerField(
        default=DEFAULT_CONTEXT_TOKENS,
        validators=[
            MinValueValidator(MIN_CONTEXT_TOKENS),
            MaxValueValidator(MAX_CONTEXT_TOKENS),
        ],
    )

    def __str__(self) -> str:
        return f"{self.get_role_display()} model"

    def clean(self) -> None:
        if (
            self.role == Role.EMBEDDING
            and self.upstream_id
            and self.upstream.kind == Upstream.Kind.ANTHROPIC
        ):
            raise ValidationError({"upstream": "Anthropic's API has no embeddings."})


class PromptVersion(models.Model):
    name = models.CharField(max_length=100)
    version = models.PositiveIntegerField()
    # Empty for a return to the built-in wording, which upgrades may then improve.
    text = models.TextField(blank=True)
    author = models.ForeignKey(User, models.SET_NULL, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        verbose_name = "prompt"
        constraints = [
            models.UniqueConstraint(fields=["name", "version"], name="one_text_per_prompt_version")
        ]

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"


class ModelCall(models.Model):
    """One attempt at a provider. Its input is not kept, only a hash of it."""

    class Outcome(models.TextChoices):
        PENDING = "pending"
        OK = "ok", "OK"
        FAILED = "failed"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    role = models.CharField(max_length=20, choices=Role)
    upstream_name = models.CharField("provider", max_length=100)
    model = models.CharField(max_length=200)
    prompt_name = models.CharField(max_length=100, blank=True)
    prompt_version = models.PositiveIntegerField(default=0)
    prompt_sha256 = models.CharField(max_length=64, blank=True)
    budget = models.CharField(max_length=200, db_index=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.PENDING)
    error = models.CharField(max_length=500, blank=True)
    # Estimates while the call is pending. The cost is null for a model with no known price.
    input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost_micros = models.PositiveBigIntegerField(null=True)
    # Both are empty unless the reply may be reused.
    input_sha256 = models.CharField(max_length=64, blank=True, db_index=True)
    reply = models.TextField(blank=True)
    started_at = models.DateTimeField(default=timezone.now, db_index=True)
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Call {self.id.hex[:8]}"


class ModelCallSubject(models.Model):
    """A candidate whose data was in a call. Erase with `llm.ledger.forget_calls`."""

    call = models.ForeignKey(ModelCall, models.CASCADE, related_name="subjects")
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="model_calls")

    def __str__(self) -> str:
        return f"Subject of call {self.call_id.hex[:8]}"
