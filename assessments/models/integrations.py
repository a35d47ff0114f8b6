import json
import uuid

from django.db import models

from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Outgoing
from proxy.models.secrets import decrypt, encrypt

MAX_ID_CHARS = 100
MAX_NAME_CHARS = 200


class Integration(models.Model):
    """An account at an applicant-tracking system."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    # A key of `integrations.registry.SYSTEMS`.
    kind = models.CharField(max_length=40)
    webhook_secret_encrypted = models.TextField(editable=False)
    credentials_encrypted = models.TextField(editable=False)
    api_base_url = models.CharField(max_length=200)
    auth_base_url = models.CharField(max_length=200, blank=True)
    token_encrypted = models.TextField(blank=True, editable=False)
    token_expires_at = models.DateTimeField(null=True, editable=False)
    # The end of a rate limit.
    paused_until = models.DateTimeField(null=True, editable=False)
    test_passed = models.BooleanField(null=True, editable=False)
    test_message = models.TextField(blank=True, editable=False)
    last_heard_at = models.DateTimeField(null=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.kind.title()

    @property
    def webhook_secret(self) -> str:
        return decrypt(self.webhook_secret_encrypted)

    @webhook_secret.setter
    def webhook_secret(self, secret: str) -> None:
        self.webhook_secret_encrypted = encrypt(secret)

    @property
    def credentials(self) -> dict[str, str]:
        return dict(json.loads(decrypt(self.credentials_encrypted) or "{}"))

    @credentials.setter
    def credentials(self, credentials: dict[str, str]) -> None:
        self.credentials_encrypted = encrypt(json.dumps(credentials))


class StageRule(models.Model):
    """An application that is moved to this stage of this job is invited to the assessment."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    integration = models.ForeignKey(Integration, models.CASCADE, related_name="rules")
    job = models.CharField(max_length=MAX_ID_CHARS)
    stage = models.CharField(max_length=MAX_ID_CHARS)
    # As the system last called them.
    job_name = models.CharField(max_length=MAX_NAME_CHARS, blank=True)
    stage_name = models.CharField(max_length=MAX_NAME_CHARS, blank=True)
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="stage_rules")

    class Meta:
        ordering = ["job", "stage"]
        constraints = [
            models.UniqueConstraint(fields=["integration", "job", "stage"], name="one_stage_rule")
        ]

    def __str__(self) -> str:
        return f"job {self.job}, stage {self.stage}"


class Application(models.Model):
    """Ties a candidate to an application. One person may have applied for two jobs."""

    integration = models.ForeignKey(Integration, models.CASCADE, related_name="applications")
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, related_name="applications")
    external_id = models.CharField(max_length=MAX_ID_CHARS)
    candidate_id = models.CharField(max_length=MAX_ID_CHARS)
    is_closed = models.BooleanField(default=False)
    # The enrollment's `revoked_at`, if closing set it: reopening never undoes an admin's own.
    stopped_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["integration", "external_id", "enrollment"], name="one_application_link"
            )
        ]

    def __str__(self) -> str:
        return f"Application {self.pk}"


class ApplicationDigest(models.Model):
    """Outlives erasure, tied to no candidate, so that a replayed webhook invites nobody again."""

    digest = models.CharField(max_length=64)
    assessment = models.ForeignKey(Assessment, models.CASCADE, related_name="+")

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["digest", "assessment"], name="one_application_digest")
        ]

    def __str__(self) -> str:
        return self.digest[:12]


class ApplicationEvent(Outgoing):
    """A signed webhook, without a name or an address. It is pending while those are looked up."""

    class Kind(models.TextChoices):
        MOVE = "move"
        REOPENING = "reopening"
        UPDATE = "update"
        PING = "ping"
        OTHER = "other"

    class Standing(models.TextChoices):
        ACTIVE = "active"
        # Rejected, withdrawn or deleted.
        CLOSED = "closed"
        # Hired, or not yet an applicant.
        OTHER = "other"

    class Outcome(models.TextChoices):
        NOTHING = "nothing", "Nothing to do"
        UNREADABLE = "unreadable", "Could not be read"
        NO_RULE = "no_rule", "Matched no rule"
        WAITING = "waiting", "Not enrolled yet"
        INACTIVE = "inactive", "Not enrolled: the application is not active"
        ERASED = "erased", "Ignored: the candidate's data is erased, or about to be"
        INVITED = "invited", "Enrolled and invited"
        ENROLLED = "enrolled", "Enrolled. Mail is not set up, so send them their link"
        LINKED = "linked", "Already enrolled: linked, and no invitation sent"
        REPEATED = "repeated", "Already enrolled"
        STOPPED = "stopped", "Invitation stopped"
        KEPT = "kept", "Their access was left as it was"
        RESUMED = "resumed", "Invitation works again"

    integration = models.ForeignKey(Integration, models.CASCADE, related_name="events")
    enrollment = models.ForeignKey(
        Enrollment, models.CASCADE, null=True, related_name="application_events"
    )
    # The same for each repeat of one delivery.
    digest = models.CharField(max_length=64)
    kind = models.CharField(max_length=20, choices=Kind, default=Kind.OTHER)
    action = models.CharField(max_length=MAX_ID_CHARS, blank=True)
    external_id = models.CharField(max_length=MAX_ID_CHARS, blank=True)
    external_url = models.CharField(max_length=500, blank=True)
    candidate_id = models.CharField(max_length=MAX_ID_CHARS, blank=True)
    job = models.CharField(max_length=MAX_ID_CHARS, blank=True)
    job_name = models.CharField(max_length=MAX_NAME_CHARS, blank=True)
    stage = models.CharField(max_length=MAX_ID_CHARS, blank=True)
    stage_name = models.CharField(max_length=MAX_NAME_CHARS, blank=True)
    standing = models.CharField(max_length=20, choices=Standing, blank=True)
    # By the system's clock.
    changed_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.NOTHING)

    class Meta:
        ordering = ["-created_at", "id"]
        indexes = [
            models.Index(fields=["status", "due_at"]),
            models.Index(fields=["integration", "external_id"]),
        ]
        constraints = [
            models.UniqueConstraint(fields=["integration", "digest"], name="one_application_event")
        ]

    def __str__(self) -> str:
        return f"Event {self.id.hex[:8]}"


class ApplicationNote(Outgoing):
    application = models.ForeignKey(Application, models.CASCADE, related_name="notes")
    # The candidate's state that it tells of.
    state = models.CharField(max_length=20)
    text = models.TextField()

    class Meta:
        ordering = ["-created_at", "id"]
        indexes = [models.Index(fields=["status", "due_at"])]

    def __str__(self) -> str:
        return f"Note {self.id.hex[:8]}"
