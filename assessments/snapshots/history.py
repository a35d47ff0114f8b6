"""Reading a candidate's snapshots as numbered steps. Nothing here is masked."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from uuid import UUID

from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments.enrollment.standing import work_ended_at
from assessments.enrollment.terms import records_workspace
from assessments.lib.formatting import first_few
from assessments.lib.trees import Tree
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import ChangeOrigin, OwnTestRun, Snapshot
from assessments.snapshots.attribution import refresh
from assessments.snapshots.line_origins import FROM_THE_START, Mark, stored_marks
from assessments.snapshots.store import snapshot_tree
from assessments.submission.comparing import text_lines

# The script reports that it is watching about every 30 seconds.
MIN_GAP = timedelta(seconds=60)
_PATHS_NAMED = 3
OUTSIDE = (ChangeOrigin.OUTSIDE, ChangeOrigin.MIXED)
ORIGIN_WORDS = {
    "agent": "Changed through the agent",
    "outside": "Changed outside the agent",
    "mixed": "Changed partly through the agent",
}


@dataclass(frozen=True)
class LineOrigin:
    origin: Literal["start", "agent", "outside"]
    number: int = 0
    snapshot_id: UUID | None = None
    at: datetime | None = None
    turn_id: UUID | None = None
    prompt_id: UUID | None = None
    # No recorded text explains the line. It appeared while that turn's command was running.
    by_timing: bool = False


@dataclass(frozen=True)
class Gap:
    start: datetime
    end: datetime


@dataclass(frozen=True)
class Event:
    kind: Literal["outside", "commit", "test_run"]
    at: datetime
    id: UUID
    text: str
    snapshot: Snapshot | None = None
    test_run: OwnTestRun | None = None


def steps(enrollment: Enrollment) -> QuerySet[Snapshot]:
    """The snapshots that hold a change or a commit, once attribution is up to date."""
    refresh(enrollment.pk, wait=True)
    return enrollment.snapshots.filter(number__gt=0).order_by("number")


def step(enrollment: Enrollment, number: int) -> Snapshot | None:
    """0 is the starting point."""
    refresh(enrollment.pk, wait=True)
    return enrollment.snapshots.filter(number=number).first() if 0 <= number < 2**31 else None


def last_step(enrollment: Enrollment) -> Snapshot | None:
    return steps(enrollment).last()


def line_origins(snapshot: Snapshot, path: str, tree: Tree | None = None) -> list[LineOrigin]:
    """One for each line. Pass the snapshot's tree if it is at hand."""
    tree = tree or snapshot_tree(snapshot)
    if path not in tree.files:
        return []
    marks = stored_marks(snapshot.enrollment_id, tree.files[path].digest, snapshot.number or 0)
    if marks is None:
        marks = [FROM_THE_START] * len(text_lines(tree.read(path)) or [])
    numbers = {mark.number for mark in marks}
    rows = Snapshot.objects.filter(enrollment=snapshot.enrollment_id, number__in=numbers)
    brought = {row[0]: row for row in rows.values_list("number", "pk", "taken_at", "sources")}

    def origin(mark: Mark) -> LineOrigin:
        if not mark.number or mark.number not in brought:
            return LineOrigin("start")
        _, pk, at, sources = brought[mark.number]
        if not 0 < mark.source <= len(sources):
            return LineOrigin("outside", mark.number, pk, at)
        turn, prompt, by_timing = sources[mark.source - 1]
        return LineOrigin(
            "agent", mark.number, pk, at, UUID(turn), prompt and UUID(prompt), by_timing
        )

    origins = {mark: origin(mark) for mark in set(marks)}
    return [origins[mark] for mark in marks]


def gaps(enrollment: Enrollment) -> list[Gap]:
    """When the script was not watching, between Start and the end of the work."""
    periods = list(enrollment.watch_periods.values_list("started_at", "ended_at"))
    if not enrollment.started_at or not (periods or records_workspace(enrollment)):
        return []
    end = work_ended_at(enrollment) or timezone.now()
    found, reached = [], enrollment.started_at
    for since, until in [*periods, (end, end)]:
        if min(since, end) - reached > MIN_GAP:
            found.append(Gap(reached, min(since, end)))
        reached = max(reached, until)
    return found


def outside_or_committed(enrollment: Enrollment) -> QuerySet[Snapshot]:
    """The steps that hold something which no turn tells."""
    return steps(enrollment).filter(Q(origin__in=OUTSIDE) | Q(commit__isnull=False))


def events(enrollment: Enrollment) -> list[Event]:
    """What the transcript lacks, oldest first."""
    snapshots, runs = outside_or_committed(enrollment), enrollment.own_test_runs.all()
    found = []
    for snapshot in snapshots.prefetch_related("changes"):
        at, pk = snapshot.taken_at, snapshot.pk
        if paths := [c.path for c in snapshot.changes.all() if c.origin in OUTSIDE]:
            found.append(Event("outside", at, pk, first_few(paths, _PATHS_NAMED), snapshot))
        if snapshot.commit:
            found.append(Event("commit", at, pk, snapshot.commit["message"], snapshot))
    found += [Event("test_run", run.ended_at, run.pk, run.command, test_run=run) for run in runs]
    return sorted(found, key=lambda event: event.at)
