"""Every way in which the gateway says no, worded for the person at the keyboard.

Coding tools retry 429 and 5xx without a word, so those are kept for what waiting can cure.
"""

import math
from collections.abc import Iterable
from datetime import UTC, datetime

from proxy.gateway.asgi import JSON, Headers
from proxy.live.documents import Grant
from proxy.live.store import Decision
from proxy.protocols.errors import Rejected

NOT_YOUR_FAULT = "This is not your fault."
_TOP_UP = "Your work so far is recorded. Ask whoever invited you if you need more."
_PROVIDERS = {"openai": "OpenAI", "anthropic": "Anthropic", "gemini": "Gemini"}


class TryLater(Rejected):
    def __init__(self, status: int, reason: str, message: str, seconds: float) -> None:
        super().__init__(status, reason, message)
        self.seconds = max(math.ceil(seconds), 1)


def reply_headers(refusal: Rejected) -> Headers:
    if isinstance(refusal, TryLater):
        return [*JSON, (b"retry-after", b"%d" % refusal.seconds)]
    return [*JSON, (b"x-should-retry", b"false")]


def no_key() -> Rejected:
    message = "No Hermes key was sent. Give your tool the key from your page; it starts with hk-."
    return Rejected(401, "missing_key", message)


def unknown_key() -> Rejected:
    message = (
        "Hermes does not know this key. It is mistyped, was replaced, or ended when its data was "
        "erased. Open your assessment page to see where you stand."
    )
    return Rejected(401, "unknown_key", message)


def unknown_route() -> Rejected:
    message = (
        "Hermes does not forward this route. It serves POST /v1/chat/completions, /v1/responses, "
        "/v1/embeddings, /v1/messages and /v1beta/models/MODEL:generateContent, and nothing that "
        "keeps state at the provider, such as files, batches or Gemini's Interactions API. "
        "Check your tool's base URL."
    )
    return Rejected(404, "unknown_route", message)


def no_websocket() -> Rejected:
    return Rejected(426, "websocket", "Hermes does not carry WebSockets. Use HTTP streaming.")


def closed(reason: str) -> Rejected:
    return Rejected(403, "key_closed", reason)


def past_deadline(deadline: float) -> Rejected:
    message = (
        f"The deadline passed at {datetime.fromtimestamp(deadline, UTC):%H:%M UTC on %d %B %Y}, "
        "so this key no longer works. Ask whoever invited you if you need more time."
    )
    return Rejected(403, "deadline", message)


def model_not_allowed(model: str, allowed: Iterable[str]) -> Rejected:
    message = (
        f"The model '{model[:200]}' is not allowed in this assessment. "
        f"Set your tool to one of: {', '.join(allowed) or 'none so far'}."
    )
    return Rejected(403, "model_not_allowed", message)


def no_provider(kind: str, model: str, kinds: Iterable[str]) -> Rejected:
    offered = " or ".join(sorted({_PROVIDERS.get(other, other) for other in kinds}))
    message = f"This assessment has no provider for '{model[:200]}' on the {_PROVIDERS[kind]} API. "
    if offered:
        message += f"Use a model and tool for the {offered} API, as your assessment page shows."
    else:
        message += f"{NOT_YOUR_FAULT} Tell whoever invited you."
    return Rejected(403, "no_provider", message)


def web_search_off() -> Rejected:
    message = (
        "Web search is switched off in this assessment. Switch it off in your tool; "
        'in Codex, set web_search = "disabled".'
    )
    return Rejected(400, "web_search_off", message)


def not_owned(provider_id: str) -> Rejected:
    message = (
        f"The request refers to '{provider_id[:100]}', which was not created with your key. "
        "Start a new conversation in your tool."
    )
    return Rejected(403, "not_owned", message)


def over_limit(decision: Decision, grant: Grant) -> Rejected:
    match decision.verdict:
        case "dollars_spent":
            dollars = (grant.budget_micros or 0) / 1e6
            amount = f"${dollars:,.2f}" if round(dollars, 2) == dollars else f"${dollars:f}"
            return Rejected(402, "budget", f"Your budget of {amount} is spent. {_TOP_UP}")
        case "tokens_spent":
            message = f"Your budget of {grant.budget_tokens:,} tokens is spent. {_TOP_UP}"
            return Rejected(402, "budget", message)
        case "rate":
            message = (
                f"This assessment allows {grant.requests_per_minute} requests a minute. "
                f"Try again in {max(math.ceil(decision.retry_after), 1)} s."
            )
            return TryLater(429, "rate", message, decision.retry_after)
        case "concurrency":
            message = (
                f"This assessment allows {grant.max_concurrent} requests at once. "
                "Try again when one has finished."
            )
            return TryLater(429, "concurrency", message, 1)
    message = "Your calls in progress could use all that you have left. Try again when one ends."
    return TryLater(429, "reserved", message, 2)


def too_large(limit: int) -> Rejected:
    message = (
        f"The request is larger than {limit / 2**20:g} MB. "
        "Remove large files or images, or start a new conversation."
    )
    return Rejected(413, "too_large", message)


def too_much_at_once() -> Rejected:
    return TryLater(429, "concurrency", "Too many large requests are arriving at once.", 2)


def slow_upload() -> Rejected:
    return TryLater(408, "slow_upload", "The request's body did not arrive in time.", 1)


def bad_encoding(status: int, problem: str) -> Rejected:
    return Rejected(status, "bad_encoding", f"The request cannot be decompressed: {problem}.")


def cannot_record() -> Rejected:
    message = f"Hermes cannot record just now, so it forwarded nothing. {NOT_YOUR_FAULT}"
    return TryLater(503, "journal_unavailable", message, 5)


def reply_not_recorded() -> Rejected:
    message = f"Hermes could not record the reply, so it was held back. {NOT_YOUR_FAULT}"
    return TryLater(503, "journal_unavailable", message, 5)


def provider_key_refused() -> Rejected:
    message = (
        f"The assessment's account at the model provider is not being accepted. {NOT_YOUR_FAULT} "
        "Your own key is fine, and the admins have been alerted. Tell whoever invited you."
    )
    return Rejected(403, "provider_key_refused", message)


def provider_out_of_credit() -> Rejected:
    message = (
        f"The assessment's account at the model provider is out of credit. {NOT_YOUR_FAULT} "
        "The admins have been alerted. Tell whoever invited you."
    )
    return Rejected(403, "provider_out_of_credit", message)


def provider_error(status: int, message: str) -> Rejected:
    """A provider's own error, in other words."""
    if status in (408, 429) or status >= 500:
        return TryLater(status, "provider_error", message, 1)
    return Rejected(status, "provider_error", message)


def provider_failed(problem: str) -> Rejected:
    return TryLater(502, "provider_failed", f"{problem} {NOT_YOUR_FAULT}", 1)


def internal_error() -> Rejected:
    return Rejected(500, "internal_error", f"Hermes failed on this request. {NOT_YOUR_FAULT}")
