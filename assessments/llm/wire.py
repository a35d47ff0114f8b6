"""One request to a model, before a dialect puts it in a provider's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

Json = dict[str, Any]


@dataclass(frozen=True)
class Said:
    role: Literal["user", "assistant"]
    text: str


@dataclass(frozen=True)
class ToolOffer:
    name: str
    description: str
    schema: Json


@dataclass(frozen=True)
class ToolUse:
    id: str
    name: str
    arguments: Any
    # Gemini refuses a history whose calls have lost the signatures it gave them.
    signature: str = ""


@dataclass(frozen=True)
class ToolRound:
    """What the model asked for in one reply, and the result of each request."""

    text: str
    uses: Sequence[ToolUse]
    results: Sequence[str]


@dataclass(frozen=True)
class Outgoing:
    model: str
    system: str
    history: Sequence[Said | ToolRound]
    max_output_tokens: int
    tools: Sequence[ToolOffer] = ()
    # False in the last round. The tools stay declared, since the history mentions them.
    may_use_tools: bool = True
    schema: Json | None = None
    streamed: bool = False
    # For servers that refuse newer options: ask for nothing but text.
    plain: bool = False


@dataclass(frozen=True)
class Post:
    path: str
    body: Json


@dataclass
class Incoming:
    text: str = ""
    uses: list[ToolUse] = field(default_factory=list)


class Dialect(Protocol):
    PROTOCOL: str

    def headers(self, api_key: str) -> dict[str, str]: ...

    def post(self, outgoing: Outgoing) -> Post: ...

    def streamed_text(self, event: Json) -> str: ...

    def adjust(self, incoming: Incoming, events: Sequence[Json]) -> None:
        """Complete the reply with what only this provider's raw events say."""
