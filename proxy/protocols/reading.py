"""Recorded bodies as messages. Nothing here raises, whatever the bytes hold."""

from collections.abc import Callable
from typing import Any

from proxy.protocols import anthropic, chat, gemini, responses
from proxy.protocols.events import is_event_stream
from proxy.protocols.messages import Reply, Request
from proxy.protocols.replies import ReplyReader
from proxy.protocols.values import Json, as_dict, load

REQUEST_READERS: dict[str, Callable[[Json, str], Request]] = {
    "chat": chat.read_request,
    "responses": responses.read_request,
    "messages": anthropic.read_request,
    "gemini": gemini.read_request,
}
REPLY_READERS: dict[str, Callable[[], ReplyReader]] = {
    "chat": chat.Reader,
    "responses": responses.Reader,
    "messages": anthropic.Reader,
    "gemini": gemini.Reader,
}


def read_request(protocol: str, body: bytes, path: str = "") -> Request:
    if protocol not in REQUEST_READERS:
        return Request(model="", messages=())
    return REQUEST_READERS[protocol](as_dict(load(body)), path)


def read_reply(protocol: str, body: bytes, content_type: str = "") -> Reply:
    """A stream that was cut gives what had arrived, with `finished` false."""
    if protocol not in REPLY_READERS:
        return Reply()
    return _reader_of(protocol, body, content_type).result()


def read_error(protocol: str, body: bytes, content_type: str) -> Any:
    """The error within a reply as the provider sent it, for `faults.classify_embedded`."""
    reader = _reader_of(protocol, body, content_type)
    return reader.raw_error or reader.reply.error


def _reader_of(protocol: str, body: bytes, content_type: str) -> ReplyReader:
    reader = REPLY_READERS[protocol]()
    if holds_events(body, content_type):
        reader.take_stream(body)
    else:
        reader.take_body(body)
    return reader


def holds_events(body: bytes, content_type: str) -> bool:
    """The first bytes outrank the content type, which some servers get wrong."""
    start = body[:64].lstrip()
    if start.startswith((b"data:", b"event:")):
        return True
    return is_event_stream(content_type) and not start.startswith((b"{", b"["))
