"""What a request or reply says, in terms common to every wire protocol."""

from dataclasses import dataclass, field
from typing import Any, Literal

Role = Literal["system", "user", "assistant", "tool"]
PartKind = Literal["text", "reasoning", "tool_call", "tool_result", "media", "other"]


@dataclass(frozen=True, slots=True)
class Part:
    """One block of a message, without cache markers and signatures, which move between calls."""

    kind: PartKind
    text: str = ""
    call_id: str = ""
    name: str = ""
    # Parsed JSON, or the raw string for a free-form tool or for JSON that does not parse.
    arguments: Any = None
    is_error: bool = False


@dataclass(frozen=True, slots=True)
class Message:
    role: Role
    parts: tuple[Part, ...]


@dataclass(frozen=True, slots=True)
class Request:
    """System prompts and developer instructions are `system` messages, in their place."""

    model: str
    messages: tuple[Message, ...]
    tool_names: tuple[str, ...] = ()
    streamed: bool = False
    previous_response_id: str = ""
    # The conversation id that the body itself carries, if any.
    session_id: str = ""


@dataclass(slots=True)
class Usage:
    """Input includes cache reads and writes; output includes reasoning."""

    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_tokens: int = 0
    # The share of `cache_write_tokens` that is kept for an hour or more, at a higher rate.
    cache_write_1h_tokens: int = 0
    output_tokens: int = 0
    web_searches: int = 0
    service_tier: str = ""
    inference_geo: str = ""
    # The shares of the counts above that ran on a named model, such as an advisor or a fallback.
    by_model: dict[str, "Usage"] = field(default_factory=dict)
    # What the reply says that it cost. Only some providers are believed.
    reported_micros: int | None = field(default=None, compare=False)


@dataclass(slots=True)
class Reply:
    id: str = ""
    model: str = ""
    parts: list[Part] = field(default_factory=list)
    # None when the provider reported nothing, which is not the same as zero.
    usage: Usage | None = None
    error: str = ""
    finished: bool = False

    @property
    def text(self) -> str:
        return "".join(part.text for part in self.parts if part.kind == "text")

    @property
    def tool_calls(self) -> list[Part]:
        return [part for part in self.parts if part.kind == "tool_call"]
