"""Follows a reply as it passes through, decoding only what the meter and the ending need."""

import re
from collections.abc import Callable

from proxy.protocols.bridge import ChatChunks, chat_completion
from proxy.protocols.errors import Rejected, error_event
from proxy.protocols.events import EventBuffer, is_event_stream, split_events
from proxy.protocols.faults import Fault, classify_embedded
from proxy.protocols.inspection import Inspection
from proxy.protocols.messages import Usage
from proxy.protocols.reading import REPLY_READERS, holds_events
from proxy.protocols.values import Json, dicts, load, storable

# An event that matches none of these is only passed on. Quotes inside text are escaped, so
# what a model writes cannot match a key.
WORTH_DECODING = {
    "chat": re.compile(rb'"(?:usage" *: *\{|finish_reason" *: *"|error" *:)'),
    "responses": re.compile(rb'"(?:response|item|error)"'),
    "messages": re.compile(rb'"(?:message_(?:start|delta|stop)|error)"'),
    "gemini": re.compile(rb"\{"),
}


class Watcher:
    """A reply that is one JSON value, which says nothing until it is whole."""

    # Whether the client gets the reply as it arrives.
    streams = False
    # Gives what the client is told in place of an error in the stream, if anything.
    reword: Callable[[Fault], Rejected | None] | None = None

    def __init__(self, inspection: Inspection, content_type: str) -> None:
        self.protocol = inspection.route.protocol
        self.content_type = content_type
        self._inspection = inspection
        self._reader = REPLY_READERS[self.protocol]()
        self._reply = self._reader.reply
        self._chunks: list[bytes] = []
        self._taken: set[str] = set()
        self._finished = False
        # The body began as JSON, or was empty, and ended before the value did.
        self.is_cut_short = False

    @property
    def ended(self) -> bool:
        """The terminal event has arrived: the client would take the reply as whole."""
        return self._reader.ended

    @property
    def finished(self) -> bool:
        """The reply reached its end, without an error."""
        return (self._finished or self._reply.finished) and not self._reply.error

    @property
    def error(self) -> str:
        """An error that the provider sent within a successful status."""
        return storable(self._reply.error) if self._reply.error else ""

    @property
    def fault(self) -> Fault | None:
        error = self._reply.error
        return classify_embedded(self._reader.raw_error or error) if error else None

    @property
    def model(self) -> str:
        return storable(self._reply.model[:200])

    @property
    def usage(self) -> Usage | None:
        return self._reply.usage

    @property
    def is_coasting(self) -> bool:
        """Whole events may now go round `feed`, unless they are worth decoding or say `DONE`."""
        return False

    def take_ids(self) -> list[str]:
        """Ids issued since the last call, which later requests by this holder may refer to."""
        issued = self._reader.issued
        if not issued:
            return []
        fresh = [one for one in dict.fromkeys(issued) if one not in self._taken]
        self._taken.update(fresh)
        issued.clear()
        return [one for one in fresh if one.isprintable()]

    def feed(self, chunk: bytes) -> bytes:
        """What to send to the client now."""
        if not self._chunks and chunk.isspace():
            return chunk  # Some providers keep a slow call alive with blank lines.
        self._chunks.append(chunk)
        return b""

    def close(self) -> bytes:
        """What is left to send, once the provider has ended its body."""
        body, self._chunks = b"".join(self._chunks), []
        if holds_events(body, ""):  # A stream under the wrong content type.
            self._reader.take_stream(body)
        elif isinstance(document := load(body), dict):
            self._reader.take_whole(document)
            self._finished = True
            if self._inspection.bridged and not self.error:
                return chat_completion(document, self._reader.result())
        else:
            self.is_cut_short = document is None and body.lstrip()[:1] in (b"", b"{", b"[")
            for element in dicts(document):
                self._reader.take_event(element)
        return body

    def fail(self, message: str, status: int = 502) -> bytes:
        """What tells the client that the reply broke off. If empty, abort the connection."""
        return b""


class ArrayWatcher(Watcher):
    """Gemini's stream without `alt=sse`: one JSON array, which is whole at its last bracket."""

    streams = True
    _bracket = b""

    def feed(self, chunk: bytes) -> bytes:
        self._chunks.append(chunk)
        pending = self._bracket + chunk
        cut = len(pending.rstrip().removesuffix(b"]")) if b"]" in pending else len(pending)
        self._bracket = pending[cut:]
        return pending[:cut]

    def close(self) -> bytes:
        super().close()
        return self._bracket


class StreamWatcher(Watcher):
    """Passes on whole events only, so that an error can follow whatever was sent."""

    streams = True

    def __init__(self, inspection: Inspection, content_type: str) -> None:
        super().__init__(inspection, content_type)
        self._buffer = EventBuffer()
        self._worth_decoding = WORTH_DECODING[self.protocol].search
        self._reworded = False

    @property
    def is_coasting(self) -> bool:
        has_news = self._reply.error or self._reader.ended or self._reader.issued
        return bool(self._reply.model) and self._buffer.is_empty and not has_news

    def feed(self, chunk: bytes) -> bytes:
        events = self._buffer.feed(chunk)
        if self._reply.model and not self._worth_decoding(events) and b"[DONE]" not in events:
            return events
        return b"".join([self._pass(event) for event in split_events(events)])

    def _pass(self, event: bytes) -> bytes:
        if not self._reply.model or self._worth_decoding(event) or b"[DONE]" in event:
            data = self._reader.take_raw_event(event)
            if self._inspection.needs_usage and _is_usage_alone(data):
                return b""
            if self._reply.error:
                return self._error_for_client(event)
        return event

    def _error_for_client(self, event: bytes) -> bytes:
        if self._reworded:
            return b""  # Responses reports one failure in two events.
        if self.reword and (fault := self.fault) and (refusal := self.reword(fault)):
            self._reworded = True
            return self.fail(refusal.message, refusal.status)
        return event

    def close(self) -> bytes:
        rest = self._buffer.rest()
        last = self._pass(rest) if rest else b""
        # Half an event would spoil the error that follows it.
        return last if self.finished or self.error else b""

    def fail(self, message: str, status: int = 502) -> bytes:
        return error_event("chat" if self._inspection.bridged else self.protocol, message, status)


class BridgeWatcher(StreamWatcher):
    def __init__(self, inspection: Inspection, content_type: str) -> None:
        super().__init__(inspection, content_type)
        self._translator = ChatChunks(self._reply)

    @property
    def is_coasting(self) -> bool:
        return False

    def feed(self, chunk: bytes) -> bytes:
        return b"".join([self._pass(event) for event in split_events(self._buffer.feed(chunk))])

    def _pass(self, event: bytes) -> bytes:
        if event.startswith(b":") and b"data:" not in event:
            return event  # The provider's keep-alive.
        chunks = self._translator.translate(self._reader.take_raw_event(event))
        return self._error_for_client(chunks) if self._reply.error else chunks


def _is_usage_alone(chunk: Json) -> bool:
    """The chunk that `include_usage` adds. One that has a choice is the client's own."""
    return bool(chunk.get("usage")) and not chunk.get("choices") and not chunk.get("error")


def watch(inspection: Inspection, content_type: str) -> Watcher:
    """A watcher for a reply with a successful status."""
    # Some servers send their events under a type such as text/plain.
    if is_event_stream(content_type) or (inspection.streamed and "json" not in content_type):
        return (BridgeWatcher if inspection.bridged else StreamWatcher)(inspection, content_type)
    if inspection.streamed and inspection.route.protocol == "gemini":
        return ArrayWatcher(inspection, content_type)
    return Watcher(inspection, content_type)
