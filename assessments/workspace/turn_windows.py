"""A session read a screenful at a time, so that its length does not slow the page."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet
from django.db.models.functions import Left

from assessments.lib.formatting import counted
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.transcript.clock import Clock
from assessments.transcript.counts import counts_by_prompt
from assessments.transcript.display import MASK_MARGIN, excerpt

Kind, Signal = Turn.Kind, Turn.Signal

WINDOW = 40
# Turns shown above the one that a link names, so that the reader sees what led to it.
LEAD_IN = 6
# A result follows its call closely; the bound keeps the look-up short.
RESULT_REACH = 300
OUTLINE_WINDOW = 20
OUTLINE_LENGTH = 140

TYPED = Q(kind__in=[Kind.PROMPT, Kind.LOCAL_COMMAND])
_INSIDE_CALL = Q(kind=Kind.TOOL_RESULT, call_turn_id__isnull=False)


class Filter(NamedTuple):
    label: str
    matches: Q


FILTERS = {
    "prompts": Filter("Prompts", TYPED),
    "steering": Filter("Steering", ~Q(signal="")),
    "answers": Filter("Answers", Q(kind=Kind.ANSWER)),
    "edits": Filter("Edits", Q(kind=Kind.EDIT)),
    "tests": Filter("Tests", Q(is_test=True)),
    "commands": Filter("Commands", Q(kind=Kind.COMMAND)),
    "background": Filter(
        "Background",
        Q(
            kind__in=[
                Kind.CONTEXT,
                Kind.REASONING,
                Kind.TOOL_CALL,
                Kind.TOOL_RESULT,
                Kind.SIDE_CALL,
            ]
        ),
    ),
}


@dataclass(frozen=True)
class Window:
    turns: list[Turn]
    # The neighbours that were left out, if the session goes on.
    previous: Turn | None
    following: Turn | None


@dataclass(frozen=True)
class OutlineEntry:
    turn: Turn
    time: str
    text: str
    # What it led to: a tone and a few words each.
    outcomes: list[tuple[str, str]]


def matching(filters: Collection[str]) -> Q:
    return Q(*(FILTERS[name].matches for name in filters), _connector=Q.OR)


def chosen_turns(
    enrollment: Enrollment, filters: Collection[str] = (), conversation: int | None = None
) -> QuerySet[Turn]:
    turns = enrollment.turns.filter(matching(filters))
    return turns.filter(conversation=conversation) if conversation else turns


def window_from(turns: QuerySet[Turn], sequence: int, lead_in: int = 0) -> Window:
    listed = turns.exclude(_INSIDE_CALL)
    earlier = list(listed.filter(sequence__lt=sequence).reverse()[: lead_in + 1])
    later = list(listed.filter(sequence__gte=sequence)[: WINDOW + 1])
    return Window(
        [*reversed(earlier[:lead_in]), *later[:WINDOW]],
        previous=next(iter(earlier[lead_in:]), None),
        following=next(iter(later[WINDOW:]), None),
    )


def window_before(turns: QuerySet[Turn], sequence: int) -> Window:
    earlier = list(
        turns.exclude(_INSIDE_CALL).filter(sequence__lt=sequence).reverse()[: WINDOW + 1]
    )
    return Window(earlier[:WINDOW][::-1], next(iter(earlier[WINDOW:]), None), None)


def with_results(enrollment: Enrollment, turns: list[Turn]) -> list[Turn]:
    if not turns:
        return []
    results = enrollment.turns.filter(
        kind=Kind.TOOL_RESULT,
        sequence__range=(turns[0].sequence, turns[-1].sequence + RESULT_REACH),
        call_turn_id__in=[turn.id for turn in turns if turn.kind != Kind.CONTEXT],
    )
    return [*turns, *results]


def place_of(enrollment: Enrollment, turn: Turn) -> int:
    """Where the turn is shown, which for a result is where its call is."""
    call = turn.call_turn_id and enrollment.turns.filter(pk=turn.call_turn_id).first()
    return (call or turn).sequence


def outline_start(enrollment: Enrollment, sequence: int) -> int:
    """Where an outline must start to hold this place near its middle; 0 for the very start."""
    earlier = enrollment.turns.filter(TYPED, sequence__lt=sequence).reverse()
    found = list(earlier.values_list("sequence", flat=True)[OUTLINE_WINDOW // 2 :][:2])
    return found[0] if len(found) == 2 else 0


def outline(
    enrollment: Enrollment,
    mask: Callable[[str], str],
    *,
    start: int = 0,
    length: int | None = OUTLINE_WINDOW,
) -> tuple[list[OutlineEntry], int | None]:
    """What the person typed from `start` on, and the sequence at which the list goes on."""
    typed = enrollment.turns.filter(TYPED, sequence__gte=start).defer("text")
    opened = typed.annotate(opening=Left("text", OUTLINE_LENGTH + MASK_MARGIN + 1))
    found = list(opened[: length + 1] if length else opened)
    rest = found.pop().sequence if length and len(found) > length else None
    led_to = counts_by_prompt(enrollment, [turn.id for turn in found])
    clock = Clock.of(enrollment)
    entries = [
        OutlineEntry(
            turn,
            clock(turn.at),
            excerpt(turn.opening, OUTLINE_LENGTH, mask)
            + ("…" if len(turn.opening) > OUTLINE_LENGTH else ""),
            _outcomes(turn, led_to.get(turn.id)),
        )
        for turn in found
    ]
    return entries, rest


def last_test_run(led_to: Any) -> tuple[str, str]:
    """A tone and words for the last of the test runs that `counts_by_prompt` counted."""
    told = {
        led_to["last_pass"]: ("ok", "tests passed"),
        led_to["last_fail"]: ("bad", "tests failed"),
    }
    return told.get(led_to["last_run"], ("", "tests: result unclear"))


def _outcomes(turn: Turn, led_to: Any) -> list[tuple[str, str]]:
    found = [("warn", Signal(turn.signal).label.lower())] if turn.signal else []
    if not led_to:
        return found
    if edits := led_to["edits"]:
        found.append(("", counted(edits, "edit")))
    if led_to["last_run"]:
        found.append(last_test_run(led_to))
    if led_to["refusals"]:
        found.append(("warn", "refused a proposal"))
    if led_to["interruptions"]:
        found.append(("warn", "interrupted"))
    return found
