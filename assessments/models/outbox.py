import uuid

from django.db import models
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from proxy.models.secrets import decrypt, encrypt


class Outgoing(models.Model):
    """Something to deliver, and how that has gone so far."""

    class Status(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"
        CANCELLED = "cancelled"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    status = models.CharField(max_length=20, choices=Status, default=Status.PENDING)
    attempts = models.PositiveSmallIntegerField(default=0)
    # Doubles as the lease: a worker that takes the row moves this into the future.
    due_at = models.DateTimeField("next attempt", default=timezone.now)
    last_error = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True


class Mail(Outgoing):
    # Stands in the text for a secret link, which is filled in only as the mail leaves.
    LINK_MARK = "[personal link]"
    INVITATION, REMINDER = "invitation", "reminder"

    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="mails")
    kind = models.CharField(max_length=40)
    recipient = models.EmailField()
    subject = models.CharField(max_length=300)
    text = models.TextField()
    link_encrypted = models.TextField(blank=True)
    # A recipient gets one mail for each value, however often it is asked for.
    once = models.CharField(max_length=200, blank=True)

    class Meta:
        ordering = ["-created_at", "id"]
        verbose_name_plural = "mail"
        indexes = [models.Index(fields=["status", "due_at"])]
        constraints = [
            models.UniqueConstraint(
                fields=["once", "recipient"], condition=~models.Q(once=""), name="mail_sent_once"
            )
        ]

    def __str__(self) -> str:
        return f"Mail {self.id.hex[:8]}"


class Webhook(models.Model):
    class Format(models.TextChoices):
        STANDARD = "standard", "Standard: signed JSON, for a program"
        SLACK = "slack", "Slack: a short message with a link"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    format = models.CharField(max_length=20, choices=Format, default=Format.STANDARD)
    # Slack's address is its credential, so `url` has only the host, and this has all of it.
    url = models.CharField("URL", max_length=500)
    url_encrypted = models.TextField(blank=True, editable=False)
    description = models.CharField(max_length=200, blank=True)
    # Empty for every event.
    events = models.JSONField(default=list, blank=True)
    is_active = models.BooleanField("active", default=True)
    # Why Hermes switched it off, until an admin next saves it.
    stopped_because = models.TextField(blank=True, editable=False)
    # No message leaves before then.
    paused_until = models.DateTimeField(null=True, editable=False)
    secret_encrypted = models.TextField(editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["created_at"]

    def __str__(self) -> str:
        # Never the URL, whose path is often a secret.
        return self.description or f"Webhook {self.id.hex[:8]}"

    @property
    def target(self) -> str:
        return decrypt(self.url_encrypted) or self.url

    @property
    def secret(self) -> str:
        return decrypt(self.secret_encrypted)

    @secret.setter
    def secret(self, secret: str) -> None:
        self.secret_encrypted = encrypt(secret)


class Delivery(Outgoing):
    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    enrollment = models.ForeignKey(Enrollment, models.CASCADE, null=True, related_name="deliveries")
    event = models.CharField(max_length=60)
    payload = models.JSONField()
    response_status = models.PositiveSmallIntegerField(null=True)

    class Meta:
        ordering = ["-created_at", "id"]
        verbose_name = "webhook delivery"
        verbose_name_plural = "webhook deliveries"
        indexes = [models.Index(fields=["status", "due_at"])]

    def __str__(self) -> str:
        return f"Delivery {self.id.hex[:8]}"
