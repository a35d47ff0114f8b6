"""The only changes made to a request. Every byte outside the changed field stays as sent."""

import json
import re
from typing import Any

from proxy.protocols.bridge import responses_request
from proxy.protocols.inspection import Inspection
from proxy.protocols.values import as_dict, dump, load

_DECODER = json.JSONDecoder()
_PUNCTUATION = re.compile(r"[ \t\r\n]*[{,:]?[ \t\r\n]*")


def upstream_body(inspection: Inspection, body: bytes, model: str) -> bytes:
    """The inspected body as the provider gets it, where `model` is the provider's id for it."""
    if inspection.bridged:
        return responses_request(body, model)
    if inspection.route.protocol != "gemini" and model != inspection.body_model:
        body = _set_member(body, "model", model, _find_member(body, "model"))
    if inspection.needs_usage:
        span = _find_member(body, "stream_options") if inspection.has_stream_options else None
        options = as_dict(load(body[span])) if span else {}
        body = _set_member(body, "stream_options", options | {"include_usage": True}, span)
    return body


def with_member(body: bytes, name: str, value: Any) -> bytes:
    return _set_member(body, name, value, _find_member(body, name) if dump(name) in body else None)


def without_member(body: bytes, name: str) -> bytes:
    if (found := _locate(body, name)) is None:
        return body
    key, value = found
    before, after = body[:key].rstrip(), body[value.stop :].lstrip()
    return before + after[1:] if after.startswith(b",") else before.removesuffix(b",") + after


def _find_member(body: bytes, name: str) -> slice | None:
    found = _locate(body, name)
    return found[1] if found else None


def _locate(body: bytes, name: str) -> tuple[int, slice] | None:
    """Where a top-level member's key starts, and where its value lies."""
    text = body.decode("latin-1")  # One character a byte, so that positions carry over.
    position = _skip(text, 0)
    while text[position] != "}":
        key, after_key = _DECODER.raw_decode(text, position)
        start = _skip(text, after_key)
        _, end = _DECODER.raw_decode(text, start)
        if key == name:
            return position, slice(start, end)
        position = _skip(text, end)
    return None


def _skip(text: str, position: int) -> int:
    found = _PUNCTUATION.match(text, position)
    return found.end() if found else position


def _set_member(body: bytes, name: str, value: Any, span: slice | None) -> bytes:
    if span:
        return body[: span.start] + dump(value) + body[span.stop :]
    end = body.rindex(b"}")
    comma = b"," if body.find(b'"') >= 0 else b""
    return b"".join((memoryview(body)[:end], comma, dump(name), b":", dump(value), body[end:]))
