"""What folding remembers between exchanges: short hashes, and calls that await a result."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, MutableMapping
from datetime import datetime
from typing import Any
from uuid import UUID

import msgspec

MAX_WAITING_CALLS = 200


class Index(MutableMapping[str, int]):
    """Conversation numbers by digest, in sorted arrays, so that loading is a copy, not a parse."""

    def __init__(self, digests: bytes = b"", numbers: bytes = b"") -> None:
        self.digests, self.numbers = array("Q", digests), array("I", numbers)

    def __contains__(self, key: object) -> bool:
        return self._find(str(key))[1]

    def __getitem__(self, key: str) -> int:
        index, found = self._find(key)
        if not found:
            raise KeyError(key)
        return self.numbers[index]

    def __setitem__(self, key: str, number: int) -> None:
        index, found = self._find(key)
        if found:
            self.numbers[index] = number
        else:
            self.digests.insert(index, int(key, 16))
            self.numbers.insert(index, number)

    def __delitem__(self, key: str) -> None:
        index, found = self._find(key)
        if not found:
            raise KeyError(key)
        del self.digests[index], self.numbers[index]

    def __iter__(self) -> Iterator[str]:
        return (f"{digest:x}" for digest in self.digests)

    def __len__(self) -> int:
        return len(self.digests)

    def get(self, key: str, default: Any = None) -> Any:
        # The inherited one raises and catches an error for each miss, and most are misses.
        index, found = self._find(key)
        return self.numbers[index] if found else default

    def add(self, key: str, number: int) -> bool:
        """True if the key is new. An old one keeps its number."""
        is_new = key not in self
        if is_new:
            self[key] = number
        return is_new

    def _find(self, key: str) -> tuple[int, bool]:
        digest = int(key, 16)
        index = bisect_left(self.digests, digest)
        return index, index < len(self.digests) and self.digests[index] == digest


class Proposal(msgspec.Struct, array_like=True):
    """An edit, command or other call whose result has not been seen."""

    turn_id: UUID
    kind: str
    path: str = ""
    is_test: bool = False
    # A command's line, and how it ended if that was told apart from its output.
    line: str = ""
    exit_status: int | None = None
    # An edit in the same patch as the one before it.
    joins_patch: bool = False


class PendingRequest(msgspec.Struct, array_like=True):
    """A request that has been folded and awaits its reply."""

    parser: str
    conversation: int
    chain: str = ""
    # The same for a request and its retry.
    key: str = ""
    prompt_id: UUID | None = None
    prompt_keys: list[str] = []
    text_notation: str = ""
    side_label: str = ""


class RecentPrompt(msgspec.Struct, array_like=True):
    """A prompt that only the gateway has seen so far, or only a hook has reported."""

    key: str
    turn_id: UUID
    conversation: int
    at: datetime
    reported: bool


class State(msgspec.Struct):
    # Each index gives the conversation in which its key was met.
    # Parts by their content, and calls by their id.
    seen: Index = msgspec.field(default_factory=Index)
    sessions: Index = msgspec.field(default_factory=Index)
    # The chain of hashes at the end of each request, and of those whose reply broke off.
    chains: Index = msgspec.field(default_factory=Index)
    cut_chains: Index = msgspec.field(default_factory=Index)
    # Replies that a request named before the gateway had seen them.
    continued: Index = msgspec.field(default_factory=Index)
    # Requests that got a whole reply, and that reply's parts.
    answered: Index = msgspec.field(default_factory=Index)
    replied: Index = msgspec.field(default_factory=Index)
    # Results by their call, and by their place in a chain.
    results: Index = msgspec.field(default_factory=Index)
    placed_results: Index = msgspec.field(default_factory=Index)
    # What was typed, by its place in a chain; and the places that a prompt has followed.
    typed: Index = msgspec.field(default_factory=Index)
    followed: Index = msgspec.field(default_factory=Index)
    # What a side call has shown, in case the conversation goes on to send it too.
    shown_early: Index = msgspec.field(default_factory=Index)
    # Prompts that the person did not write: a sub-agent's task, and any other.
    delegated: Index = msgspec.field(default_factory=Index)
    handed_over: Index = msgspec.field(default_factory=Index)
    summaries: Index = msgspec.field(default_factory=Index)
    repeated_summaries: dict[int, int] = {}
    conversations: int = 0
    latest_conversation: dict[str, int] = {}
    latest_prompt: dict[int, UUID] = {}
    latest_request: dict[int, UUID] = {}
    # The start time and id of the last exchange that was folded.
    cursor: tuple[datetime, UUID] | None = None
    # Turns that a rebuild would have named otherwise, and the ids that they kept.
    kept_ids: dict[UUID, UUID] = {}
    asked: dict[UUID, PendingRequest] = {}
    waiting: dict[str, list[Proposal]] = {}
    # The keys in `waiting` of each conversation's latest calls.
    latest_calls: dict[int, list[str]] = {}
    # Where the chain stood after each reply that a later request may name.
    responses: dict[str, tuple[str, int]] = {}
    # The turns of replies that broke off, by the key of their request.
    cut: dict[str, list[UUID]] = {}
    unanswered_prompts: dict[str, int] = {}
    # Conversations in which the person stopped the model and has not typed since.
    stopped: set[int] = set()
    # Conversations whose latest call failed.
    failed: set[int] = set()
    project_roots: dict[int, str] = {}
    # For pairing a hook's reports with the gateway's turns.
    recent_prompts: list[RecentPrompt] = []
    recent_actions: list[str] = []
    seen_both_ways: list[UUID] = []

    def new_conversation(self) -> int:
        self.conversations += 1
        return self.conversations

    def await_result(self, key: str, proposals: list[Proposal]) -> None:
        self.waiting.pop(key, None)
        self.waiting[key] = proposals
        if len(self.waiting) > MAX_WAITING_CALLS:
            del self.waiting[next(iter(self.waiting))]

    def to_bytes(self) -> bytes:
        return msgspec.msgpack.encode(
            self, enc_hook=lambda index: (index.digests.tobytes(), index.numbers.tobytes())
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> "State":
        return msgspec.msgpack.decode(stored, type=cls, dec_hook=lambda _, arrays: Index(*arrays))
