"""Errors in the shape that each protocol's clients can show."""

import re

from proxy.protocols.events import encode_event
from proxy.protocols.replies import MAX_ERROR_LENGTH, describe_error
from proxy.protocols.values import Json, dicts, dump, load, storable

# Status: OpenAI's type, Anthropic's type, Gemini's status. A spent budget is not called
# `insufficient_quota`, at which Codex prints its own billing advice instead of the message.
# LiteLLM, and so aider, retries a 402 or 403 of any OpenAI type but `invalid_request_error`.
ERROR_TYPES = {
    400: ("invalid_request_error", "invalid_request_error", "INVALID_ARGUMENT"),
    401: ("authentication_error", "authentication_error", "UNAUTHENTICATED"),
    402: ("invalid_request_error", "billing_error", "FAILED_PRECONDITION"),
    403: ("invalid_request_error", "permission_error", "PERMISSION_DENIED"),
    404: ("invalid_request_error", "not_found_error", "NOT_FOUND"),
    413: ("invalid_request_error", "request_too_large", "INVALID_ARGUMENT"),
    429: ("rate_limit_error", "rate_limit_error", "RESOURCE_EXHAUSTED"),
    500: ("server_error", "api_error", "INTERNAL"),
    502: ("server_error", "api_error", "UNAVAILABLE"),
    503: ("server_error", "api_error", "UNAVAILABLE"),
    504: ("server_error", "timeout_error", "DEADLINE_EXCEEDED"),
}

_ERROR_FIELDS = ("error", "message", "Message", "detail")

KEY_MARK = b"[provider key]"
MIN_SCRUBBED_LENGTH = 8

_MASKED_KEY = re.compile(rb"(?<![\w-])([\w-]{3,24}+)(?:\*{3,}+|\.{3})([\w-]{2,8})")


class Rejected(Exception):
    """A request that is not forwarded. `reason` is a fixed word; `message` is for the caller."""

    def __init__(self, status: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.status, self.reason, self.message = status, reason, message


def quoted(name: object) -> str:
    """A name that the caller chose, fit to stand in a message."""
    return f"`{storable(name[:80])}`" if isinstance(name, str) else "that value"


def _error(protocol: str, status: int, message: str, code: str) -> Json:
    openai, anthropic, gemini = ERROR_TYPES.get(status) or ERROR_TYPES[400 if status < 500 else 500]
    if protocol == "messages":
        error = {"type": anthropic, "message": message}
        return {"type": "error", "error": error, "request_id": None}
    if protocol == "gemini":
        return {"error": {"code": status, "message": message, "status": gemini}}
    return {"error": {"message": message, "type": openai, "param": None, "code": code or None}}


def status_for(protocol: str, status: int, user_agent: bytes) -> int:
    """Some tools retry a final refusal whatever its body says, unless its status is 400."""
    if protocol == "messages" and user_agent.startswith(b"litellm/"):
        return 400 if status in (402, 403) else status
    if protocol == "responses" and user_agent[:5].lower() == b"codex":
        return 400 if status in (401, 402, 403, 404, 413, 415) else status
    return status


def error_body(protocol: str, status: int, message: str, code: str = "") -> bytes:
    return dump(_error(protocol, status, message, code))


def error_event(protocol: str, message: str, status: int = 502) -> bytes:
    """Ends a stream so that the client raises, where it would take a bare cut for the end."""
    # Codex retries after any code that it does not know, and shows the message of `invalid_prompt`.
    final = "invalid_prompt" if status < 500 else "server_error"
    error = _error(protocol, status, message, "rate_limit_exceeded" if status == 429 else final)
    if protocol == "messages":
        return encode_event(error, "error")
    if protocol == "gemini":
        # Its JavaScript SDK sees an error only in a bare object; the Python one reads either.
        return dump(error) + b"\n"
    if protocol == "responses":
        # Codex reads `response.failed`; the SDKs raise only at an `error` key beside the type.
        response = {"object": "response", "status": "failed", "output": [], **error}
        failed = {"type": "response.failed", "sequence_number": 0, "response": response, **error}
        return encode_event(failed, "response.failed")
    return encode_event(error)


def error_message(body: bytes) -> str:
    """What a provider's error body says; its opening text if it is not the usual JSON."""
    for document in dicts(load(body)):
        if error := next(filter(None, map(document.get, _ERROR_FIELDS)), None):
            return storable(describe_error(error))
    return storable(body[:MAX_ERROR_LENGTH].decode(errors="replace").strip())


def scrub(body: bytes, api_key: str) -> bytes:
    """The body without the provider key, be it quoted whole or with its middle masked."""
    if len(api_key) < MIN_SCRUBBED_LENGTH:
        return body  # A placeholder for a local server, which could match ordinary words.
    key = api_key.encode()
    for spelling in (key, key.replace(b"/", b"\\/")):
        body = body.replace(spelling, KEY_MARK)

    def unmask(found: re.Match[bytes]) -> bytes:
        return KEY_MARK if key.startswith(found[1]) and key.endswith(found[2]) else found[0]

    return _MASKED_KEY.sub(unmask, body) if key[:3] in body else body
