import uuid

from django.db import models

from proxy.models.secrets import decrypt, encrypt


class Upstream(models.Model):
    """A model provider, and the organisation's account there."""

    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI or compatible"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=20, choices=Kind)
    base_url = models.CharField("base URL", max_length=500)
    api_key_encrypted = models.TextField(blank=True, editable=False)
    served_models = models.JSONField(
        default=list,
        blank=True,
        help_text="Model names or globs to send here. Only needed to choose between providers "
        "of the same kind; empty takes any model.",
    )
    is_demo = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name = "provider"

    def __str__(self) -> str:
        return self.name

    @property
    def api_key(self) -> str:
        return decrypt(self.api_key_encrypted)

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.api_key_encrypted = encrypt(key)
