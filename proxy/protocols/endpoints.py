"""Where a provider is, and what each service wants changed in a maker's own protocol. No I/O."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple
from urllib.parse import quote, urlsplit

import msgspec

from proxy.protocols import edits, routes
from proxy.protocols.errors import Rejected
from proxy.protocols.routes import Route
from proxy.protocols.values import as_dict, dump, load

Headers = list[tuple[bytes, bytes]]

# Each cloud's operator, as the consent notice names it.
CLOUDS = {
    "bedrock": ("Amazon Web Services", "Amazon Bedrock"),
    "bedrock_mantle": ("Amazon Web Services", "Amazon Bedrock"),
    "vertex": ("Google Cloud", "Vertex AI"),
    "foundry": ("Microsoft", "Microsoft Foundry"),
}

# A cloud answers 400 to a beta that it does not know, and Claude Code sends new ones often.
_COMMON_BETAS = (
    "compact-2026-01-12",
    "context-1m-2025-08-07",
    "context-management-2025-06-27",
    "dangerous-tool-use-2026-09-03",
    "interleaved-thinking-2025-05-14",
    "per-turn-control-2026-07-01",
    "thinking-binding-controls-2026-08-01",
    "thinking-display-updates-2026-08-18",
    "tool-search-tool-2025-10-19",
)
_BEDROCK_BETAS = (
    *_COMMON_BETAS,
    "effort-2025-11-24",
    "fine-grained-tool-streaming-2025-05-14",
)
DEFAULT_BETAS = {
    "bedrock": (*_BEDROCK_BETAS, "mid-conversation-tool-changes-2026-07-01"),
    "bedrock_mantle": (*_BEDROCK_BETAS, "claude-code-20250219", "structured-outputs-2025-11-13"),
    "vertex": (*_COMMON_BETAS, "web-search-2025-03-05"),
    "foundry": (
        "advanced-tool-use-2025-11-20",
        "context-1m-2025-08-07",
        "context-management-2025-06-27",
        "dangerous-tool-use-2026-09-03",
        "effort-2025-11-24",
        "interleaved-thinking-2025-05-14",
        "per-turn-control-2026-07-01",
        "prompt-caching-scope-2026-01-05",
        "structured-outputs-2025-11-13",
        "thinking-display-updates-2026-08-18",
        "web-search-2025-03-05",
    ),
}
_RENAMED_BETAS = {"advanced-tool-use-2025-11-20": "tool-search-tool-2025-10-19"}
# Fields that are refused once their beta is gone.
_BETA_FIELDS = {
    "context-management-": "context_management",
    "dangerous-tool-use-": "safeguards",
    "fast-mode-": "speed",
}
MAX_BETAS = 64

_DATED = re.compile(r"(claude-.+)-(\d{8})")
_RESPONSES_HOSTS = (
    ".api.openai.com",
    ".openai.azure.com",
    ".services.ai.azure.com",
    ".cognitiveservices.azure.com",
)


class Endpoint(msgspec.Struct, frozen=True, kw_only=True):
    """A provider's settings, without its secret."""

    kind: str
    base_url: str = ""
    service: str = ""
    region: str = ""
    # Vertex's project, or Foundry's resource.
    project: str = ""
    workspace_id: str = ""
    # From the name that tools use to the provider's own id or deployment.
    model_map: dict[str, str] = {}
    # Names or globs. Empty means the service's own list, or any where it has none.
    allowed_betas: tuple[str, ...] = ()
    use_server_identity: bool = False

    @property
    def is_cloud(self) -> bool:
        return self.service in CLOUDS

    @property
    def operator(self) -> str:
        """Who receives the calls, for a cloud; empty otherwise."""
        if not self.is_cloud:
            return ""
        company, product = CLOUDS[self.service]
        # A Foundry deployment's type decides where it runs, and Hermes cannot see that.
        place = "" if self.service == "foundry" else self.region
        if place == "global" or any("global." in own for own in self.model_map.values()):
            place = "any region"
        # A Claude deployment on Foundry may run at Anthropic, and no reply says whether it does.
        if self.service == "foundry" and self.kind == "anthropic":
            company += " and Anthropic"
        return f"{company} ({product}, {place})" if place else f"{company} ({product})"

    @property
    def speaks_responses(self) -> bool:
        """Whether it is known to serve the Responses API, which current models need for tools."""
        host = f".{urlsplit(self.base_url).hostname}"
        return self.kind == "openai" and (self.is_cloud or host.endswith(_RESPONSES_HOSTS))

    @property
    def limits_betas(self) -> bool:
        return self.kind == "anthropic" and self.is_cloud and self.service != "foundry"

    def model_id(self, model: str) -> str:
        """What this provider calls the model."""
        if mapped := self.model_map.get(model):
            return mapped
        if not self.is_cloud:
            return model
        dated = _DATED.fullmatch(model)
        if self.service == "vertex":
            return f"{dated[1]}@{dated[2]}" if dated else model
        undated = dated[1] if dated else model
        maker = {"claude": "anthropic", "gpt": "openai"}.get(model.partition("-")[0])
        if self.service == "foundry" or not maker:
            return undated
        if self.service == "bedrock_mantle":
            return f"{maker}.{undated}"
        # The profile of the region's own geography: `global.` would send data anywhere.
        geography = re.match(r"(us-gov|us|eu)-", self.region)
        profile = f"{geography[1]}." if geography else ""
        return f"{profile}{maker}.{model}{'-v1:0' if dated else ''}"


