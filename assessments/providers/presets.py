"""Each service's usual address, and the checks on a provider that forms and API share."""

import re
from collections.abc import Mapping

import httpx
from django.core.exceptions import ValidationError

from assessments.lib import validators
from proxy import credentials
from proxy.models import Upstream
from proxy.protocols.endpoints import Endpoint
from proxy.protocols.values import dump, load

MAX_SECRET_CHARS = 8000
HELP = {
    "service": "Decides the usual address, how calls are signed in, and how they are priced.",
    "region": "Bedrock's region or Vertex's location. Candidates see it in the consent notice.",
    "project": "Vertex's project ID, or Foundry's resource name.",
    "use_server_identity": "Its role or managed identity, in place of a key.",
    "model_map": "Where the provider's ID or deployment is not the usual one: "
    "claude-opus-5-5 = my-deployment. Calls are priced by the name on the left.",
    "workspace_id": "For an Anthropic key that spans workspaces.",
    "allowed_betas": "The anthropic-beta values to pass on, as names or globs. Empty passes all, "
    "or for a cloud those that it is known to take.",
}

_MAKERS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com",
    "gemini": "https://generativelanguage.googleapis.com",
}
_CLOUD_PATHS = {"openai": "/openai/v1", "anthropic": "/anthropic"}
# What a cloud's address or its tokens are made from.
_NEEDED = {
    "bedrock": ("region",),
    "bedrock_mantle": ("region",),
    "vertex": ("region", "project"),
}
_FORMATS = {
    "region": (r"[a-z0-9-]+", "Give the region's code, such as eu-west-1, europe-west1 or global."),
    "project": (r"[A-Za-z0-9][A-Za-z0-9_.:-]*", "Give the ID alone, without an address."),
    "workspace_id": (r"[A-Za-z0-9_-]+", "Give the ID alone, such as wrkspc_01AbC."),
}
_CLOUD_HOSTS = re.compile(
    r"bedrock-(runtime(-fips)?\.[a-z0-9-]+\.amazonaws\.com|mantle\.[a-z0-9-]+\.api\.aws)"
    r"|([a-z0-9-]+-)?aiplatform\.((us|eu)\.rep\.)?googleapis\.com"
    r"|[a-z0-9-]+\.(services\.ai|openai|cognitiveservices)\.azure\.com"
)


def usual_base_url(endpoint: Endpoint) -> str:
    """Empty where the settings do not say."""
    kind, region, path = endpoint.kind, endpoint.region, _CLOUD_PATHS.get(endpoint.kind, "")
    match endpoint.service:
        case "":
            return _MAKERS.get(kind, "")
        case "openrouter":
            return "https://openrouter.ai/api" + ("/v1" if kind == "openai" else "")
        case "bedrock" if region:
            return f"https://bedrock-runtime.{region}.amazonaws.com{path}"
        case "bedrock_mantle" if region:
            return f"https://bedrock-mantle.{region}.api.aws{path}"
        case "foundry" if endpoint.project:
            return f"https://{endpoint.project}.services.ai.azure.com{path}"
        case "vertex" if region in ("us", "eu"):
            return f"https://aiplatform.{region}.rep.googleapis.com"
        case "vertex" if region:
            prefix = "" if region == "global" else f"{region}-"
            return f"https://{prefix}aiplatform.googleapis.com"
    return ""


def complete(upstream: Upstream, before: Endpoint | None) -> None:
    """Fills in the address if it is empty, or was the usual one for the earlier settings."""
    was_usual = before and upstream.base_url == before.base_url == usual_base_url(before)
    if was_usual or not upstream.base_url:
        upstream.base_url = usual_base_url(upstream.endpoint) or upstream.base_url


def tidy_secret(secret: str) -> str:
    """A file of credentials on one line, as a key is."""
    value = load(secret) if credentials.is_json(secret) else None
    return dump(value).decode() if value else secret


def check_model_map(model_map: Mapping[str, str]) -> None:
    validators.check_model_names([*model_map])
    validators.check_model_names([*model_map.values()])
    if glob := next((name for pair in model_map.items() for name in pair if "*" in name), None):
        raise ValidationError(f"{glob!r} must name one model, without a *.")


def problems(upstream: Upstream, new_secret: str | None) -> dict[str, str]:
    """What is wrong with the settings, by field. `new_secret` is None if the saved one stays."""
    endpoint, found = upstream.endpoint, {}
    name = upstream.get_service_display()
    for field, (pattern, advice) in _FORMATS.items():
        value = getattr(upstream, field)
        if value and not re.fullmatch(pattern, value):
            found[field] = advice
        elif not value and field in _NEEDED.get(upstream.service, ()):
            found[field] = f"{name} needs this."
    if upstream.kind == "gemini" and upstream.service not in ("", "local", "vertex"):
        found["kind"] = f"{name} does not serve the Gemini API."
    if upstream.workspace_id and upstream.kind != "anthropic":
        found["workspace_id"] = "Only Anthropic's API takes a workspace ID."
    is_api_key = new_secret and not credentials.is_json(new_secret)
    if (
        upstream.service == "vertex"
        and is_api_key
        and (upstream.kind, upstream.region) != ("gemini", "global")
    ):
        found["api_key"] = (
            "An API key serves only Gemini, at global. Paste a service account's key file."
        )
    if found:
        return found
    if not upstream.base_url:
        if upstream.service == "foundry":
            return {"project": "Give the resource's name, or a base URL."}
        return {"base_url": "Give the server's address, such as http://localhost:11434/v1."}
    if upstream.use_server_identity:
        url = httpx.URL(upstream.base_url)
        # Or an admin could have the server's own token sent to themselves.
        if not (endpoint.is_cloud and url.scheme == "https" and _CLOUD_HOSTS.fullmatch(url.host)):
            return {"use_server_identity": "This is only for a cloud, at the cloud's own address."}
        if upstream.api_key_encrypted:
            return {"use_server_identity": "Use either this or a key. Remove the key."}
    if new_secret and credentials.is_json(new_secret) and not endpoint.is_cloud:
        return {"api_key": "Only a cloud takes a file of credentials. Choose its service."}
    if upstream.use_server_identity or credentials.needs_token(endpoint, new_secret or ""):
        try:
            credentials.check(upstream.service, new_secret or "")
        except credentials.CredentialError as error:
            return {"api_key": str(error)}
    return {}
