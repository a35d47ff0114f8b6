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
    """The inspected body as the provider gets it, where `model` is any alias resolved."""
    if inspection.bridged:
        return responses_request(body, model)
    if inspection.route.protocol != "gemini" and model != inspection.body_model:
        body = _set_member(body, "model", model, _find_member(body, "model"))
    if inspection.needs_usage:
        span = _find_member(body, "stream_options") if inspection.has_stream_options else None
        options = as_dict(load(body[span])) if span else {}
        body = _set_member(body, "stream_options", options | {"include_usage": True}, span)
    return body


def _find_member(body: bytes, name: str) -> slice | None:
    """Where the value of a top-level member lies."""
    text = body.decode("latin-1")  # One character a byte, so that positions carry over.
    position = _skip(text, 0)
    while text[position] != "}":
        key, position = _DECODER.raw_decode(text, position)
        start = _skip(text, position)
        _, end = _DECODER.raw_decode(text, start)
        if key == name:
            return slice(start, end)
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
