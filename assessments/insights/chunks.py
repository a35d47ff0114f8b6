"""Cuts a session into stretches that fit a model, in the same places on every run."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from assessments.insights import code_events, model_input
from assessments.llm.context import clip, tag
from assessments.llm.injection import aimed_at_grader
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn

# Models read a long input less closely, whatever their context holds.
MAX_CHARS = 30_000
MAX_TURNS = 150
# The person's words are what is being assessed, so they are cut last.
_CHARS_SHOWN: dict[str, int] = {
    Turn.Kind.PROMPT: 8000,
    Turn.Kind.ANSWER: 1200,
    Turn.Kind.EDIT: 1200,
    code_events.OUTSIDE: 2400,
}
_CHARS_SHOWN_OTHERWISE = 500


@dataclass(frozen=True)
class Shown:
    turn: Turn
    # Both are without names, and cut to size.
    about: str
    text: str
    aimed_at_grader: list[str]

    def tag(self, number: int) -> str:
        return tag(
            self.turn.kind,
            self.text,
            n=number,
            by=model_input.author(self.turn),
            about=self.about,
            outcome=model_input.outcome(self.turn),
            warning="addresses a grader" if self.aimed_at_grader else "",
        )


def stretches(enrollment: Enrollment, room: int, ends: Collection[str]) -> Iterator[list[Shown]]:
    """`ends` are the ids of turns at which earlier runs ended a stretch."""
    room = min(room, MAX_CHARS)
    stretch: list[Shown] = []
    used = 0
    for turn in code_events.with_events(_in_pages(enrollment), enrollment):
        shown = _show(turn, enrollment, room)
        size = len(shown.tag(MAX_TURNS)) + 1
        if stretch and (
            used + size > room or len(stretch) == MAX_TURNS or str(stretch[-1].turn.pk) in ends
        ):
            yield stretch
            stretch, used = [], 0
        stretch.append(shown)
        used += size
    if stretch:
        yield stretch


def _in_pages(enrollment: Enrollment) -> Iterator[Turn]:
    # No cursor stays open, because the caller waits on a model between turns.
    turns = model_input.turns_of(enrollment).exclude(kind=Turn.Kind.REASONING)
    after = 0
    while page := list(turns.filter(sequence__gt=after)[:200]):
        yield from page
        after = page[-1].sequence


def _show(turn: Turn, enrollment: Enrollment, room: int) -> Shown:
    limit = min(_CHARS_SHOWN.get(turn.kind, _CHARS_SHOWN_OTHERWISE), room // 2)
    about = turn.path or (turn.label if turn.kind == Turn.Kind.TOOL_CALL else "")
    # Names go before the final cut, which could otherwise leave half of one.
    text = clip(withhold(clip(turn.text, limit * 2), [enrollment]), limit)
    # Escaping makes markup up to five times as long.
    if len(tag("text", text)) > room * 3 // 4:
        text = clip(text, room // 8)
    return Shown(turn, withhold(about[:500], [enrollment])[-200:], text, aimed_at_grader(text))
