import uuid

from django.db import models

from proxy import rates
from proxy.models.secrets import decrypt, encrypt
from proxy.protocols.endpoints import Endpoint


class Upstream(models.Model):
    """A model provider, and the organisation's account there."""

    class Kind(models.TextChoices):
        OPENAI = "openai", "OpenAI or compatible"
        ANTHROPIC = "anthropic", "Anthropic"
        GEMINI = "gemini", "Gemini"

    class Service(models.TextChoices):
        STANDARD = "", "The maker's own API, or a compatible one"
        OPENROUTER = "openrouter", "OpenRouter"
        LOCAL = "local", "A local server (free unless priced)"
        BEDROCK = "bedrock", "Amazon Bedrock"
        BEDROCK_MANTLE = "bedrock_mantle", "Amazon Bedrock, Mantle endpoint"
        VERTEX = "vertex", "Google Vertex AI"
        FOUNDRY = "foundry", "Microsoft Foundry or Azure OpenAI"

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    name = models.CharField(max_length=100, unique=True)
    kind = models.CharField(max_length=20, choices=Kind)
    service = models.CharField(max_length=20, choices=Service, blank=True)
    base_url = models.CharField("base URL", max_length=500)
    api_key_encrypted = models.TextField(blank=True, editable=False)
    served_models = models.JSONField(
        default=list,
        blank=True,
        help_text="Model names or globs to send here. Only needed to choose between providers "
        "of the same kind; empty takes any model.",
    )
    region = models.CharField(max_length=40, blank=True)
    project = models.CharField("project or resource", max_length=100, blank=True)
    workspace_id = models.CharField("workspace ID", max_length=100, blank=True)
    use_server_identity = models.BooleanField(default=False)
    model_map = models.JSONField(default=dict, blank=True)
    allowed_betas = models.JSONField(default=list, blank=True)
    # The provider's own list, as the connection test last fetched it.
    # When its connection test last passed, with this address and key.
    tested_at = models.DateTimeField(null=True, editable=False)
    fetched_models = models.JSONField(default=list, editable=False)
    # By model: the options that it refused in Hermes's own calls, each with its reason.
    refused_options = models.JSONField(default=dict, editable=False)
    is_demo = models.BooleanField(default=False, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["name"]
        verbose_name = "provider"

    def __str__(self) -> str:
        return self.name

    @property
    def endpoint(self) -> Endpoint:
        return Endpoint(
            kind=self.kind,
            base_url=self.base_url,
            service=self.service,
            region=self.region,
            project=self.project,
            workspace_id=self.workspace_id,
            model_map=self.model_map,
            allowed_betas=tuple(self.allowed_betas),
            use_server_identity=self.use_server_identity,
        )

    @property
    def offered_models(self) -> list[str]:
        """The chat models that it is known to have, newest first."""
        return rates.offered_models(self.endpoint, self.fetched_models)

    @property
    def api_key(self) -> str:
        return decrypt(self.api_key_encrypted)

    @api_key.setter
    def api_key(self, key: str) -> None:
        self.api_key_encrypted = encrypt(key)
