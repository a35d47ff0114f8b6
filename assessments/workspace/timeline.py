"""The session along one line of time.

The database counts events into slots, so the drawing stays the same size however long the session.
"""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from math import ceil
from typing import Any, NamedTuple

from django.db.models import BigIntegerField, Count, Func, Max, Min, Q, Sum
from django.db.models.functions import Coalesce
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

from assessments.lib import formatting
from assessments.models.enrollment import Enrollment, Summary
from assessments.models.turn import Turn
from assessments.transcript.clock import Clock
from assessments.transcript.counts import TEST_RAN
from proxy.models import Exchange

SLOTS = 80
# The axis is labelled at round times, in about this many steps and this percentage apart at least.
TICKS = 6
TICK_ROOM = 12
TICK_SECONDS = (1, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600)
# A shorter silence is reading and thinking, and is drawn to scale.
MIN_GAP_SECONDS = 600
# A long silence is narrowed to this share of the rest, so that a night off hides nothing.
MAX_GAP = 0.25
FAILED = ~Q(
    outcome__in=[
        Exchange.Outcome.PENDING,
        Exchange.Outcome.COMPLETED,
        Exchange.Outcome.CLIENT_CLOSED,
    ]
)

_DOT = '<circle cx="{x}%" cy="{y}" r="5.5"/>'
_BAR = '<rect x="{x}%" y="{y}" width="4" height="13" rx="1" transform="translate(-2 -6.5)"/>'
_SQUARE = '<rect x="{x}%" y="{y}" width="10" height="10" rx="1" transform="translate(-5 -5)"/>'


class Style(NamedTuple):
    shape: str
    y: int
    words: str


# Later ones are drawn over earlier ones.
_STYLES = {
    "prompt": Style(_DOT, 10, "Prompt"),
    "edit": Style(_BAR, 30, "Edit"),
    "unapplied": Style(_BAR, 30, "Edit not applied"),
    "test": Style(_DOT, 50, "Test run, result unknown"),
    "passed": Style(_DOT, 50, "Tests passed"),
    "failed": Style(_SQUARE, 50, "Tests failed"),
    "steered": Style(_SQUARE, 10, "Corrected or interrupted the model"),
    "refused": Style(_BAR, 30, "Refused by the candidate"),
    "error": Style(_SQUARE, 70, "Call failed"),
}


