"""Checks over a session: the snapshots that have a result, and the steps between them."""

from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from assessments.checks.reference import Reference, plan_of, reference_for, runs_by_tree
from assessments.models.checks import CheckRun
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.snapshots import history


@dataclass(frozen=True)
class Point:
    snapshot_id: UUID
    number: int
    at: datetime
    # None unless the state is "done".
    passed: int | None
    state: str


@dataclass(frozen=True)
class Step:
    """A snapshot that passed other tests than the last one known before it, in its worktree."""

    snapshot_id: UUID
    number: int
    at: datetime
    before: int
    after: int
    # The number of tests, by requirement. `mended` pass again after they were broken.
    broke: dict[str, int]
    mended: dict[str, int]
    # Requirements that are met in full here for the first time.
    met: list[str]
    # False if unknown snapshots lie just before it: the change may have come in any of them, and
    # so no origin, prompt or turn is given.
    exact: bool
    origin: str
    prompt_id: UUID | None
    turn_id: UUID | None


@dataclass(frozen=True)
class Curve:
    total: int
    # What the starter passes.
    start: int | None
    # Oldest first. A number from 1 to `last_number` that has no point is unknown.
    points: list[Point]
    steps: list[Step]
    last_number: int
    # Whether more runs are to come.
    pending: bool
    # Requirements that the starter or a checked snapshot meets.
    ever_met: frozenset[str]


def curve(enrollment: Enrollment) -> Curve | None:
    """None without checks or snapshots. Its cost follows the runs, which are limited."""
    if (plan := plan_of(enrollment)) is None:
        return None
    listed = history.steps(enrollment)
    last_number = listed.order_by("number").values_list("number", flat=True).last()
    if not last_number:
        return None
    reference, runs = reference_for(plan.task_version), runs_by_tree(plan)
    fields = ("number", "taken_at", "tree_hash", "worktree", "origin", "prompt_id", "turn_id")
    found = listed.filter(tree_hash__in=runs).only(*fields, "previous_id", "enrollment_id")
    known = [(snapshot, runs[snapshot.tree_hash]) for snapshot in found]
    tracker = _Tracker(reference, history.step(enrollment, 0))
    steps = [step for snapshot, run in known if (step := tracker.follow(snapshot, run.passing))]
    return Curve(
        total=len(reference.names),
        start=reference.starter_passing.count("1") if reference.starter_passing else None,
        points=[_point(snapshot, run) for snapshot, run in known],
        steps=steps,
        last_number=last_number,
        pending=plan.planned_snapshots is None,
        ever_met=frozenset(tracker.ever_met),
    )


def _point(snapshot: Snapshot, run: CheckRun) -> Point:
    passed = run.passing.count("1") if run.state == CheckRun.State.DONE else None
    return Point(snapshot.pk, snapshot.number or 0, snapshot.taken_at, passed, run.state)


class _Tracker:
    """Follows which tests pass, one known snapshot after another."""

    def __init__(self, reference: Reference, start: Snapshot | None) -> None:
        self.reference = reference
        self.by_snapshot: dict[UUID | None, set[str]] = {}
        self.by_worktree: dict[str, set[str]] = {}
        self.broken: set[str] = set()
        self.ever_met: set[str] = set()
        if reference.starter_passing:
            passed = self.reference.passed(reference.starter_passing)
            self.by_snapshot[start.pk if start else None] = self.by_worktree[""] = passed
            self._newly_met(passed)

    def follow(self, snapshot: Snapshot, passing: str) -> Step | None:
        if not passing:
            return None
        now = self.reference.passed(passing)
        exact = snapshot.previous_id in self.by_snapshot
        last_known = self.by_worktree.get(snapshot.worktree, self.by_worktree.get(""))
        before = self.by_snapshot.get(snapshot.previous_id, last_known)
        self.by_snapshot[snapshot.pk] = self.by_worktree[snapshot.worktree] = now
        met = self._newly_met(now)
        if before is None or before == now:
            return None
        mended = (now - before) & self.broken
        self.broken = (self.broken - mended) | (before - now)
        return Step(
            snapshot_id=snapshot.pk,
            number=snapshot.number or 0,
            at=snapshot.taken_at,
            before=len(before),
            after=len(now),
            broke=self._by_requirement(before - now),
            mended=self._by_requirement(mended),
            met=met,
            exact=exact,
            origin=snapshot.origin if exact else "",
            prompt_id=snapshot.prompt_id if exact else None,
            turn_id=snapshot.turn_id if exact else None,
        )

    def _newly_met(self, passed: set[str]) -> list[str]:
        met = [name for name in self.reference.met_by(passed) if name not in self.ever_met]
        self.ever_met.update(met)
        return met

    def _by_requirement(self, tests: set[str]) -> dict[str, int]:
        groups = self.reference.requirements.items()
        return {name: count for name, group in groups if (count := len(tests.intersection(group)))}
