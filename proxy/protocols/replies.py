"""What the four reply readers share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from proxy.protocols.events import DONE, event_data, stream_data
from proxy.protocols.messages import Part, PartKind, Reply
from proxy.protocols.values import (
    MAX_COUNT,
    Json,
    as_dict,
    as_text,
    dicts,
    dump,
    join_pieces,
    load,
    tool_arguments,
)

MAX_ERROR_LENGTH = 2000


@dataclass(slots=True)
class GrowingPart:
    """A part whose text, or whose arguments if it is a call, arrives in pieces."""

    kind: PartKind
    pieces: list[str] = field(default_factory=list)
    call_id: str = ""
    name: str = ""
    # What a call's arguments are if no piece follows.
    arguments: Any = None

    def part(self) -> Part:
        text = join_pieces(self.pieces)
        if self.kind != "tool_call":
            return Part(self.kind, text, call_id=self.call_id, name=self.name)
        arguments = tool_arguments(text or self.arguments)
        return Part("tool_call", call_id=self.call_id, name=self.name, arguments=arguments)


class ReplyReader(ABC):
    """Builds a reply from a whole body or from events. Any event may be left out."""

    def __init__(self) -> None:
        self.reply = Reply()
        # The stream's terminal event has arrived.
        self.ended = False
        # Handles on state that the provider keeps, which later requests may refer to.
        self.issued: list[str] = []
        # The first error as the provider sent it, with its codes.
        self.raw_error: Any = None

    @abstractmethod
    def take_event(self, event: Json) -> None: ...

    @abstractmethod
    def take_whole(self, document: Json) -> None: ...

    @abstractmethod
    def parts(self) -> list[Part]: ...

    def take_done(self) -> None:
        self.ended = True

    def take_raw_event(self, raw: bytes) -> Json:
        """Reads one server-sent event, and returns its data."""
        return self._take_data(event_data(raw))

    def take_stream(self, body: bytes) -> None:
        for data in stream_data(body):
            self._take_data(data)

    def _take_data(self, data: bytes) -> Json:
        if data == DONE:
            self.take_done()
        elif data and type(event := load(data)) is dict and event:
            self.take_event(event)
            return event
        return {}

    def take_body(self, body: bytes) -> None:
        """Reads a reply that is one JSON value."""
        document = load(body)
        if isinstance(document, dict):
            self.take_whole(document)
        else:
            # Without `alt=sse`, Gemini streams its events as one array.
            for event in dicts(document):
                self.take_event(event)

    def note_identity(self, reply_id: Any, model: Any) -> None:
        self.reply.id = as_text(reply_id) or self.reply.id
        self.reply.model = as_text(model) or self.reply.model

    def note_error(self, error: Any) -> None:
        if error:
            self.raw_error = self.raw_error or error
            self.reply.error = describe_error(error)

    def result(self) -> Reply:
        self.reply.parts = self.parts()
        self.reply.finished = self.reply.finished and not self.reply.error
        return self.reply


def describe_error(error: Any) -> str:
    """The message in a provider's `error` value, whatever its shape."""
    message = as_text(error) or as_text(as_dict(error).get("message"))
    try:
        return (message or dump(error).decode())[:MAX_ERROR_LENGTH]
    except RecursionError:
        return "The provider reported an error that cannot be read."


def reported_micros(usage: Json) -> int | None:
    """OpenRouter's `cost`. With the organisation's own key behind it, that is only its fee."""
    if "cost" not in usage:
        return None
    costs = [usage["cost"]]
    if usage.get("is_byok") is True:
        costs.append(as_dict(usage.get("cost_details")).get("upstream_inference_cost"))
    dollars = [cost for cost in costs if isinstance(cost, int | float) and 0 <= cost < MAX_COUNT]
    return round(sum(dollars) * 1_000_000) if len(dollars) == len(costs) else None


def grow(parts: list[GrowingPart], kind: PartKind, piece: str) -> None:
    """Adds to the last part if it is of this kind, and starts a new one otherwise."""
    if not piece:
        return
    if not parts or parts[-1].kind != kind:
        parts.append(GrowingPart(kind))
    parts[-1].pieces.append(piece)


def content_parts(content: Any, read_block: Callable[[Json], Part]) -> tuple[Part, ...]:
    """A message's content is one string, or a list of blocks."""
    if isinstance(content, str):
        return (Part("text", content),) if content else ()
    return tuple(map(read_block, dicts(content)))


def result_text(parts: tuple[Part, ...]) -> str:
    """A tool's output as one text, with a note where it held an image or a file."""
    lines = (part.text or (f"[{part.name}]" if part.name else "") for part in parts)
    return "\n".join(line for line in lines if line)
