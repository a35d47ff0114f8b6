"""Server-sent events, cut out of a byte stream wherever the network happened to split it."""

import re

from proxy.protocols.values import Json, dump

DONE = b"[DONE]"

_BLANK_LINES = (b"\n\n", b"\n\r\n", b"\r\r")
_EVENT_END = re.compile(rb"\n\n|\n\r\n|\r\r")


class EventBuffer:
    """Holds back an unfinished event. Work stays linear however long one event grows."""

    __slots__ = ("_held",)

    def __init__(self) -> None:
        self._held = bytearray()

    @property
    def is_empty(self) -> bool:
        return not self._held

    def feed(self, chunk: bytes) -> bytes:
        """Every event that is now whole, byte for byte."""
        held = self._held
        if not held and chunk.endswith(_BLANK_LINES):
            return chunk
        start = max(0, len(held) - 2)
        held += chunk
        end = 0
        for blank in _BLANK_LINES:
            if (found := held.rfind(blank, start)) >= 0:
                end = max(end, found + len(blank))
        whole = bytes(held[:end])
        del held[:end]
        return whole

    def rest(self) -> bytes:
        rest = bytes(self._held)
        self._held.clear()
        return rest


def split_events(stream: bytes) -> list[bytes]:
    """The events with their line ends, so that joining them gives the stream back."""
    events, start = [], 0
    for blank in _EVENT_END.finditer(stream):
        events.append(stream[start : blank.end()])
        start = blank.end()
    if start < len(stream):
        events.append(stream[start:])
    return events


def event_data(event: bytes) -> bytes:
    """The event's data; empty for a comment."""
    event = event.removeprefix(b"\xef\xbb\xbf").strip()
    if event.startswith(b"{"):
        return event  # Gemini reports a failure mid-stream as a bare object.
    return b"\n".join([line[5:].strip() for line in event.splitlines() if line[:5] == b"data:"])


def stream_data(stream: bytes) -> list[bytes]:
    """The data of each event in a whole stream."""
    if b"\r" in stream:
        return [event_data(event) for event in split_events(stream)]
    return [
        event[6:].strip() if event[:6] == b"data: " and b"\n" not in event else event_data(event)
        for event in stream.split(b"\n\n")
    ]


def encode_event(data: Json, name: str = "") -> bytes:
    head = f"event: {name}\n".encode() if name else b""
    return b"%sdata: %s\n\n" % (head, dump(data))


def is_event_stream(content_type: str) -> bool:
    return "text/event-stream" in content_type.lower()
