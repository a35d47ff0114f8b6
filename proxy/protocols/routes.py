"""The routes that the gateway serves. Any other could reach state that all key holders share."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import parse_qsl, quote, urlencode

Action = Literal["generate", "compact", "count", "embed", "list_models", "get_model"]

KINDS = {"chat": "openai", "responses": "openai", "messages": "anthropic", "gemini": "gemini"}


@dataclass(frozen=True, slots=True)
class Route:
    protocol: str
    action: Action
    # In its usual form, whichever prefix the client used.
    path: str
    # Only where the path names the model.
    model: str = ""

    @property
    def kind(self) -> str:
        """The kind of provider that speaks this protocol."""
        return KINDS[self.protocol]

    @property
    def metered(self) -> bool:
        return self.action in ("generate", "compact", "embed")


CHAT = Route("chat", "generate", "/v1/chat/completions")
RESPONSES = Route("responses", "generate", "/v1/responses")
MESSAGES = Route("messages", "generate", "/v1/messages")
EMBEDDINGS = Route("chat", "embed", "/v1/embeddings")
POST_ROUTES = {
    route.path: route
    for route in (
        CHAT,
        RESPONSES,
        Route("responses", "compact", "/v1/responses/compact"),
        Route("responses", "count", "/v1/responses/input_tokens"),
        EMBEDDINGS,
        MESSAGES,
        Route("messages", "count", "/v1/messages/count_tokens"),
    )
}

_PREFIXES = ("/v1/", "/v1beta/", "/api/openai-proxy/", "/openai/")
# What a tool calls when its base URL lacks the version. It gets advice that it can show.
_UNVERSIONED = ("/chat/completions", "/responses", "/messages", "/models")
_GEMINI = re.compile(
    r"/v1(?:beta)?/models/(\w[\w.@-]{0,199}):(generateContent|streamGenerateContent|countTokens)",
    re.ASCII,
)
_AZURE = re.compile(r"/openai/deployments/([^/]{1,200})/chat/completions")
_MODELS = re.compile(r"/(v1|v1beta)/models(?:/(.{1,200}))?")
_KEPT_PARAMETERS = {("beta", "true"), ("alt", "sse")}


def is_gateway_path(path: str) -> bool:
    return path.startswith(_PREFIXES) or path in _UNVERSIONED


def _usual_form(path: str) -> str:
    path = path.removeprefix("/api/openai-proxy").removesuffix("/")
    return path.removeprefix("/openai") if path.startswith("/openai/v1/") else path


def match(method: str, path: str) -> Route | None:
    path = _usual_form(path)
    if method == "POST":
        if route := POST_ROUTES.get(path):
            return route
        if found := _GEMINI.fullmatch(path):
            action: Action = "count" if found[2] == "countTokens" else "generate"
            return Route("gemini", action, path, found[1])
        if found := _AZURE.fullmatch(path):
            return replace(CHAT, model=found[1])
    elif method == "GET" and (found := _MODELS.fullmatch(path)):
        protocol = "gemini" if found[1] == "v1beta" else "chat"
        return Route(protocol, "get_model" if found[2] else "list_models", path, found[2] or "")
    return None


def protocol_of(path: str, headers: Iterable[tuple[bytes, bytes]]) -> str:
    """The protocol that a caller expects an answer in, where the path alone may not say."""
    path = _usual_form(path)
    if route := match("POST", path):
        return route.protocol
    names = {name.lower() for name, _ in headers}
    if path.startswith("/v1beta") or b"x-goog-api-key" in names:
        return "gemini"
    if path.startswith("/v1/messages") or b"anthropic-version" in names:
        return "messages"
    return "responses" if path.startswith("/v1/responses") else "chat"


def upstream_url(base_url: str, route: Route, model: str, query: bytes = b"") -> str:
    """Built from known pieces: no part of the client's own path or query is copied."""
    base, _, own_query = base_url.partition("?")
    base, path = base.rstrip("/"), route.path
    if route.kind == "openai":
        path = path.removeprefix("/v1")  # Its SDK takes a base URL that ends in the version.
    elif route.kind == "gemini":
        version, method = path.split("/")[1], path.rpartition(":")[2]
        path = f"/{version}/models/{quote(model.removeprefix('models/'), safe='@')}:{method}"
    sent = parse_qsl(query.decode("latin-1")) if query else []
    kept = urlencode(sorted(_KEPT_PARAMETERS.intersection(sent))) if sent else ""
    parameters = "&".join(part for part in (own_query, kept) if part)
    return f"{base}{path}?{parameters}" if parameters else base + path
