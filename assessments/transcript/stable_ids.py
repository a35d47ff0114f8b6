"""Gives rebuilt turns the ids that they had, since comments and citations hold those.

An id is made from the exchange and the place in it, so it rarely differs. It does when a late
exchange turns out to be a message's true source, or when new rules cut a message otherwise.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable
from uuid import UUID, uuid5

from assessments.models.turn import Turn

COMPARED_FIELDS = ("enrollment_id", "exchange_id", "at", "kind", "text", "label", "parser_version")
MERGED = "Merged turn"
END_CHARS = 40
# From the surest sign that two rows are the same turn to the weakest.
LIKENESSES: tuple[Callable[[Turn], Hashable], ...] = (
    lambda turn: (turn.id, turn.kind, turn.text),
    lambda turn: (turn.exchange_id, turn.kind, turn.text),
    lambda turn: (turn.kind, turn.text),
    lambda turn: (turn.exchange_id, turn.text),
    # New rules may cut something off either end of a text, or read a call as an edit.
    lambda turn: (turn.exchange_id, turn.kind, turn.text[-END_CHARS:]),
    lambda turn: (turn.exchange_id, turn.text[:END_CHARS]),
    lambda turn: (turn.id, turn.kind),
    lambda turn: (turn.exchange_id, turn.label or turn.kind, turn.kind == Turn.Kind.TOOL_RESULT),
    lambda turn: (turn.exchange_id, turn.kind),
    lambda turn: turn.id,
)


def keep_ids(old: list[Turn], new: list[Turn]) -> dict[UUID, UUID]:
    """Change the ids in `new` where needed, and return each that changed with its replacement."""
    unclaimed = {turn.id: turn for turn in old if turn.label != MERGED}
    taken = {turn.id for turn in old}
    kept: dict[UUID, UUID] = {}
    for likeness in LIKENESSES:
        alike: dict[Hashable, deque[UUID]] = defaultdict(deque)
        for turn in unclaimed.values():
            alike[likeness(turn)].append(turn.id)
        for turn in new:
            if turn.id not in kept and (candidates := alike.get(likeness(turn))):
                kept[turn.id] = unclaimed.pop(candidates.popleft()).id
    for turn in new:
        if turn.id not in kept:
            # A turn that is new must not inherit another's comments.
            unused = turn.id
            while unused in taken:
                unused = uuid5(unused, "again")
            kept[turn.id] = unused
    for turn in new:
        turn.id = kept[turn.id]
        turn.prompt_id = turn.prompt_id and kept.get(turn.prompt_id)
        turn.call_turn_id = turn.call_turn_id and kept.get(turn.call_turn_id)
    return {made: stored for made, stored in kept.items() if made != stored}


def with_placeholders(old: list[Turn], new: list[Turn], version: int) -> list[Turn]:
    """Add an empty turn for each that new rules no longer make, so that links to it still open."""
    ids = {turn.id for turn in new}
    following: dict[UUID | None, list[Turn]] = defaultdict(list)
    before = None
    for turn in old:
        if turn.id in ids:
            before = turn.id
        elif turn.parser_version < version or turn.label == MERGED:
            following[before].append(turn)
    turns = [_placeholder(gone, 1, version) for gone in following[None]]
    for turn in new:
        turns += [turn, *(_placeholder(g, turn.conversation, version) for g in following[turn.id])]
    return turns


def _placeholder(gone: Turn, conversation: int, version: int) -> Turn:
    return Turn(
        id=gone.id,
        enrollment_id=gone.enrollment_id,
        exchange_id=gone.exchange_id,
        conversation=conversation,
        at=gone.at,
        kind=Turn.Kind.CONTEXT,
        label=MERGED,
        text="An earlier version of Hermes showed a turn here. See the turns beside it.",
        parser_version=version,
    )
