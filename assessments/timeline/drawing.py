"""Lays events out in lanes. See `timeline/timeline.html`."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from typing import NamedTuple

from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from assessments.lib import formatting
from assessments.models.enrollment import Enrollment
from assessments.snapshots import history
from assessments.timeline import events
from assessments.timeline.axis import Axis
from assessments.timeline.events import Event, second_of
from assessments.transcript.clock import Clock

SLOTS = 80
# A shorter silence is reading and thinking, and is drawn to scale.
MIN_GAP_SECONDS = 600
LANE_HEIGHT = 20

PROMPTS, CODE, TESTS, SPEND = LANES = ("Prompts", "Code", "Tests", "Spend, errors")

_DOT = '<circle cx="{x}%" cy="{y}" r="5"/>'
_BAR = '<rect x="{x}%" y="{y}" width="5" height="13" rx="1" transform="translate(-2.5 -6.5)"/>'
_SQUARE = '<rect x="{x}%" y="{y}" width="10" height="10" rx="1" transform="translate(-5 -5)"/>'
_DIAMOND = '<svg x="{x}%" y="{y}"><path d="M0-6 6 0 0 6-6 0z"/></svg>'


class Style(NamedTuple):
    shape: str
    lane: str
    words: str


# Later ones are drawn over earlier ones.
_STYLES = {
    "prompt": Style(_DOT, PROMPTS, "Prompt"),
    "commit": Style(_DIAMOND, CODE, "Commit"),
    "edit": Style(_BAR, CODE, "Edit"),
    "unapplied": Style(_BAR, CODE, "Edit not applied"),
    **{
        origin: Style(_BAR, CODE, history.ORIGIN_WORDS[origin])
        for origin in ("agent", "mixed", "outside")
    },
    "test": Style(_DOT, TESTS, "Test run, result unknown"),
    "passed": Style(_DOT, TESTS, "Tests passed"),
    "failed": Style(_SQUARE, TESTS, "Tests failed"),
    "own test": Style(_DOT, TESTS, "Own test run, result unknown"),
    "own passed": Style(_DOT, TESTS, "Own test run passed"),
    "own failed": Style(_SQUARE, TESTS, "Own test run failed"),
    "question": Style(_DIAMOND, PROMPTS, "Asked the product owner"),
    "question unmatched": Style(
        _DIAMOND, PROMPTS, "Asked the product owner, and no answer matched"
    ),
    "approved": Style(_DOT, PROMPTS, "Approved the plan"),
    "steered": Style(_SQUARE, PROMPTS, "Corrected or interrupted the agent"),
    "prompt steered": Style(_SQUARE, PROMPTS, "Corrected the agent"),
    "refused": Style(_SQUARE, PROMPTS, "Refused by the candidate"),
    "error": Style(_SQUARE, SPEND, "Call failed"),
}


class Links(NamedTuple):
    """Where marks lead. With `failures`, the timeline also shows each edit, spend and errors."""

    # Takes `at`, a turn's sequence.
    session: str
    # Takes `step`.
    code: str
    failures: str = ""
    questions: str = ""


class Band(NamedTuple):
    """A stretch of the line, in percent."""

    x: float
    width: float
    length: str

    @property
    def middle(self) -> float:
        return round(self.x + self.width / 2, 2)


@dataclass(frozen=True)
class Timeline:
    axis: Axis
    lanes: list[str]
    marks: SafeString
    # When no call was made, and when the script was not watching.
    silences: list[Band]
    unwatched: list[Band]
    ticks: list[tuple[float, str]]
    spend_outline: str
    has_steps: bool
    has_questions: bool
    # JSON: some steps with their places, from which the slider finds the rest.
    step_places: str

    @property
    def height(self) -> int:
        return LANE_HEIGHT * len(self.lanes)

    @property
    def code_y(self) -> int:
        return _middle(self.lanes, CODE)


def draw(enrollment: Enrollment, links: Links) -> Timeline | None:
    """None if nothing was recorded."""
    summary, last = getattr(enrollment, "summary", None), history.last_step(enrollment)
    detailed = bool(links.failures)
    worked = summary.active_seconds if summary else 0
    if last and enrollment.started_at:
        # Nights off must not widen the slots.
        span = second_of(last.taken_at) - second_of(enrollment.started_at)
        worked = max(worked, min(span, 60 * (last.number or 0)))
    slot = max(worked // SLOTS, 1)
    calls = events.calls(enrollment, slot) if summary else []
    steps = events.step_events(enrollment, slot) if last else []
    marked = [
        *events.turn_events(enrollment, slot, with_edits=detailed or not last),
        *(step for step in steps if not (detailed and step.style == "agent")),
        *events.own_test_events(enrollment, slot),
        *(events.question_events(enrollment) if links.questions else ()),
        *(Event("error", each.start, each.failed) for each in calls if detailed and each.failed),
    ]
    if not (marked or calls or history.step(enrollment, 0)):
        return None
    gaps = [(second_of(gap.start), second_of(gap.end)) for gap in history.gaps(enrollment)]
    called = [second for each in calls for second in (each.start, each.end)]
    known_steps = _known_steps(steps)
    seconds = [*(event.second for event in marked), *called, *known_steps.values()]
    start = second_of(enrollment.started_at) if enrollment.started_at else min(seconds, default=0)
    idle = max(MIN_GAP_SECONDS, slot)
    if gaps and enrollment.submitted_at:
        seconds.append(second_of(enrollment.submitted_at))
    axis = Axis([*seconds, start], idle)
    # The line ends with the work. Drawn to the deadline, it would show an accommodation.
    gaps = [(a, min(b, axis.seconds[-1])) for a, b in gaps if a < axis.seconds[-1]]
    used = {_STYLES[event.style].lane for event in marked} | {CODE}
    lanes = [lane for lane in LANES if detailed or lane in used]
    clock = Clock.of(enrollment)

    def told(second: float) -> str:
        # Slots hold whole seconds, and Start may fall within one.
        return clock(datetime.fromtimestamp(second + 0.999999, UTC))

    order = list(_STYLES)
    marked.sort(key=lambda event: (order.index(event.style), event.second))
    marks = (_mark(e, axis.place(e.second), lanes, told(e.second), links) for e in marked)
    quiet = pairwise(sorted([start, *called, axis.seconds[-1]])) if calls else ()
    return Timeline(
        axis=axis,
        lanes=lanes,
        marks=mark_safe("".join(marks)),
        silences=_bands(axis, (pair for pair in quiet if pair[1] - pair[0] > idle)),
        unwatched=_bands(axis, gaps),
        ticks=[(axis.place(second), told(second)) for second in axis.ticks(start)],
        spend_outline=_spend_outline(axis, calls) if detailed else "",
        has_steps=bool(steps),
        has_questions=any(event.style.startswith("question") for event in marked),
        step_places=json.dumps(
            [(number, axis.place(at)) for number, at in sorted((known_steps | {0: start}).items())]
        ),
    )


def _known_steps(steps: list[Event]) -> dict[int, int]:
    known = {event.step: event.second for event in steps if event.step}
    return known | dict(event.last_step for event in steps if event.last_step)


def _middle(lanes: list[str], lane: str) -> int:
    return LANE_HEIGHT * lanes.index(lane) + LANE_HEIGHT // 2


def _bands(axis: Axis, stretches: Iterable[tuple[int, int]]) -> list[Band]:
    return [
        Band(axis.place(a), round(axis.place(b) - axis.place(a), 2), formatting.duration(b - a))
        for a, b in stretches
    ]


def _mark(event: Event, x: float, lanes: list[str], time: str, links: Links) -> str:
    shape, lane, words = _STYLES[event.style]
    if event.sequence:
        url = f"{links.session}?at={event.sequence}"
        target = f' data-at="{event.sequence}" data-x="{x}"'
    elif event.style.startswith("question"):
        url, target = links.questions, ""
    elif event.style == "error":
        url, target = links.failures, ""
    else:
        url, target = f"{links.code}?step={event.step or 0}", f' data-step="{event.step or 0}"'
    times = f" ({event.times})" if event.times > 1 else ""
    # Out of the tab order: the outline, the chapters and the slider reach the same by keyboard.
    return (
        f'<a class="{event.style}" href="{escape(url)}" tabindex="-1"{target}>'
        f"<title>{time} · {words}{times}</title>{shape.format(x=x, y=_middle(lanes, lane))}</a>"
    )


def _spend_outline(axis: Axis, calls: list[events.Calls]) -> str:
    """A rising staircase in a box of 100 by 100."""
    whole = sum(each.cost for each in calls)
    if not whole:
        return ""
    spent = accumulate(each.cost for each in calls)
    steps = (
        f"H{axis.place(each.start)}V{100 - 100 * so_far / whole:.1f}"
        for each, so_far in zip(calls, spent, strict=True)
    )
    return f"M0 100{''.join(steps)}H100V100Z"
