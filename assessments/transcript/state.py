"""What folding remembers between exchanges: short hashes and open questions, not the text."""

from datetime import datetime
from uuid import UUID

import msgspec

MAX_WAITING_CALLS = 200


class Proposal(msgspec.Struct, array_like=True):
    """An edit, command or other call whose result has not been seen."""

    turn_id: UUID
    kind: str
    path: str = ""
    is_test: bool = False


class Asked(msgspec.Struct, array_like=True):
    """A request that has been folded and awaits its reply."""

    habits: str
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
    marks: dict[str, int] = {}
    conversations: int = 0
    latest_conversation: dict[str, int] = {}
    latest_prompt: dict[int, UUID] = {}
    latest_request: dict[int, UUID] = {}
    # The start time and id of the last exchange that was folded.
    cursor: tuple[datetime, UUID] | None = None
    # Turns that a rebuild would have named otherwise, and the ids that they kept.
    kept_ids: dict[UUID, UUID] = {}
    asked: dict[UUID, Asked] = {}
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
        return msgspec.msgpack.encode(self)

    @classmethod
    def from_bytes(cls, stored: bytes) -> "State":
        return msgspec.msgpack.decode(stored, type=cls)
