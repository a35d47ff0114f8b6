"""What admission needs to know about a request, found while the caller waits."""

from dataclasses import dataclass

from proxy.protocols import routes
from proxy.protocols.fields import (
    check_spelling,
    either,
    invalid,
    model_name,
    section,
    whole_number,
)
from proxy.protocols.hazards import Findings
from proxy.protocols.routes import Route
from proxy.protocols.strict_json import decode_request
from proxy.protocols.values import Json, as_dict, as_text

BYTES_PER_TOKEN = 4
# An image costs about this much whatever its size; a long document costs more by its length.
TOKENS_PER_MEDIA = 1600
MEDIA_BYTES_PER_TOKEN = 500
MAX_CHOICES = 128


@dataclass(slots=True)
class Inspection:
    # The route to call, which for a bridged request is not the one that the client called.
    route: Route
    model: str
    streamed: bool
    max_output_tokens: int | None
    choices: int
    # Provider-side ids that must have been issued to this key holder.
    references: set[str]
    # Further models that the request may run.
    other_models: list[str]
    web_search: bool
    service_tier: str
    # An estimate.
    input_tokens: int
    # The provider adds input that the body does not show: stored history or a linked document.
    has_unseen_input: bool
    # A chat stream that did not ask for its usage.
    needs_usage: bool
    # A Responses body on the chat route, to be answered in the chat format.
    bridged: bool
    # The body's own `model`, which an Azure-style path overrules.
    body_model: str = ""
    has_stream_options: bool = False
    # Whatever the body has that tells one conversation from another.
    conversation: str = ""


def inspect_request(route: Route, body: bytes) -> Inspection:
    """Raises `Rejected` for a request that must not be forwarded."""
    request = decode_request(body)
    check_spelling(request)
    model = model_name(route.model or request.get("model"))
    is_chat = route.protocol == "chat" and route.action == "generate"
    bridged = is_chat and "input" in request and not request.get("messages")
    if bridged:
        route = routes.RESPONSES

    findings = Findings()
    findings.scan(route.protocol, request)
    findings.scan_model_names(model)
    if route.protocol == "gemini":
        _scan_gemini_wrapper(findings, request, model)
        streamed = route.path.endswith(":streamGenerateContent")
    else:
        streamed = _streamed(request) and route.action == "generate"

    cap, choices = _output_size(route.protocol, request, findings.other_runs, bridged=bridged)
    options = section(request.get("stream_options"), "stream_options")
    asks_for_usage = options.get("include_usage") is True
    media = findings.media_lengths
    return Inspection(
        route=route,
        model=model,
        streamed=streamed,
        max_output_tokens=cap,
        choices=choices,
        references=findings.references,
        other_models=findings.other_models,
        web_search=findings.web_search,
        service_tier=_service_tier(request),
        input_tokens=max(1, (len(body) - sum(media)) // BYTES_PER_TOKEN)
        + sum(max(TOKENS_PER_MEDIA, length // MEDIA_BYTES_PER_TOKEN) for length in media),
        has_unseen_input=bool(findings.references) or findings.links_document,
        needs_usage=is_chat and not bridged and streamed and not asks_for_usage,
        bridged=bridged,
        body_model=as_text(request.get("model")),
        has_stream_options="stream_options" in request,
        conversation=_conversation(request),
    )


def _conversation(request: Json) -> str:
    named = request.get("prompt_cache_key") or as_dict(request.get("metadata")).get("user_id")
    return as_text(named)[:300]


def _streamed(request: Json) -> bool:
    stream = request.get("stream")
    if stream is not None and not isinstance(stream, bool):
        raise invalid("`stream` must be true or false.")
    return bool(stream)


def _scan_gemini_wrapper(findings: Findings, request: Json, model: str) -> None:
    """A token count may wrap a whole request, and either may name a model again."""
    wrapped = section(either(request, "generate_content_request"), "generateContentRequest")
    if wrapped:
        findings.scan("gemini", wrapped)
    for holder in (request, wrapped):
        if holder.get("model"):
            named = model_name(holder["model"]).removeprefix("models/")
            if named != model:
                findings.other_models.append(named)


def _output_size(
    protocol: str, request: Json, other_runs: list[Json], *, bridged: bool
) -> tuple[int | None, int]:
    """The cap on each choice's tokens, and the number of choices."""
    if protocol == "gemini":
        config = section(either(request, "generation_config"), "generationConfig")
        caps = {"maxOutputTokens": either(config, "max_output_tokens")}
        counts = {"candidateCount": either(config, "candidate_count")}
    else:
        names = {
            "chat": ("max_tokens", "max_completion_tokens"),
            "responses": ("max_output_tokens",),
            "messages": ("max_tokens",),
        }[protocol]
        # A bridged request may state its limit as chat does.
        names += ("max_tokens", "max_completion_tokens") if bridged else ()
        caps = {name: request.get(name) for name in names}
        counts = {name: request.get(name) for name in ("n", "best_of")}
    choices = _largest(counts) or 1
    if choices > MAX_CHOICES:
        raise invalid(f"A request may ask for at most {MAX_CHOICES} choices.")
    cap = _largest(caps)
    others = (whole_number(run.get("max_tokens"), "max_tokens") or 0 for run in other_runs)
    return cap and max([cap, *others]), choices


def _largest(fields: Json) -> int | None:
    return max(whole_number(value, name) or 0 for name, value in fields.items()) or None


def _service_tier(request: Json) -> str:
    if request.get("speed") == "fast":
        return "fast"
    tier = as_text(either(request, "service_tier")).lower()[:40].removeprefix("service_tier_")
    return tier if tier.isprintable() else ""
