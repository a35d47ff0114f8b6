import uuid

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from assessments.models.organisation import PERIOD_VALIDATORS
from assessments.models.rubric import default_rubric
from assessments.models.staff import User
from proxy.models import Upstream

MAX_MINUTES = 60 * 24 * 365
COUNT_VALIDATORS = [MinValueValidator(1), MaxValueValidator(1_000_000_000)]
MAX_AMOUNT = 10**15
AMOUNT_VALIDATORS = [MinValueValidator(0), MaxValueValidator(MAX_AMOUNT)]
DEFAULT_RULES = (
    "Do the work yourself, without help from other people. You may use documentation, search and "
    "other AI tools: say in your reflection which, since reviewers cannot see them."
)


def any_model() -> list[str]:
    return ["*"]


def default_reflection() -> list[str]:
    return [
        "Where was the AI wrong or off course, and what did you do about it?",
        "What did you assume that the brief did not say?",
        "What is unfinished or untested, and what would you do with another hour?",
    ]


class Assessment(models.Model):
    """A take-home task and its terms. A null limit means no limit."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    slug = models.SlugField(max_length=100, unique=True)
    title = models.CharField(max_length=200)
    brief = models.TextField(blank=True, max_length=200_000)
    # On outside help and other AI. Part of the notice.
    rules = models.TextField(blank=True, max_length=1000, default=DEFAULT_RULES)
    starter_url = models.URLField("starter repository", max_length=500, blank=True)
    rubric = models.JSONField(default=default_rubric)
    reviewers = models.ManyToManyField(User, blank=True, related_name="assessments")
    blind_review = models.BooleanField(default=False)
    required_scorecards = models.PositiveSmallIntegerField(
        default=1, validators=[MinValueValidator(1), MaxValueValidator(20)]
    )
    # Asked with the submission. Empty asks the five general ones.
    reflection_questions = models.JSONField(default=default_reflection, blank=True)

    invitation_days = models.PositiveIntegerField(
        default=14, validators=[MinValueValidator(1), MaxValueValidator(3650)]
    )
    duration_minutes = models.PositiveIntegerField(
        null=True, blank=True, validators=[MinValueValidator(1), MaxValueValidator(MAX_MINUTES)]
    )
    allow_unrecorded = models.BooleanField(default=True)
    # Whether the set-up script takes snapshots of the project's files.
    record_workspace = models.BooleanField(default=False)
    allow_cursor_hooks = models.BooleanField(
        "Allow Cursor on the candidate's own account",
        default=False,
        help_text="Cursor then reports its prompts, replies, edits and commands through project "
        "hooks, Tab and Auto included. These reports come from the candidate's machine, and no "
        "budget or model list applies.",
    )

    upstreams = models.ManyToManyField(Upstream, related_name="assessments")
    allowed_models = models.JSONField(default=any_model)
    model_aliases = models.JSONField(default=dict, blank=True)
    allow_web_search = models.BooleanField(default=True)
    budget_micros = models.BigIntegerField(null=True, blank=True, validators=AMOUNT_VALIDATORS)
    budget_tokens = models.BigIntegerField(null=True, blank=True, validators=AMOUNT_VALIDATORS)
    # Once the whole assessment has cost this much, nobody else can start.
    spend_cap_micros = models.BigIntegerField(null=True, blank=True, validators=AMOUNT_VALIDATORS)
    # What candidates whose content has been erased had cost, which still counts towards the cap.
    erased_spend_micros = models.BigIntegerField(default=0, editable=False)
    # Agents fire sub-agents, side calls and token counts in bursts.
    requests_per_minute = models.PositiveIntegerField(
        null=True, blank=True, default=600, validators=COUNT_VALIDATORS
    )
    max_concurrent = models.PositiveIntegerField(
        null=True, blank=True, default=32, validators=COUNT_VALIDATORS
    )

    model_analysis = models.BooleanField(default=False)
    # What Hermes's own model calls may cost for each candidate.
    analysis_budget_micros = models.BigIntegerField(
        null=True, blank=True, default=2_000_000, validators=AMOUNT_VALIDATORS
    )
    # Null periods take the organisation's.
    retention_days = models.PositiveIntegerField(
        null=True, blank=True, validators=PERIOD_VALIDATORS
    )
    record_retention_days = models.PositiveIntegerField(
        null=True, blank=True, validators=PERIOD_VALIDATORS
    )
    minimum_retention_days = models.PositiveIntegerField(default=0, validators=PERIOD_VALIDATORS)

    is_sample = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-created_at"]

    def __str__(self) -> str:
        return self.title


class StarterArchive(models.Model):
    """A row rather than a file, so that every host has it and one backup covers it."""

    assessment = models.OneToOneField(
        Assessment, models.CASCADE, primary_key=True, related_name="starter_archive"
    )
    file_name = models.CharField(max_length=200)
    data = models.BinaryField()
    saved_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.file_name


class StarterCopy(models.Model):
    """A repository starter as Hermes fetched it, or an archive that candidates had been given."""

    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="starter_copies")
    # Empty for an archive.
    url = models.URLField(max_length=500, blank=True)
    commit = models.CharField(max_length=64, blank=True)
    # An archive or a git bundle. Empty until the repository has been fetched.
    data = models.BinaryField(default=b"")
    # Why the last fetch failed.
    problem = models.CharField(max_length=500, blank=True)
    fetch_after = models.DateTimeField(null=True)
    failures = models.PositiveSmallIntegerField(default=0)
    # Null while it is the assessment's starter.
    replaced_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Starter copy {self.pk}"
