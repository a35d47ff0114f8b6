"""A candidate's turns and submission as a model is shown them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from django.db.models import QuerySet

from assessments.diffs.generated import is_generated
from assessments.diffs.parser import DiffError, parse_diff
from assessments.insights import code_events
from assessments.llm.context import tag
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Observation
from assessments.models.turn import Turn
from assessments.submission.reflection import answered
from assessments.submission.submit import latest_submission

REFLECTION = "Reflection"
BY_THE_PERSON = (Turn.Kind.PROMPT, Turn.Kind.LOCAL_COMMAND, code_events.TEST_RUN)
# A person, an editor or another AI may have made the change, and the agent can commit too.
BY_ANYONE = (code_events.OUTSIDE, code_events.COMMIT)
_ACTORS: dict[str, str] = {Observation.Actor.PERSON: "candidate", Observation.Actor.AGENT: "agent"}
# What the tool adds and asks on its own says nothing of the candidate.
_LEFT_OUT = (Turn.Kind.CONTEXT, Turn.Kind.SIDE_CALL)


def turns_of(enrollment: Enrollment) -> QuerySet[Turn]:
    return enrollment.turns.exclude(kind__in=_LEFT_OUT)


def author(turn: Turn) -> str:
    if turn.kind in BY_ANYONE:
        return "unknown"
    return "candidate" if turn.kind in BY_THE_PERSON else "agent"


def outcome(turn: Turn) -> str:
    """What the transcript knows of a turn beyond its text."""
    facts = [turn.get_signal_display().lower()] if turn.signal else []
    if turn.passed is not None:
        facts.append("tests passed" if turn.passed else "tests failed")
    elif turn.applied is False and not turn.signal:
        facts.append("not carried out")
    if turn.unseen:
        facts.append("sent as history, not seen to happen")
    return ", ".join(facts)


def submitted_texts(enrollment: Enrollment) -> Iterator[tuple[str, str]]:
    """The latest submission, as (title, text): the reflection, then each file's changes."""
    submission = latest_submission(enrollment)
    if submission is None:
        return
    if answers := answered(submission.reflection):
        yield REFLECTION, "\n\n".join(f"{heading}\n{answer}" for heading, answer in answers)
    with suppress(DiffError):
        for change in parse_diff(bytes(submission.diff)):
            if not is_generated(change):
                yield change.path, "\n".join(line.sign + line.text for line in change.lines)


def observations_tag(numbered: Iterable[tuple[int, Observation]]) -> str:
    """A line each. A sentence is stored on one line, so it cannot pass for another entry."""
    lines = (
        f"{number} {_ACTORS.get(seen.actor, 'unknown')}: {seen.text}" for number, seen in numbered
    )
    return tag("observations", "\n".join(lines))
