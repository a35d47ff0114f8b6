"""What a provider's error means, for the gateway, the connection test and Hermes's own calls."""

import re
from dataclasses import dataclass
from typing import Any, Literal

from proxy.protocols.errors import error_message
from proxy.protocols.values import as_count, as_dict, as_text, dicts, dump, load

Cause = Literal[
    "key",  # the organisation's key is wrong or has expired
    "workspace",  # the key needs a workspace to be named
    "suspended",
    "denied",  # a cloud's 403: bad credentials, or a role without the permission
    "credit",
    "forbidden",  # any other 403, which may be about the request
    "rate",
    "provider",  # the provider itself is failing
    "redirect",
    "model",
    "route",  # nothing is served at that address
    "too_long",
    "filtered",
    "request",  # anything else that is wrong with this one request
]

# Only an admin can cure these.
ACCOUNT_CAUSES = frozenset({"key", "workspace", "suspended", "denied", "credit"})
# A candidate can do nothing about these, so the time that they take is an outage.
OUTAGE_CAUSES = ACCOUNT_CAUSES | {"rate", "provider", "redirect"}

MAX_READ_BYTES = 4096


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


# OpenRouter's 402 while other calls hold its reservations, which passes by itself.
_PASSING = _any_of("in_flight_budget_exhausted")
_ACCOUNT: dict[Cause, re.Pattern[str]] = {
    "workspace": _any_of(r"anthropic-workspace-id\W{0,3}(header )?(is required|must be)"),
    "suspended": _any_of(
        "organization_on_hold|organization has been disabled|account_deactivated",
        "CONSUMER_SUSPENDED|cmek_(key_disabled|key_network_blocked|not_approved)",
    ),
    # Gemini answers a bad key with 400 or 403, where the others answer 401.
    "key": _any_of(
        r"API_KEY_(INVALID|\w{1,40}_BLOCKED)|API key (not valid|expired|was reported)",
        "claude_code_key_creator_not_member",
    ),
    "credit": _any_of(
        "credit balance is too low|credit_balance_exhausted|credits are depleted",
        "billing_(hard_limit_reached|not_active|error|disabled)|linked_billing_required",
        "_spend_limit_(reached|exceeded)|reached your specified (workspace )?API usage limits",
        "exceeded its monthly spending cap|Key limit exceeded",
    ),
}
_INSUFFICIENT = _any_of("insufficient[_ ](quota|credit|balance|funds)")
_REQUEST: dict[Cause, re.Pattern[str]] = {
    "too_long": _any_of(
        "context_length_exceeded|(prompt|input) is too long|maximum context length",
        "exceeds the (available context|context window|maximum number of tokens)",
    ),
    "filtered": _any_of(
        "content_filter|content_policy_violation|content management policy|_policy_violation",
        "invalid_prompt|bio_policy|requires moderation",
    ),
    "model": _any_of(
        "model_not_found|DeploymentNotFound|model identifier is invalid|not a valid model",
        "on-demand throughput|(unknown|invalid) model",
        r"\bmodels?\b.{0,300}?(does not exist|not found)",
    ),
}
# The status that an error inside a successful reply would have had by itself.
_STATUSES = {
    429: _any_of("rate.?limit|too_many_requests|insufficient_quota|throttl|no_capacity|slow_down"),
    401: _any_of("authentication_error|invalid_api_key"),
    400: _any_of("invalid_|context_length|content_filter|_policy|image_|not_found|too_large"),
}


@dataclass(frozen=True, slots=True)
class Fault:
    cause: Cause
    status: int
    # In the provider's words, which may quote its key or name the account.
    message: str
    # The request's field that the provider blames, where it says so apart from the message.
    parameter: str = ""


def classify(status: int, body: bytes, *, cloud: bool = False) -> Fault:
    """For a reply with an unsuccessful status."""
    text = body[:MAX_READ_BYTES].decode(errors="replace")
    error = as_dict(next(iter(dicts(load(body))), {}).get("error"))
    cause = _cause(status, text)
    cause = "denied" if cloud and cause == "forbidden" else cause
    return Fault(cause, status, error_message(body), as_text(error.get("param")))


def classify_embedded(error: Any) -> Fault:
    """For the `error` value of a reply, or of a stream's event, whose status said success."""
    fields = as_dict(error)
    status = as_count(fields.get("code"))
    if not 400 <= status < 600:
        labels = " ".join(as_text(fields.get(name)) for name in ("code", "type"))[:200]
        status = next((code for code, signs in _STATUSES.items() if signs.search(labels)), 500)
    try:
        return classify(status, dump({"error": error}))
    except RecursionError:
        return Fault("provider", status, "")


def _cause(status: int, text: str) -> Cause:
    if status < 400:
        return "redirect"
    if _PASSING.search(text) and status == 402:
        return "rate"
    if cause := _first(_ACCOUNT, text):
        return cause
    # A 400 can quote the request or the model, and ordinary code speaks of insufficient funds.
    if status == 402 or (status in (403, 429) and _INSUFFICIENT.search(text)):
        return "credit"
    if status == 401:
        return "key"
    if status == 429:
        return "rate"
    if status >= 500 or status == 408:
        return "provider"
    if cause := _first(_REQUEST, text):
        return cause
    if status in (404, 405):
        return "model" if "model" in text.lower() else "route"
    return "forbidden" if status == 403 else "request"


def _first(signs: dict[Cause, re.Pattern[str]], text: str) -> Cause | None:
    return next((cause for cause, pattern in signs.items() if pattern.search(text)), None)