class Credential(NamedTuple):
    secret: str
    # A short-lived token, as opposed to a static key.
    is_token: bool = False


class Prepared(NamedTuple):
    url: str
    headers: Headers
    body: bytes


def check_served(endpoint: Endpoint, route: Route) -> None:
    """Raises `Rejected` where a cloud lacks the route, since Bedrock may say so with a 200."""
    if endpoint.service == "bedrock" and route.action == "count":
        raise Rejected(404, "not_served", "This assessment's provider does not count tokens.")
    if endpoint.service == "vertex" and route.protocol == "chat":
        message = "This assessment's provider serves only the Responses API, at /v1/responses."
        raise Rejected(404, "not_served", message)


def prepare(
    endpoint: Endpoint,
    credential: Credential,
    route: Route,
    model: str,
    headers: Headers,
    body: bytes,
    *,
    streamed: bool = False,
    query: bytes = b"",
) -> Prepared:
    """A call in the maker's protocol as this provider takes it. `model` is the provider's id."""
    if route.kind == "anthropic" and (endpoint.allowed_betas or endpoint.is_cloud):
        headers, body = _limit_betas(endpoint, headers, body)
    headers = headers + account_headers(endpoint, credential)
    if endpoint.service != "vertex":
        return Prepared(routes.upstream_url(endpoint.base_url, route, model, query), headers, body)
    base = endpoint.base_url.rstrip("/")
    place = f"projects/{endpoint.project}/locations/{endpoint.region}/"
    if route.kind == "openai":
        url = routes.upstream_url(f"{base}/v1/{place}publishers/openai/v1", route, model)
        return Prepared(url, headers, body)
    name = quote(model.removeprefix("models/"), safe="@")
    if route.kind == "anthropic":
        models = f"{base}/v1/{place}publishers/anthropic/models"
        return _vertex_claude(models, name, route, headers, body, streamed=streamed)
    method = route.path.rpartition(":")[2]
    # An API key belongs to a project already.
    place = place if credential.is_token else ""
    url = f"{base}/v1beta1/{place}publishers/google/models/{name}:{method}"
    if route.action == "count":
        body = _unwrapped_count(body)
    return Prepared(url + ("?alt=sse" if b"alt=sse" in query.split(b"&") else ""), headers, body)


def account_headers(endpoint: Endpoint, credential: Credential) -> Headers:
    workspace = endpoint.workspace_id.encode()
    headers = [(b"anthropic-workspace-id", workspace)] if workspace else []
    kind, service, secret = endpoint.kind, endpoint.service, credential.secret.encode()
    if not secret:
        return headers
    if not credential.is_token and kind == "gemini":
        return [*headers, (b"x-goog-api-key", secret)]
    if not credential.is_token and kind == "anthropic" and service == "foundry":
        return [*headers, (b"x-api-key", secret), (b"api-key", secret)]
    if kind == "anthropic" and not endpoint.is_cloud:
        return [*headers, (b"x-api-key", secret)]
    return [*headers, (b"authorization", b"Bearer " + secret)]


def _limit_betas(endpoint: Endpoint, headers: Headers, body: bytes) -> tuple[Headers, bytes]:
    allowed = endpoint.allowed_betas or DEFAULT_BETAS[endpoint.service]
    asked = b",".join(value for name, value in headers if name == b"anthropic-beta").decode()
    kept, orphans = [], set()
    for beta in filter(None, map(str.strip, asked.split(",")[:MAX_BETAS])):
        names = (beta, _RENAMED_BETAS.get(beta, beta))
        if name := next((n for n in names if any(fnmatchcase(n, a) for a in allowed)), ""):
            kept.append(name)
        else:
            orphans |= {field for start, field in _BETA_FIELDS.items() if beta.startswith(start)}
    for field in orphans:
        body = edits.without_member(body, field)
    headers = [header for header in headers if header[0] != b"anthropic-beta"]
    if kept:
        headers.append((b"anthropic-beta", ",".join(dict.fromkeys(kept)).encode()))
    return headers, body


def _vertex_claude(
    models: str, name: str, route: Route, headers: Headers, body: bytes, *, streamed: bool
) -> Prepared:
    version = dict(headers).get(b"anthropic-version", b"2023-06-01").decode()
    version = "vertex-2023-10-16" if version == "2023-06-01" else version
    headers = [header for header in headers if header[0] != b"anthropic-version"]
    if route.action == "count":
        # It refuses betas here that it takes for the call itself.
        headers = [header for header in headers if header[0] != b"anthropic-beta"]
        url = f"{models}/count-tokens:rawPredict"
    else:
        body = edits.without_member(body, "model")
        url = f"{models}/{name}:{'streamRawPredict' if streamed else 'rawPredict'}"
    return Prepared(url, headers, edits.with_member(body, "anthropic_version", version))


def _unwrapped_count(body: bytes) -> bytes:
    """Vertex takes what is to be counted at the top level, and no other fields."""
    wrapped = as_dict(as_dict(load(body)).get("generateContentRequest"))
    counted = ("contents", "systemInstruction", "tools", "generationConfig")
    return dump({name: wrapped[name] for name in counted if name in wrapped}) if wrapped else body
