"""What is kept of a journal entry: its body without secrets, and an exchange's fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from django.conf import settings
from django.utils.module_loading import import_string

from proxy.archive.rewriting import Finder, replace, rewrite
from proxy.archive.secrets import find_secrets, redact, redact_text
from proxy.live.entries import Began, Ended
from proxy.models import Exchange
from proxy.protocols.messages import Reply, Request
from proxy.protocols.reading import read_reply, read_request
from proxy.protocols.values import dump, storable

PREVIEW_LENGTH = 500

Fields = dict[str, Any]

_OUTCOMES = {
    "unreachable": Exchange.Outcome.UPSTREAM_FAILED,
    "truncated": Exchange.Outcome.UPSTREAM_FAILED,
    "cancelled": Exchange.Outcome.CLIENT_CLOSED,
}
# How tools open what they add to the person's message.
_ADDED_BY_TOOLS = ("<system-reminder>", "<environment_", "<session_context>")


@dataclass(frozen=True, slots=True)
class Half:
    """The beginning or the end of an exchange, ready to be stored."""

    event: Began | Ended
    body: bytes
    parsed: Request | Reply
    fields: Fields

    @property
    def direction(self) -> str:
        return "request" if isinstance(self.event, Began) else "response"

    @property
    def started_at(self) -> datetime:
        lasted = self.fields.get("response_time_ms") or 0
        return datetime.fromtimestamp(self.event.at, UTC) - timedelta(milliseconds=lasted)


def describe_request(began: Began, body: bytes, removed: Sequence[Finder]) -> Half:
    body = redact(body)
    for find in removed:
        body = rewrite(body, find)
    request = read_request(began.protocol, body, began.path)
    headers = {name: _scrub(value, removed) for name, value in began.headers.items()}
    fields = {
        "protocol": _short(began.protocol, 20),
        "operation": "count_tokens" if began.operation == "count" else _short(began.operation, 20),
        "path": storable(began.path),
        "request_headers": storable_json(headers),
        "tool": _short(import_string(settings.NAME_TOOL)(headers, request), 100),
        "streamed": began.streamed,
        "model_requested": _short(began.model_requested or request.model, 200),
        **request_fields(request),
    }
    return Half(began, body, request, fields)


def describe_reply(ended: Ended, body: bytes, removed: Sequence[Finder]) -> Half:
    sent, reply = body, read_reply(ended.protocol, body, ended.content_type)
    # A secret that the model repeats is split between events, and shows only once they are joined.
    said = (part.text + dump(part.arguments).decode() for part in reply.parts)
    for find in [find_secrets, *removed] if find_secrets("\n".join(said)) else removed:
        body = rewrite(body, find, in_pieces=True)
    body = redact(body)
    if body is not sent:
        reply = read_reply(ended.protocol, body, ended.content_type)
    usage = ended.usage
    fields = {
        "outcome": _OUTCOMES.get(ended.outcome, ended.outcome),
        "status": ended.status,
        "response_content_type": _short(ended.content_type, 200),
        "error": storable(_scrub(ended.error or reply.error, removed)),
        "first_byte_ms": ended.first_byte_ms,
        "response_time_ms": ended.response_time_ms,
        "model": _short(ended.model or reply.model, 200),
        "input_tokens": usage.input_tokens if usage else None,
        "cached_input_tokens": usage.cached_input_tokens if usage else None,
        "output_tokens": usage.output_tokens if usage else None,
        "usage_estimated": ended.usage_estimated,
        "cost_micros": ended.cost_micros,
        "assumption": storable_json(ended.stored_assumption),
        "fault": ended.fault or None,
        **reply_fields(reply),
    }
    return Half(ended, body, reply, fields)


def request_fields(request: Request) -> Fields:
    prompt = _newest_user_text(request)
    return {"preview": _short(prompt, PREVIEW_LENGTH), "prompt_length": len(prompt)}


def reply_fields(reply: Reply) -> Fields:
    calls = [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]
    return {"text": storable(reply.text), "tool_calls": storable_json(calls)}


def storable_json(value: Any) -> Any:
    if isinstance(value, dict):
        return {storable(name): storable_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [storable_json(item) for item in value]
    return storable(value) if isinstance(value, str) else value


def _newest_user_text(request: Request) -> str:
    added = ""
    for message in reversed(request.messages):
        if message.role != "user":
            continue
        texts = [part.text for part in message.parts if part.kind == "text" and part.text]
        if typed := [text for text in texts if not text.lstrip().startswith(_ADDED_BY_TOOLS)]:
            return "\n".join(typed)
        added = added or "\n".join(texts)
    return added


def _scrub(text: str, removed: Sequence[Finder]) -> str:
    text = redact_text(text)
    for find in removed:
        text = replace(text, find(text))
    return text


def _short(text: str, length: int) -> str:
    return storable(text[:length])
