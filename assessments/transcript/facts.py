"""Plain facts about a session, counted without a model. Each names the turns that show it.

They describe and never grade, and none quotes the candidate, so blind review needs no mask.
"""

import re
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from assessments.lib.formatting import duration
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn

# The share of the brief's three-word runs that a prompt must hold. Copying drops a few.
PASTED_SHARE = 0.9
RUN_WORDS = 3
# Saying these again repeats nothing.
ASSENTS = {"y", "yes", "no", "ok", "okay", "continue", "go on", "go ahead", "proceed", "thanks"}
SIGNAL_FACTS = {
    Turn.Signal.CORRECTION: ("Corrections", "Typed while the model worked, or on stopping it."),
    Turn.Signal.REFUSAL: ("Proposals refused", "Edits and commands that the candidate declined."),
    Turn.Signal.INTERRUPTION: ("Interruptions", "Times the model was stopped part-way."),
    Turn.Signal.EDITED: ("Prompts rewritten", "Sent in place of an earlier prompt."),
    Turn.Signal.REGENERATED: ("Answers asked for again", "The same request, answered anew."),
}
ELSEWHERE = "Tests run in another terminal are not recorded."
_WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, slots=True)
class Fact:
    key: str
    label: str
    value: str
    detail: str
    turn_ids: tuple[UUID, ...] = ()


class _Prompt(NamedTuple):
    id: UUID
    at: datetime
    words: list[str]
    # False for a prompt that took the place of an earlier one.
    is_fresh: bool


class _Step(NamedTuple):
    """An edit or a test run."""

    id: UUID
    is_test: bool
    passed: bool | None
    prompt_id: UUID | None


def session_facts(enrollment: Enrollment) -> list[Fact]:
    """In reading order. What did not happen is left out, unless its absence is itself a fact."""
    turns = Turn.objects.filter(enrollment=enrollment)
    typed = turns.filter(kind=Turn.Kind.PROMPT).values_list("id", "at", "text", "signal")
    prompts = [
        _Prompt(turn_id, at, _words(text), signal != Turn.Signal.EDITED)
        for turn_id, at, text, signal in typed
    ]
    worked = turns.filter(Q(kind=Turn.Kind.EDIT) | Q(is_test=True, applied=True))
    steps = [
        _Step(*row)
        for row in worked.exclude(applied=False).values_list("id", "is_test", "passed", "prompt_id")
    ]
    marked = defaultdict(list)
    for turn_id, signal in turns.exclude(signal="").values_list("id", "signal"):
        marked[signal].append(turn_id)
    unseen = tuple(turns.filter(unseen=True).values_list("id", flat=True))
    facts = [
        _first_prompt(enrollment, prompts),
        _brief_pasted(enrollment.assessment.brief, prompts),
        _tests_after_edits(steps),
        _last_edit_tested(steps),
        _repeated_prompts(prompts),
        *(
            Fact(signal.value, label, str(len(marked[signal])), detail, tuple(marked[signal]))
            for signal, (label, detail) in SIGNAL_FACTS.items()
            if marked[signal]
        ),
        _unseen_history(unseen),
    ]
    return [fact for fact in facts if fact]


def _first_prompt(enrollment: Enrollment, prompts: list[_Prompt]) -> Fact | None:
    """The key works before Start, so that a tool can be tried. Those prompts do not count."""
    started_at = enrollment.started_at
    first = next((prompt for prompt in prompts if started_at and prompt.at >= started_at), None)
    if not (first and started_at):
        return None
    value = duration((first.at - started_at).total_seconds())
    return Fact("first_prompt", "Time to first prompt", value, "Counted from Start.", (first.id,))


def _brief_pasted(brief: str, prompts: list[_Prompt]) -> Fact | None:
    brief_words = _words(brief)
    wanted = _runs(brief_words)
    if not (wanted and prompts):
        return None
    needed = PASTED_SHARE * len(wanted)
    pasted = [
        prompt
        for prompt in prompts
        if len(prompt.words) >= needed and len(wanted & _runs(prompt.words)) >= needed
    ]
    detail = "No prompt holds the whole brief."
    if pasted:
        added = max(len(pasted[0].words) - len(brief_words), 0)
        detail = (
            f"With {added:,} more word{'s' * (added != 1)}." if added else "With nothing added."
        )
    ids = tuple(prompt.id for prompt in pasted)
    return Fact("brief_pasted", "Brief pasted whole", "Yes" if pasted else "No", detail, ids)


def _tests_after_edits(steps: list[_Step]) -> Fact | None:
    """A round is the edits that one prompt led to, and lasts until another prompt's first edit."""
    # The last edit of each round, or the first test run after it.
    ends: list[_Step] = []
    edited_for: UUID | None = None
    for step in steps:
        if not step.is_test:
            if ends and edited_for == step.prompt_id:
                ends.pop()
            ends.append(step)
            edited_for = step.prompt_id
        elif ends and not ends[-1].is_test:
            ends[-1] = step
    if not ends:
        return None
    tests = [step for step in ends if step.is_test]
    detail = f"Prompts whose last edit was followed by a test run. {ELSEWHERE}"
    value, ids = f"{len(tests)} of {len(ends)}", tuple(step.id for step in tests or ends)
    return Fact("tests_after_edits", "Tests run after edits", value, detail, ids)


def _last_edit_tested(steps: list[_Step]) -> Fact | None:
    last_edit = next((step for step in reversed(steps) if not step.is_test), None)
    if not last_edit:
        return None
    key, label, last = "last_edit_tested", "Tests after the last edit", steps[-1]
    if not last.is_test:
        return Fact(key, label, "None seen", ELSEWHERE, (last_edit.id,))
    value = {True: "Passed", False: "Failed", None: "Result unclear"}[last.passed]
    return Fact(key, label, value, "The last edit, then the last run.", (last_edit.id, last.id))


def _repeated_prompts(prompts: list[_Prompt]) -> Fact | None:
    if not prompts:
        return None
    said: set[str] = set()
    repeats = []
    for prompt in prompts:
        words = " ".join(prompt.words)
        if words in said and prompt.is_fresh:
            repeats.append(prompt.id)
        elif words and words not in ASSENTS:
            said.add(words)
    detail = "The same words as an earlier prompt, other than a bare “yes” or “continue”."
    return Fact("repeated_prompts", "Repeated prompts", str(len(repeats)), detail, tuple(repeats))


def _unseen_history(turn_ids: tuple[UUID, ...]) -> Fact | None:
    if not turn_ids:
        return None
    detail = "Sent along as history, but not produced through the gateway."
    return Fact("unseen", "Turns from elsewhere", str(len(turn_ids)), detail, turn_ids)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(RUN_WORDS)), strict=False))
