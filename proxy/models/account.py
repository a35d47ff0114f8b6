import uuid

from django.db import models

from proxy.models.upstream import Upstream


class Account(models.Model):
    """One key holder and their limits. Spend belongs here, so it outlives a replaced key."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    key_hash = models.CharField(max_length=64, unique=True, null=True, editable=False)
    # Why the key is refused for now, worded for its holder; empty while it may call models.
    closed_reason = models.TextField(blank=True)
    upstreams = models.ManyToManyField(Upstream, related_name="accounts")
    allowed_models = models.JSONField(default=list)
    model_aliases = models.JSONField(default=dict)
    allow_web_search = models.BooleanField(default=True)
    budget_micros = models.BigIntegerField(null=True)
    budget_tokens = models.BigIntegerField(null=True)
    requests_per_minute = models.PositiveIntegerField(null=True)
    max_concurrent = models.PositiveIntegerField(null=True)
    deadline = models.DateTimeField(null=True)
    # The tombstone: nothing is persisted for this account once it is set.
    erased_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"Account {self.id}"

    @property
    def cost_is_assumed(self) -> bool:
        """Whether any of its calls was charged at an assumed price."""
        return self.exchanges.filter(assumption__isnull=False).exists()
