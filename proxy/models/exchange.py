from django.db import models

from proxy.models.account import Account


class Exchange(models.Model):
    """One request through the gateway and its reply."""

    class Outcome(models.TextChoices):
        PENDING = "pending"
        COMPLETED = "completed"
        PROVIDER_ERROR = "provider_error"
        UPSTREAM_FAILED = "upstream_failed"
        CLIENT_CLOSED = "client_closed"
        INTERRUPTED = "interrupted"

    id = models.UUIDField(primary_key=True, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="exchanges")
    upstream_name = models.CharField(max_length=100, blank=True)
    protocol = models.CharField(max_length=20)
    # "generate", "count_tokens", "compact" or "embed".
    operation = models.CharField(max_length=20, default="generate")
    path = models.TextField()
    # Only the headers that tell tools and conversations apart, with lower-case names.
    request_headers = models.JSONField(default=dict)
    tool = models.CharField(max_length=100, blank=True)
    streamed = models.BooleanField(default=False)

    started_at = models.DateTimeField()
    first_byte_ms = models.PositiveIntegerField(null=True)
    response_time_ms = models.PositiveIntegerField(null=True)
    outcome = models.CharField(max_length=20, choices=Outcome, default=Outcome.PENDING)
    status = models.PositiveSmallIntegerField(null=True)
    response_content_type = models.CharField(max_length=200, blank=True)
    error = models.TextField(blank=True)
    # The cause of a provider's error, as `protocols.faults` names it.
    fault = models.CharField(max_length=20, null=True)

    model_requested = models.CharField(max_length=200, blank=True)
    model = models.CharField(max_length=200, blank=True)
    preview = models.TextField(blank=True)
    # The length of the text that `preview` starts.
    prompt_length = models.PositiveIntegerField(default=0)
    text = models.TextField(blank=True)
    tool_calls = models.JSONField(default=list)

    input_tokens = models.PositiveBigIntegerField(null=True)
    cached_input_tokens = models.PositiveBigIntegerField(null=True)
    output_tokens = models.PositiveBigIntegerField(null=True)
    usage_estimated = models.BooleanField(default=False)
    # Null when the model has no known price.
    cost_micros = models.PositiveBigIntegerField(null=True)
    # While the cost rests on an assumed price: an `entries.Assumption`.
    assumption = models.JSONField(null=True)
    # After that: what the meter charged, less the corrected cost.
    refund_micros = models.BigIntegerField(null=True)

    # The version of the parser that last derived turns from this exchange; 0 for none.
    derived_version = models.PositiveSmallIntegerField(default=0)

    class Meta:
        ordering = ["started_at", "id"]
        indexes = [
            models.Index(fields=["account", "started_at"]),
            models.Index(fields=["derived_version", "account"]),
            models.Index(
                fields=["started_at"], condition=models.Q(outcome="pending"), name="open_exchanges"
            ),
            models.Index(
                fields=["account"],
                condition=models.Q(assumption__isnull=False),
                name="assumed_exchanges",
            ),
            models.Index(
                fields=["account"],
                condition=models.Q(refund_micros__isnull=False),
                name="refunded_exchanges",
            ),
        ]

    def __str__(self) -> str:
        return f"Exchange {self.id}"

    @property
    def price_assumed(self) -> bool:
        return self.assumption is not None


class Body(models.Model):
    """A request or reply, compressed against an earlier one. Only `proxy.archive` reads these."""

    class Direction(models.TextChoices):
        REQUEST = "request"
        RESPONSE = "response"

    exchange = models.ForeignKey(Exchange, models.CASCADE, related_name="bodies", db_index=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="bodies", db_index=False)
    direction = models.CharField(max_length=8, choices=Direction)
    format_version = models.PositiveSmallIntegerField()
    # An earlier body of the same account and direction; null for one that stands alone.
    base = models.ForeignKey("self", models.DO_NOTHING, null=True, related_name="+")
    # Its place in its chain, from 0.
    position = models.PositiveSmallIntegerField()
    # A sample of hashes, by which a later body finds the one that it most resembles.
    sketch = models.BinaryField()
    # The length and hash of the body as it reads back.
    size = models.PositiveBigIntegerField()
    sha256 = models.CharField(max_length=64)
    # Of `data`, so that damage is noticed before anything is decompressed.
    crc32 = models.PositiveBigIntegerField()
    data = models.BinaryField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["exchange", "direction"], name="one_body_each_way")
        ]
        indexes = [models.Index(fields=["account", "direction", "id"])]

    def __str__(self) -> str:
        return f"The {self.direction} of exchange {self.exchange_id}"


class SetAsideEntry(models.Model):
    """A journal entry that could not be stored as part of an exchange."""

    # Derived from the entry, so that storing it twice keeps one.
    id = models.UUIDField(primary_key=True, editable=False)
    account = models.ForeignKey(Account, models.CASCADE, related_name="set_aside_entries")
    at = models.DateTimeField(auto_now_add=True)
    reason = models.CharField(max_length=200)
    header = models.BinaryField()
    body = models.BinaryField()

    def __str__(self) -> str:
        return f"Set-aside entry {self.id}"


class RemovedPassage(models.Model):
    """Kept only while the key works, because a tool sends the passage again with every call."""

    account = models.ForeignKey(Account, models.CASCADE, related_name="removed_passages")
    passage_encrypted = models.TextField()

    def __str__(self) -> str:
        return f"Removed passage {self.pk}"
