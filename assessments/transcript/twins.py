"""Pairs what a hook reports with what the gateway saw of the same work. The gateway's is kept."""

from datetime import timedelta
from uuid import UUID

from assessments.transcript.drafts import DerivedTurns, Draft
from assessments.transcript.parts import MessagePart, digest
from assessments.transcript.state import RecentPrompt, State

MAX_RECENT = 200
# The same words further apart than this are another prompt.
MAX_APART = timedelta(minutes=2)


class Twins:
    def __init__(self, state: State) -> None:
        self.state = state

    def add_prompt(self, key: str, draft: Draft, *, reported: bool) -> None:
        if self.state.cursor:
            recent = RecentPrompt(key, draft.id, draft.conversation, self.state.cursor[0], reported)
            self.state.recent_prompts = [*self.state.recent_prompts[-9:], recent]

    def find_prompt(self, key: str, *, reported: bool) -> RecentPrompt | None:
        """A recent prompt with this content that has been seen only one way."""
        for recent in reversed(self.state.recent_prompts):
            is_near = self.state.cursor and self.state.cursor[0] - recent.at <= MAX_APART
            if (recent.key, recent.reported) == (key, reported) and is_near:
                return recent
        return None

    def take_prompt(self, key: str, *, reported: bool) -> RecentPrompt | None:
        if twin := self.find_prompt(key, reported=reported):
            self.state.recent_prompts.remove(twin)
            self.state.seen_both_ways = [*self.state.seen_both_ways[-9:], twin.turn_id]
        return twin

    def is_seen_both_ways(self, prompt_id: UUID | None) -> bool:
        return prompt_id in self.state.seen_both_ways

    def take_action(self, key: str) -> bool:
        """Whether the gateway saw this edit or command, and no report has matched it yet."""
        found = key in self.state.recent_actions
        if found:
            self.state.recent_actions.remove(key)
        return found

    def reported_conversation(self, parts: list[MessagePart]) -> int | None:
        """That of the hook's report of the prompt which this request carries."""
        typed = [part for part in parts if part.kind in ("prompt", "local_command")]
        twin = self.find_prompt(typed[-1].content_key, reported=True) if typed else None
        return twin.conversation if twin else None

    def note_gateway_turns(self, derived: DerivedTurns) -> None:
        """Remember them for reports to come. A hook reports a prompt before it is sent."""
        for draft in list(derived.drafts):
            if draft.kind in ("edit", "command"):
                key = action_key(draft.kind, draft.path or draft.text, derived)
                self.state.recent_actions = [*self.state.recent_actions[-MAX_RECENT:], key]
            elif draft.id == derived.prompt_id:
                part = MessagePart(
                    "prompt" if draft.kind == "prompt" else "local_command", draft.text
                )
                key = part.content_key
                if twin := self.take_prompt(key, reported=True):
                    _give_way(derived, draft, twin.turn_id)
                else:
                    self.add_prompt(key, draft, reported=False)


def action_key(kind: str, subject: str, derived: DerivedTurns) -> str:
    """An edit is known by its file's name, since each side gives its lines and folder otherwise."""
    name = subject.replace("\\", "/").rpartition("/")[2] if kind == "edit" else subject.strip()
    return digest(kind, name, str(derived.prompt_id))


def _give_way(derived: DerivedTurns, draft: Draft, earlier_id: UUID) -> None:
    derived.drafts.remove(draft)
    derived.amend(earlier_id, reported=False, signal=draft.signal)
    derived.prompt_id = earlier_id
    for later in derived.drafts:
        if later.prompt_id == draft.id:
            later.prompt_id = earlier_id
