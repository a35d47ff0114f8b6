"""Keeps the organisation's cloud account out of the errors that a candidate sees."""

import re

from proxy.protocols.endpoints import Endpoint
from proxy.protocols.events import split_events
from proxy.protocols.faults import Fault

MARK = b"[account]"
MIN_MASKED_LENGTH = 3

_IDENTIFIERS = (
    rb"arn:aws[\w:/.+=,@*\\-]{1,500}",
    rb"(?:projects?|subscriptions|resourceGroups)(?:\\?/|=)[\w.:-]{1,100}",
    # AWS accounts and Google's project numbers, but not a JSON number; Azure's tenants.
    rb'(?<!":)(?<!": )\b\d{10,13}\b',
    rb"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b",
    rb"(?<![\w.-])[\w.@-]{1,200}\.(?:gserviceaccount|azure)\.com",
)
_GENERIC = {
    "rate": "The model provider is limiting the rate of calls. Try again shortly.",
    "provider": "The model provider failed to answer.",
    "model": "The model provider does not offer this model. Choose another.",
    "route": "The model provider does not serve this route.",
}


def mask(text: bytes, endpoint: Endpoint) -> bytes:
    names = (endpoint.project, endpoint.workspace_id)
    own = [
        rb"\b%s\b" % re.escape(name.encode()) for name in names if len(name) >= MIN_MASKED_LENGTH
    ]
    return re.sub(b"|".join((*_IDENTIFIERS, *own)), MARK, text, flags=re.IGNORECASE)


def mask_error_events(stream: bytes, endpoint: Endpoint) -> bytes:
    """What the model wrote before the error stays as it is."""
    events = split_events(stream)
    return b"".join(mask(e, endpoint) if b'"error"' in e else e for e in events)


def reworded(fault: Fault, endpoint: Endpoint) -> str:
    """Complaints about the request keep their wording, from which tools know how to recover."""
    if fault.cause in _GENERIC:
        return _GENERIC[fault.cause]
    message = mask(fault.message.encode(), endpoint).decode()
    if fault.cause == "too_long" and endpoint.kind == "anthropic" and "prompt is" not in message:
        # On these words Claude Code compacts its conversation.
        return "capability_rejected: prompt_too_long"
    return message or f"The model provider answered {fault.status}."
