import uuid
from datetime import datetime, timedelta

from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone

from assessments.models.assessment import AMOUNT_VALIDATORS, COUNT_VALIDATORS, Assessment
from assessments.models.staff import User
from proxy.models import Account


class State(models.TextChoices):
    INVITED = "invited"
    CONSENTED = "consented"
    STARTED = "started"
    SUBMITTED = "submitted"
    REVIEWED = "reviewed"
    DECLINED = "declined"
    WITHDRAWN = "withdrawn"
    EXPIRED = "expired"
    ERASED = "erased"


class Decision(models.TextChoices):
    ADVANCE = "advance", "Advance"
    DO_NOT_ADVANCE = "do_not_advance", "Do not advance"


class Holder(models.TextChoices):
    """Whether whoever has a replaced link also used the one before. Empty if not in doubt."""

    UNCONFIRMED = "unconfirmed"
    DISPUTED = "disputed"


class Enrollment(models.Model):
    """One candidate in one assessment. Only `enrollment.lifecycle` changes its state."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    assessment = models.ForeignKey(Assessment, models.PROTECT, related_name="enrollments")
    # Has the same id as the enrollment.
    account = models.OneToOneField(Account, models.PROTECT, related_name="enrollment")
    name = models.CharField(max_length=200)
    email = models.EmailField()
    # Staff trying the assessment: a real run, kept out of the cohort, the queue and the figures.
    is_trial = models.BooleanField(default=False, editable=False)
    # Beside the assessment's own reviewers.
    reviewers = models.ManyToManyField(User, blank=True, related_name="assigned_enrollments")

    link_hash = models.CharField(max_length=64, unique=True, null=True, editable=False)
    # Reminders repeat the link and admins copy it, so a hash alone would not do.
    link_encrypted = models.TextField(blank=True, editable=False)
    link_copied_at = models.DateTimeField(null=True, editable=False)
    holder = models.CharField(max_length=20, choices=Holder, blank=True, editable=False)
    # Hashes of addresses that were corrected, so that an old list does not bring them back.
    former_addresses = models.JSONField(default=list, editable=False)
    # Their application in an applicant-tracking system. It names them, so a blind review hides it.
    external_id = models.CharField(max_length=100, blank=True, editable=False, db_index=True)
    external_url = models.CharField(max_length=500, blank=True, editable=False)

    state = models.CharField(max_length=20, choices=State, default=State.INVITED, db_index=True)
    state_before_withdrawal = models.CharField(max_length=20, choices=State, blank=True)
    # False on the unrecorded route.
    recorded = models.BooleanField(default=True)
    invited_at = models.DateTimeField(default=timezone.now)
    consented_at = models.DateTimeField(null=True)
    started_at = models.DateTimeField(null=True)
    submitted_at = models.DateTimeField(null=True)
    reviewed_at = models.DateTimeField(null=True)
    declined_at = models.DateTimeField(null=True)
    withdrawn_at = models.DateTimeField(null=True)
    expired_at = models.DateTimeField(null=True)
    erased_at = models.DateTimeField(null=True)
    # The last call to a model, kept when the content goes so that the record's period holds.
    last_active_at = models.DateTimeField(null=True)
    # The version of the task that they started on.
    task_version = models.ForeignKey(
        "assessments.TaskVersion",
        models.PROTECT,
        null=True,
        editable=False,
        related_name="enrollments",
    )
    # Says which starter they have, if it has been replaced since.
    starter_fetched_at = models.DateTimeField(null=True, editable=False)

    # The time by which the candidate must press Start.
    invitation_expires_at = models.DateTimeField()
    deadline = models.DateTimeField(null=True)
    extra_minutes = models.PositiveIntegerField(default=0)
    # The part of `extra_minutes` that made up for outages, so that none is offered twice.
    outage_minutes = models.PositiveIntegerField(default=0)
    revoked_at = models.DateTimeField(null=True)
    # The assessment's settings have changed, and the account has yet to follow.
    account_is_stale = models.BooleanField(default=False, db_default=False, editable=False)

    # Null takes the assessment's limit.
    budget_micros = models.BigIntegerField(null=True, blank=True, validators=AMOUNT_VALIDATORS)
    budget_tokens = models.BigIntegerField(null=True, blank=True, validators=AMOUNT_VALIDATORS)
    requests_per_minute = models.PositiveIntegerField(
        null=True, blank=True, validators=COUNT_VALIDATORS
    )
    max_concurrent = models.PositiveIntegerField(null=True, blank=True, validators=COUNT_VALIDATORS)
    allowed_models = models.JSONField(null=True, blank=True)

    decision = models.CharField(max_length=20, choices=Decision, blank=True)
    decision_note = models.TextField(blank=True)
    decided_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    decided_on = models.DateField(null=True)

    legal_hold = models.BooleanField(default=False)
    legal_hold_reason = models.CharField(max_length=500, blank=True)
    # Set while an erasure that was asked for has to wait: staff cannot open the content.
    restricted_at = models.DateTimeField(null=True)
    content_erased_at = models.DateTimeField(null=True)
    # Set until a passage has gone from every copy: neither people nor models are shown the content.
    removing_passage = models.BooleanField(default=False, db_default=False, editable=False)

    class Meta:
        ordering = ["invited_at", "id"]
        verbose_name = "candidate"
        constraints = [
            models.UniqueConstraint(
                models.F("assessment"),
                Lower("email"),
                condition=~models.Q(email=""),
                name="one_enrollment_per_address",
            )
        ]

    def __str__(self) -> str:
        # Never the name: the admin's history keeps this text after erasure.
        return f"Candidate {self.id.hex[:6].upper()}"

    def renewed_expiry(self, now: datetime) -> datetime:
        """A full invitation period, but never less than they were promised."""
        period = timedelta(days=self.assessment.invitation_days)
        return max(self.invitation_expires_at, now + period)

    def lock_and_reload(self) -> None:
        """Inside a transaction: others who do the same wait until it ends."""
        self.refresh_from_db(from_queryset=Enrollment.objects.select_for_update())

    @property
    def was_used(self) -> bool:
        """Whether someone has done, through the link, what a new invitation would not undo."""
        return bool(self.consented_at or self.withdrawn_at or self.restricted_at)

    @property
    def consent(self) -> "Consent | None":
        """The terms accepted last. Uses `prefetch_related("consents")` where that was done."""
        return max(self.consents.all(), key=lambda consent: consent.pk, default=None)


class Consent(models.Model):
    """A notice exactly as the candidate saw and accepted it."""

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="consents")
    notice_version = models.PositiveSmallIntegerField()
    notice_text = models.TextField()
    notice_sha256 = models.CharField(max_length=64)
    terms = models.JSONField()
    # False when the candidate chose the unrecorded route: then this is no consent to recording.
    recorded = models.BooleanField()
    # An admin had seen the link, so someone other than the candidate could have used it.
    link_was_copied = models.BooleanField()
    accepted_at = models.DateTimeField(default=timezone.now)

    def __str__(self) -> str:
        return f"Consent {self.notice_sha256[:12]}"


class Summary(models.Model):
    """Totals over a candidate's exchanges, kept up to date by the worker."""

    enrollment = models.OneToOneField(
        Enrollment, models.CASCADE, primary_key=True, related_name="summary"
    )
    exchanges = models.PositiveIntegerField(default=0)
    errors = models.PositiveIntegerField(default=0)
    average_prompt_length = models.PositiveIntegerField(default=0)
    average_response_time_ms = models.PositiveIntegerField(default=0)
    input_tokens = models.PositiveBigIntegerField(default=0)
    cached_input_tokens = models.PositiveBigIntegerField(default=0)
    output_tokens = models.PositiveBigIntegerField(default=0)
    cost_micros = models.PositiveBigIntegerField(default=0)
    # Exchanges that used tokens of a model with no known price, and so add nothing to the cost.
    unpriced_exchanges = models.PositiveIntegerField(default=0)
    model_names = models.JSONField(default=list)
    tools = models.JSONField(default=list)
    active_seconds = models.PositiveIntegerField(default=0)
    first_exchange_at = models.DateTimeField(null=True)
    last_exchange_at = models.DateTimeField(null=True, db_index=True)

    def __str__(self) -> str:
        return f"Summary {self.pk}"