class EpochSeconds(Func):
    template = "FLOOR(EXTRACT(EPOCH FROM %(expressions)s))::bigint"
    output_field = BigIntegerField()

    def as_sqlite(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        template = "CAST((julianday(%(expressions)s) - 2440587.5) * 86400 + 0.0005 AS INTEGER)"
        return self.as_sql(compiler, connection, template=template, **extra)


class Event(NamedTuple):
    style: str
    second: int
    times: int
    url: str
    sequence: int = 0


@dataclass
class Timeline:
    marks: SafeString
    # Positions and widths are percentages of the line.
    gaps: list[dict[str, Any]]
    ticks: list[tuple[float, str]]
    spend_outline: str


class Axis:
    """Maps a second to a percentage, with long silences narrowed."""

    def __init__(self, seconds: list[int], idle: float) -> None:
        self.seconds = sorted(set(seconds))
        steps = [b - a for a, b in zip(self.seconds, self.seconds[1:], strict=False)]
        widest = max(sum(step for step in steps if step <= idle) * MAX_GAP, idle)
        widths = [min(step, widest) for step in steps]
        self.drawn_seconds = whole = sum(widths)
        self.places = [100 * x / whole for x in accumulate(widths, initial=0)] if whole else [50.0]
        self.gaps = [
            {"x": round(self.places[i], 2), "width": round(100 * widths[i] / whole, 2), "s": step}
            for i, step in enumerate(steps)
            if step > idle
        ]

    def place(self, second: int) -> float:
        return round(_between(second, self.seconds, self.places), 2)

    def ticks(self, start: int) -> list[int]:
        """Both ends, and between them round times since `start`."""
        least = self.drawn_seconds / TICKS
        step = next((step for step in TICK_SECONDS if step >= least), TICK_SECONDS[-1])
        ticks = self.seconds[:1]
        while len(self.seconds) > 1:
            earliest = _between(self.place(ticks[-1]) + TICK_ROOM, self.places, self.seconds)
            second = start + max(ceil((earliest - start) / step), 0) * step
            if self.place(second) > 100 - TICK_ROOM:
                return [*ticks, self.seconds[-1]]
            ticks.append(second)
        return ticks


def _between(value: float, known: Sequence[float], mapped: Sequence[float]) -> float:
    """Linear interpolation, level beyond the ends."""
    index = bisect_right(known, value) - 1
    if index < 0 or index + 1 == len(known):
        return mapped[max(index, 0)]
    share = (value - known[index]) / (known[index + 1] - known[index])
    return mapped[index] + share * (mapped[index + 1] - mapped[index])


def draw(enrollment: Enrollment, summary: Summary, session_url: str, failures_url: str) -> Timeline:
    slot = max(summary.active_seconds // SLOTS, 1)
    events = _turn_events(enrollment, slot, session_url)
    calls = list(
        Exchange.objects.filter(account=enrollment.account_id)
        .values(slot=EpochSeconds("started_at") / slot)
        .annotate(
            second=Min(EpochSeconds("started_at")),
            cost=Sum("cost_micros", default=0),
            failed=Count("pk", filter=FAILED),
            end=Max(EpochSeconds("started_at") + Coalesce("response_time_ms", 0) / 1000),
        )
        .order_by("slot")
        .values_list("second", "end", "cost", "failed")
    )
    events += [Event("error", call[0], call[3], failures_url) for call in calls if call[3]]
    seconds = [event.second for event in events] + [int(s) for call in calls for s in call[:2]]
    start = (
        int(enrollment.started_at.timestamp()) if enrollment.started_at else min(seconds, default=0)
    )
    axis = Axis([*seconds, start], max(MIN_GAP_SECONDS, slot))
    clock = Clock.of(enrollment)

    def told(second: float) -> str:
        # Slots hold whole seconds, and Start may fall within one.
        return clock(datetime.fromtimestamp(second + 0.999999, UTC))

    order = list(_STYLES)
    events.sort(key=lambda event: (order.index(event.style), event.second))
    return Timeline(
        marks=mark_safe("".join(_mark(e, axis.place(e.second), told(e.second)) for e in events)),
        gaps=[
            gap | {"middle": gap["x"] + gap["width"] / 2, "length": formatting.duration(gap["s"])}
            for gap in axis.gaps
        ],
        ticks=[(axis.place(second), told(second)) for second in axis.ticks(start)],
        spend_outline=_spend_outline([(axis.place(call[0]), call[2]) for call in calls]),
    )


def _turn_events(enrollment: Enrollment, slot: int, session_url: str) -> list[Event]:
    drawn = Q(kind__in=[Turn.Kind.PROMPT, Turn.Kind.EDIT]) | TEST_RAN | ~Q(signal="")
    groups = (
        enrollment.turns.filter(drawn)
        .values("kind", "signal", "applied", "passed", slot=EpochSeconds("at") / slot)
        .annotate(second=Min(EpochSeconds("at")), times=Count("pk"), first=Min("sequence"))
        .order_by()
    )
    return [
        Event(_style(g), g["second"], g["times"], f"{session_url}?at={g['first']}", g["first"])
        for g in groups
    ]


def _style(group: dict[str, Any]) -> str:
    if group["signal"] == Turn.Signal.REFUSAL:
        return "refused"
    if group["kind"] == Turn.Kind.EDIT:
        return "unapplied" if group["applied"] is False else "edit"
    if group["signal"]:
        return "steered"
    if group["kind"] == Turn.Kind.PROMPT:
        return "prompt"
    return {True: "passed", False: "failed", None: "test"}[group["passed"]]


def _mark(event: Event, x: float, time: str) -> str:
    shape, y, words = _STYLES[event.style]
    times = f" ({event.times})" if event.times > 1 else ""
    target = f' data-at="{event.sequence}" data-x="{x}"' if event.sequence else ""
    # Out of the tab order: the outline and the shortcuts reach the same turns by keyboard.
    return (
        f'<a class="{event.style}" href="{escape(event.url)}" tabindex="-1"{target}>'
        f"<title>{time} · {words}{times}</title>{shape.format(x=x, y=y)}</a>"
    )


def _spend_outline(costs: list[tuple[float, int]]) -> str:
    """A rising staircase in a box of 100 by 100."""
    whole = sum(cost for _, cost in costs)
    if not whole:
        return ""
    spent = accumulate(cost for _, cost in costs)
    steps = (f"H{x}V{100 - 100 * s / whole:.1f}" for (x, _), s in zip(costs, spent, strict=True))
    return f"M0 100{''.join(steps)}H100V100Z"
