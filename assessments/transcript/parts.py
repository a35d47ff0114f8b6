"""The parts of a request or reply, once a tool's parser has said who wrote each."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from hashlib import blake2b
from typing import Any, Literal

from assessments.transcript.drafts import OUTSIDE_CHANGE
from proxy.protocols.messages import Request

_ASCII_SPACES = bytes(code for code in range(128) if chr(code).isspace())
# Every request repeats the history. Only hashes are kept, so no text outlives its erasure here.
_TEXT_KEYS_KEPT = 50_000
_text_keys: dict[int, str] = {}

PieceKind = Literal[
    "prompt",
    "local_command",
    "context",
    "summary",  # Stands in for the history before a compaction.
    "interruption",
    "answer",
    "reasoning",
    "call",
    "result",
]


@dataclass(frozen=True)
class RecordedRequest:
    """A request, and what is known of its sender. Header names are in lower case."""

    request: Request
    headers: Mapping[str, str] = field(default_factory=dict)
    tool: str = ""
    path: str = ""

    @property
    def user_agent(self) -> str:
        return self.headers.get("user-agent", "")

    @property
    def is_first(self) -> bool:
        """Whether the model has yet to speak in this conversation."""
        return all(message.role != "assistant" for message in self.request.messages)

    @cached_property
    def system_texts(self) -> list[str]:
        return self._texts("system")

    @cached_property
    def user_texts(self) -> list[str]:
        return self._texts("user")

    @property
    def last_user_text(self) -> str:
        return next(reversed(self.user_texts), "")

    def system_opens_with(self, *openings: str) -> bool:
        """Allows for a few words in front, which some models need to switch a mode."""
        return any(
            opening in text[: len(opening) + 30]
            for text in self.system_texts
            for opening in openings
        )

    def _texts(self, role: str) -> list[str]:
        return [
            part.text.strip()
            for message in self.request.messages
            if message.role == role
            for part in message.parts
            if part.kind == "text"
        ]


@dataclass(eq=False)
class MessagePart:
    kind: PieceKind
    text: str = ""
    label: str = ""
    call_id: str = ""
    name: str = ""
    arguments: Any = None
    is_error: bool = False
    # A prompt typed while the model worked, or on refusing its proposal.
    correction: bool = False
    # A local command that sets the model to work, as a prompt does; and one that approves a plan.
    starts_work: bool = False
    approval: bool = False
    # The tag in which the tool wrapped a prompt.
    tag: str = ""
    # The file that a notice says has changed, or whose edit a result without an id answers.
    path: str = ""
    # For a notice that a command in the background has ended, its handle and exit status.
    ended: tuple[str, int] | None = None
    # For a summary, the slash command that must have been typed to cause it.
    typed: str = ""
    # What a local command printed.
    output: str | None = None
    # For a result, the `call_key` of the call that it answers, and that call.
    answers: str = ""
    call: "MessagePart | None" = None
    # Where the piece stands in its exchange; turn ids are made from it.
    position: str = ""

    @cached_property
    def content_key(self) -> str:
        """Equal for the same piece however a tool respaces it when sending it again."""
        if self.kind == "call":
            return digest("call", self.name, json.dumps(self.arguments, sort_keys=True))
        return _text_key(self.kind, self.text)

    @property
    def call_key(self) -> str:
        """Tools add default arguments to a call in history, so its id is the better guide."""
        return digest("id", self.call_id) if self.call_id else self.content_key


@dataclass(frozen=True, slots=True)
class SideCall:
    """A model call that the tool made for itself, outside the person's conversation."""

    label: str
    # The slash command that must have been typed to cause it.
    typed: str = ""
    # Files that the call shows to have been changed.
    changed_paths: tuple[str, ...] = ()
    # Words that the tool may go on to send as if they were typed.
    nudge: str = ""


SUB_AGENT = "Sub-agent"
COMPACTION = "Compaction"
TITLE = "Title"
PROBE = "Probe"
HOUSEKEEPING = "Housekeeping"
ADDED = "Added by the tool"


def context(text: str, label: str = ADDED) -> MessagePart:
    return MessagePart("context", text, label=label)


def plan_approval(plan: str = "") -> list[MessagePart]:
    """The person pressed a button, and the tool wrote the message that goes with it."""
    pressed = MessagePart("local_command", "Approved the plan", starts_work=True, approval=True)
    return [pressed, context(plan, "Approved plan")]


def outside_change(text: str, path: str) -> MessagePart:
    return MessagePart("context", text, label=OUTSIDE_CHANGE, path=path)


def prompt_key(text: str) -> str:
    return MessagePart("prompt", text).content_key


def _text_key(kind: str, text: str) -> str:
    if (key := _text_keys.get(known_by := hash((kind, text)))) is None:
        if len(_text_keys) >= _TEXT_KEYS_KEPT:
            _text_keys.clear()
        key = _text_keys[known_by] = digest(kind, _unspaced(text))
    return key


def _unspaced(text: str) -> str:
    # Bytes lose their spaces several times faster.
    if text.isascii():
        return text.encode().translate(None, _ASCII_SPACES).decode()
    return "".join(text.split())


def digest(*texts: str) -> str:
    joined = "\x1f".join(texts).encode("utf-8", "surrogatepass")
    return blake2b(joined, digest_size=7).hexdigest()
