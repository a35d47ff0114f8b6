"""Gives rebuilt turns the ids that they had, since comments and citations hold those.

An id is made from the exchange and the place in it, so it rarely differs. It does when a late
exchange turns out to be a message's true source, or when new rules cut a message otherwise.
"""

from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from uuid import UUID, uuid5

from assessments.models.turn import Turn

# From the surest sign that two rows are the same turn to the weakest.
LIKENESSES: tuple[Callable[[Turn], Hashable], ...] = (
    lambda turn: (turn.id, turn.kind, turn.text),
    lambda turn: (turn.exchange_id, turn.kind, turn.text),
    lambda turn: (turn.kind, turn.text),
    lambda turn: (turn.exchange_id, turn.text),
    lambda turn: (turn.id, turn.kind),
    lambda turn: (turn.exchange_id, turn.kind),
    lambda turn: turn.id,
)


def keep_ids(old: Iterable[Turn], new: list[Turn]) -> dict[UUID, UUID]:
    """Change the ids in `new` where needed, and return each that changed with its replacement."""
    unclaimed = {turn.id: turn for turn in old}
    taken = set(unclaimed)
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
