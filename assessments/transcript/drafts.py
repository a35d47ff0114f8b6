"""What folding an exchange gives: new turns, and later news of earlier ones."""

from dataclasses import dataclass, field
from uuid import UUID, uuid5

CORRECTION = "correction"
REFUSAL = "refusal"
INTERRUPTION = "interruption"
EDITED = "edited"
REGENERATED = "regenerated"
APPROVAL = "approval"

# Labels that other modules look for.
AFTER_ERROR = "After a failed call"
TAB_COMPLETION = "Tab completion"
OUTSIDE_CHANGE = "Changed outside the agent"


@dataclass(slots=True)
class Draft:
    """A turn before it is a row. `models.Turn` explains the fields."""

    id: UUID
    kind: str
    text: str
    conversation: int
    label: str = ""
    signal: str = ""
    unseen: bool = False
    interim: bool = False
    by_subagent: bool = False
    reported: bool = False
    prompt_id: UUID | None = None
    call_turn_id: UUID | None = None
    path: str = ""
    applied: bool | None = None
    is_test: bool = False
    passed: bool | None = None
    outcome: str = ""


@dataclass(slots=True)
class DerivedTurns:
    """The turns of one half of an exchange, request or reply."""

    exchange_id: UUID
    conversation: int = 1
    prompt_id: UUID | None = None
    # The newest words of the person's in a request, for lists of exchanges.
    typed: str = ""
    drafts: list[Draft] = field(default_factory=list)
    # New field values by turn id. A call's result arrives one exchange after the call.
    amendments: dict[UUID, dict[str, object]] = field(default_factory=dict)

    def add(self, position: str, kind: str, text: str, label: str = "") -> Draft:
        draft = Draft(uuid5(self.exchange_id, position), kind, text, self.conversation, label)
        if kind == "prompt":
            self.prompt_id = draft.id
        else:
            draft.prompt_id = self.prompt_id
        self.drafts.append(draft)
        return draft

    def amend(self, turn_id: UUID, **values: object) -> None:
        self.amendments.setdefault(turn_id, {}).update(values)
