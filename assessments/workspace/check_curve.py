"""The checks that passed over time, drawn under the timeline. Never for a candidate's page."""

from dataclasses import dataclass
from typing import NamedTuple

from assessments.checks.curve import Curve
from assessments.models.enrollment import Enrollment
from assessments.timeline.drawing import Timeline
from assessments.timeline.events import second_of
from assessments.transcript.clock import Clock

HEIGHT = 50
MARGIN = 4


class Dot(NamedTuple):
    """A step at which the result was seen to change."""

    x: float
    y: float
    tone: str
    number: int
    url: str
    title: str


class Level(NamedTuple):
    """A stretch in which the result is known, in a box of 100 by 100."""

    start: float
    end: float
    y: float


@dataclass(frozen=True)
class DrawnCurve:
    total: int
    top: int
    # Paths in the box. `unknown` covers the stretches between levels, and `bridges` crosses them.
    known: str
    area: str
    unknown: str
    bridges: str
    dots: list[Dot]
    # More runs are to come.
    pending: bool
    height: int = HEIGHT

    @property
    def floor(self) -> int:
        return self.top + self.height


def passed_by_step(curve: Curve) -> dict[int, int]:
    """Only the steps whose result is known, in order. Step 0 is the starter."""
    known = {0: curve.start, **{point.number: point.passed for point in curve.points}}
    return {number: passed for number, passed in known.items() if passed is not None}


def draw_curve(
    enrollment: Enrollment, curve: Curve, timeline: Timeline, code_url: str
) -> DrawnCurve | None:
    if not curve.total:
        return None
    top, clock = timeline.height + MARGIN, Clock.of(enrollment)
    known: list[str] = []
    area: list[str] = []
    unknown: list[str] = []
    bridges: list[str] = []
    reached: Level | None = None
    for level in _levels(enrollment, curve, timeline):
        start, end, y = level
        if reached and reached.end == start:
            known.append(f"V{y}H{end}")
        else:
            known.append(f"M{start} {y}H{end}")
            unknown += _box(reached.end if reached else 0, start, 0)
            bridges += [f"M{reached.end} {reached.y}L{start} {y}"] if reached else []
        area += _box(start, end, y)
        reached = level
    unknown += _box(reached.end if reached else 0, 100, 0)
    dots = [
        Dot(
            timeline.axis.place(second_of(step.at)),
            top + HEIGHT * _y(step.after, curve.total) / 100,
            "failed" if step.broke else "passed",
            step.number,
            f"{code_url}{step.snapshot_id}/",
            f"{clock(step.at)} · Checks {step.before} → {step.after}"
            + ("" if step.exact else ", at this step or since the last that was run"),
        )
        for step in curve.steps
    ]
    return DrawnCurve(
        total=curve.total,
        top=top,
        known="".join(known),
        area="".join(area),
        unknown="".join(unknown),
        bridges="".join(bridges),
        dots=dots,
        pending=curve.pending,
    )


def _levels(enrollment: Enrollment, curve: Curve, timeline: Timeline) -> list[Level]:
    """A result holds until the next step, and no longer."""
    passed = passed_by_step(curve)
    times = {point.number: point.at for point in curve.points}
    following = {number + 1 for number in passed} - times.keys()
    rows = enrollment.snapshots.filter(number__in=following).values_list("number", "taken_at")
    times |= {number: at for number, at in rows if number}
    places = {0: 0.0} | {n: timeline.axis.place(second_of(at)) for n, at in times.items() if n}
    return [
        Level(places[number], places.get(number + 1, 100), _y(count, curve.total))
        for number, count in passed.items()
    ]


def _y(passed: int, total: int) -> float:
    # Both ends are kept off the box's edges, which would cut the line in half.
    return round(97 - 94 * passed / total, 1)


def _box(start: float, end: float, y: float) -> list[str]:
    return [f"M{start} {y}H{end}V100H{start}Z"] if end > start else []
