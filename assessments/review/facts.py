"""Plain facts about a session, counted without a model. Each names the turns that show it.

They describe and never grade, and none quotes the candidate, so blind review needs no mask.
"""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple
from uuid import UUID

from assessments.authoring.versions import brief_for
from assessments.lib.formatting import duration
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.review.code_steps import Edit, Run, code_steps
from assessments.review.untested_changes import difference_since
from assessments.transcript.counts import PROMPT, scored
from assessments.transcript.drafts import AFTER_ERROR
from assessments.transcript.test_runs import Outcome

# The share of the brief's three-word runs that a prompt must hold. Copying drops a few.
PASTED_SHARE = 0.9
RUN_WORDS = 3
# Saying these again repeats nothing.
ASSENTS = {"y", "yes", "no", "ok", "okay", "continue", "go on", "go ahead", "proceed", "thanks"}
SIGNAL_FACTS = {
    Turn.Signal.CORRECTION: (
        "Corrections",
        "Typed while the agent worked, on stopping it, or opening with words like “that’s wrong”.",
    ),
    Turn.Signal.REFUSAL: ("Proposals refused", "Edits and commands that the candidate declined."),
    Turn.Signal.INTERRUPTION: ("Interruptions", "Times the model was stopped part-way."),
    Turn.Signal.EDITED: ("Prompts rewritten", "Sent in place of an earlier prompt."),
    Turn.Signal.REGENERATED: ("Answers asked for again", "The same request, answered anew."),
}
ELSEWHERE = "Tests run in another terminal are seen only if the set-up script ran them."
OUTCOME_WORDS = {
    Outcome.PASSED: "Passed",
    Outcome.FAILED: "Failed",
    Outcome.NOT_RUN: "Did not run",
    Outcome.UNCLEAR: "Result unclear",
}
# Chinese and Japanese put no space between words, so each character counts as one.
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\W_\u3040-\u30ff\u3400-\u9fff]+")
# What copying a brief may leave out: headings, and whatever the page does not show as words.
_OPTIONAL = re.compile(
    r"^ {0,3}\#{1,6}[ \t].*+|^.++\n(?:=++|-++)[ \t\r]*+$|\A\s*+\*\*[^*\n]++\*\*[ \t\r]*+$"
    r"|^[ \t]*+(?:\d{1,9}[.)]|[-*+] \[[ xX]\]|(?:```|~~~).*+|\[[^\]\n]++\]: .*+)"
    r"|\]\([^()\n]*+\)|<!--[^<>]*+>",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Fact:
    key: str
    label: str
    value: str
    detail: str
    turn_ids: tuple[UUID, ...] = ()
    # The value would mislead without the detail, so the detail is shown and not only offered.
    qualified: bool = False


class _Prompt(NamedTuple):
    id: UUID
    at: datetime
    words: list[str]
    # False for a prompt that took the place of an earlier one, or that followed a failed call.
    is_fresh: bool


def session_facts(enrollment: Enrollment) -> list[Fact]:
    """In reading order. What did not happen is left out, unless its absence is itself a fact."""
    turns = scored(enrollment)
    typed = turns.filter(PROMPT).values_list("id", "at", "text", "signal", "label")
    prompts = [
        _Prompt(turn_id, at, _words(text), signal != Turn.Signal.EDITED and label != AFTER_ERROR)
        for turn_id, at, text, signal, label in typed
    ]
    steps = code_steps(enrollment)
    marked = defaultdict(list)
    for turn_id, signal in turns.exclude(signal="").values_list("id", "signal"):
        marked[signal].append(turn_id)
    unseen = tuple(turns.filter(unseen=True).values_list("id", flat=True))
    facts = [
        _first_prompt(enrollment, prompts),
        _brief_pasted(brief_for(enrollment), prompts),
        _tests_after_edits(steps),
        _last_edit_tested(enrollment, steps),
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
    if not (prompts and enrollment.started_at):
        return None
    first, started_at = prompts[0], enrollment.started_at
    value = duration((first.at - started_at).total_seconds())
    return Fact("first_prompt", "Time to first prompt", value, "Counted from Start.", (first.id,))


def _brief_pasted(brief: str, prompts: list[_Prompt]) -> Fact | None:
    wanted = {run for passage in _OPTIONAL.split(brief) for run in _runs(_words(passage))}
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
        added = (Counter(pasted[0].words) - Counter(_words(brief))).total()
        detail = f"With {_count(added, 'more word')}." if added else "With nothing added."
    ids = tuple(prompt.id for prompt in pasted)
    return Fact("brief_pasted", "Brief pasted whole", "Yes" if pasted else "No", detail, ids)


def _tests_after_edits(steps: list[Edit | Run]) -> Fact | None:
    """A round is the edits that one prompt led to, and lasts until another prompt's first edit."""
    # The last edit of each round, or the first test run after it.
    ends: list[Edit | Run] = []
    edited_for: UUID | None = None
    for step in steps:
        if isinstance(step, Edit):
            if ends and edited_for == step.prompt_id:
                ends.pop()
            ends.append(step)
            edited_for = step.prompt_id
        elif ends and isinstance(ends[-1], Edit) and step.outcome is not Outcome.NOT_RUN:
            ends[-1] = step
    if not ends:
        return None
    runs = [step for step in ends if isinstance(step, Run)]
    detail = f"Prompts whose last edit to the code was followed by a test run. {ELSEWHERE}"
    value, ids = f"{len(runs)} of {len(ends)}", _turn_ids(*runs or ends)
    return Fact("tests_after_edits", "Tests run after edits", value, detail, ids)


def _last_edit_tested(enrollment: Enrollment, steps: list[Edit | Run]) -> Fact | None:
    key, label = "last_edit_tested", "Tests after the last edit"
    edits = [index for index, step in enumerate(steps) if isinstance(step, Edit)]
    if not edits:
        return None
    edit, tried = steps[edits[-1]], [s for s in steps[edits[-1] :] if isinstance(s, Run)]
    if not tried:
        return Fact(key, label, "None seen", ELSEWHERE, _turn_ids(edit))
    *earlier, run = [each for each in tried if each.outcome is not Outcome.NOT_RUN] or tried
    value, ids = OUTCOME_WORDS[run.outcome], _turn_ids(edit, run)
    by_whom = "" if run.turn_id else ", as the candidate’s machine reported it"
    counts = f": {run.label}" if run.label else ""
    detail = f"The last run after the last recorded edit to the code{by_whom}{counts}."
    if run.outcome not in (Outcome.PASSED, Outcome.FAILED):
        return Fact(key, label, value, detail, ids)
    if difference := difference_since(enrollment, run):
        files = _count(difference.files, "file")
        if difference.afterwards:
            value += ", then the code changed"
            detail = f"{files} changed after the last run, as the {difference.source} reported."
        else:
            value += ", but the submission differs"
            detail = (
                f"In {files}, the submitted code is not what had been recorded when the tests "
                "last ran. It may have changed afterwards, and so be untested."
            )
        return Fact(key, label, value, detail, ids + difference.turn_ids, qualified=True)
    if run.outcome is Outcome.PASSED and (failed := _larger_failure(earlier, run)):
        detail = f"The last run ({run.label}) had fewer tests than one before it ({failed.label})."
        value, ids = "Passed, after a larger run failed", _turn_ids(edit, failed, run)
        return Fact(key, label, value, detail, ids, qualified=True)
    return Fact(key, label, value, detail, ids)


def _larger_failure(earlier: list[Run], passed: Run) -> Run | None:
    """A failed run of the same code, with more tests than any run that passed after it."""
    most = _test_count(passed)
    for run in reversed(earlier) if most else ():
        if run.outcome is Outcome.PASSED:
            most = max(most, _test_count(run))
        elif run.outcome is Outcome.FAILED and _test_count(run) > most:
            return run
    return None


def _test_count(run: Run) -> int:
    return sum(map(int, re.findall(r"\d+", run.label)))


def _turn_ids(*steps: Edit | Run) -> tuple[UUID, ...]:
    return tuple(dict.fromkeys(step.turn_id for step in steps if step.turn_id))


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


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _runs(words: list[str]) -> set[tuple[str, ...]]:
    return set(zip(*(words[start:] for start in range(RUN_WORDS)), strict=False))
