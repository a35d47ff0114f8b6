"""One request to a model, before a dialect puts it in a provider's terms."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from proxy.protocols.routes import Route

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
    echo: Sequence[Json] = ()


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
    # The options that this model has refused, as `options.OPTIONS` names them.
    without: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Post:
    route: Route
    model: str
    body: Json
    streamed: bool = False


@dataclass
class Incoming:
    text: str = ""
    uses: list[ToolUse] = field(default_factory=list)
    # What the provider wants back unchanged with the tools' results, such as sealed reasoning.
    echo: list[Json] = field(default_factory=list)
    # It stopped at the limit on output, which reasoning counts towards.
    cut: bool = False


class Dialect(Protocol):
    def post(self, outgoing: Outgoing) -> Post: ...

    def streamed_text(self, event: Json) -> str: ...

    def adjust(self, incoming: Incoming, events: Sequence[Json]) -> None:
        """Complete the reply with what only this provider's raw events say."""
