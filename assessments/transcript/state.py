"""What folding remembers between exchanges: short hashes and open questions, not the text."""

from array import array
from bisect import bisect_left
from collections.abc import Iterator, MutableMapping
from datetime import datetime
from uuid import UUID

import msgspec

MAX_WAITING_CALLS = 200


class Marks(MutableMapping[str, int]):
    """Numbers by digest, in sorted arrays: loading a long session's is a copy, not a parse."""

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


class State(msgspec.Struct):
    # Hashes of what was seen, each with the number of its conversation.
    marks: Marks = msgspec.field(default_factory=Marks)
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
    project_roots: dict[int, str] = {}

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
            self, enc_hook=lambda marks: (marks.digests.tobytes(), marks.numbers.tobytes())
        )

    @classmethod
    def from_bytes(cls, stored: bytes) -> "State":
        return msgspec.msgpack.decode(stored, type=cls, dec_hook=lambda _, arrays: Marks(*arrays))
