"""When a session is analysed, by whom, and how the result is stored."""

import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from time import monotonic, sleep
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessments.access import CONTENT_IS_OPEN
from assessments.insights import consent_and_budget
from assessments.insights.chunks import stretches
from assessments.insights.deriving import Deriving
from assessments.lib.errors import Conflict
from assessments.lib.leases import Lease
from assessments.lib.task_queue import wake
from assessments.llm.errors import ModelError
from assessments.llm.roles import is_assigned, target_for
from assessments.models.enrollment import Enrollment, State
from assessments.models.insights import Analysis, Observation
from assessments.models.llm import Role
from assessments.models.snapshots import OwnTestRun, Snapshot
from assessments.models.turn import Turn

TASK = "hermes.insights.analyse"
# Longer than one call with all its attempts. It is renewed before each call.
LEASE = Lease("lease_until", timedelta(minutes=15))
MAX_CRASHES = 3
# Leaves the background queue's other threads to mail, webhooks and the judge.
MAX_AT_ONCE = 3
# A session in progress is read again after this many turns, or after a pause.
GROWTH_TURNS = 40
PAUSE = timedelta(minutes=5)


class _OutOfTime(Exception):
    pass


class _LeaseLost(Exception):
    """The analysis was erased, or taken over by another worker."""


def request_analysis(enrollment: Enrollment) -> None:
    if reason := consent_and_budget.obstacle(enrollment, Role.SUMMARY):
        raise Conflict(reason)
    with transaction.atomic():
        consent_and_budget.require_consent([enrollment], lock=True)
        wanted = {"requested_at": timezone.now(), "error": "", "attempts": 0}
        Analysis.objects.update_or_create(enrollment=enrollment, defaults=wanted)


def state_of(analysis: Analysis | None) -> str:
    if analysis is None:
        return "none"
    if analysis.requested_at:
        return "running"
    return "failed" if analysis.error else "done"


def sweep() -> None:
    """Ask for analysis of sessions that have grown, and wake the worker for all that waits."""
    if is_assigned(Role.SUMMARY):
        for enrollment in _grown():
            with suppress(Conflict):
                request_analysis(enrollment)
    wake_waiting()


def wake_waiting() -> None:
    free = MAX_AT_ONCE - Analysis.objects.filter(LEASE.held()).count()
    for pk in _waiting().order_by("requested_at").values_list("pk", flat=True)[: max(free, 0)]:
        wake(TASK, pk)


def run(enrollment_id: UUID, *, seconds: float = math.inf) -> bool:
    """Do a requested analysis; False if another has it. After `seconds`, the rest waits."""
    lease = LEASE.take(_waiting().filter(pk=enrollment_id), attempts=F("attempts") + 1)
    if not lease:
        return False
    held = Analysis.objects.filter(pk=enrollment_id, lease_until=lease)
    if analysis := held.select_related("enrollment__assessment").first():
        _Run(analysis, monotonic() + seconds).go()
    return True


def run_or_await(enrollment_id: UUID, *, seconds: float) -> None:
    """As `run`, but a worker that has the analysis already is waited for."""
    deadline = monotonic() + seconds
    unfinished = Analysis.objects.filter(pk=enrollment_id, requested_at__isnull=False)
    while not run(enrollment_id, seconds=deadline - monotonic()):
        if monotonic() > deadline or not unfinished.exists():
            return
        sleep(0.25)


def _waiting() -> QuerySet[Analysis]:
    removing = Enrollment.objects.filter(pk=OuterRef("pk"), removing_passage=True)
    return Analysis.objects.filter(LEASE.free(), ~Exists(removing), requested_at__isnull=False)


def _grown() -> QuerySet[Enrollment]:
    last = Turn.objects.filter(enrollment=OuterRef("pk")).order_by("-sequence")[:1]
    # Work after the last turn is read once the candidate has finished.
    ended = ~Q(state__in=[State.CONSENTED, State.STARTED])
    theirs, read_at = (
        Q(enrollment=OuterRef("pk")),
        Coalesce(OuterRef("analysis__finished_at"), OuterRef("invited_at")),
    )
    snapshots = Snapshot.objects.filter(theirs, received_at__gt=read_at, is_start=False)
    runs = OwnTestRun.objects.filter(theirs, ended_at__gt=read_at)
    return (
        Enrollment.objects.filter(
            CONTENT_IS_OPEN,
            assessment__model_analysis=True,
            consents__terms__model_analysis=True,
            analysis__requested_at=None,
        )
        .alias(
            new=Subquery(last.values("sequence")) - Coalesce("analysis__turn_count", 0),
            last_at=Subquery(last.values("at")),
        )
        .filter(Q(new__gt=0) | Q(new__lt=0) | (ended & (Q(Exists(snapshots)) | Q(Exists(runs)))))
        .filter(ended | Q(new__gte=GROWTH_TURNS) | Q(last_at__lt=timezone.now() - PAUSE))
        .distinct()
        .prefetch_related("assessment", "consents")
    )


class _Run:
    def __init__(self, analysis: Analysis, deadline: float) -> None:
        self.analysis = analysis
        self.enrollment = analysis.enrollment
        self.deadline = deadline

    def go(self) -> None:
        turn_count = self.enrollment.turns.values_list("sequence", flat=True).last() or 0
        error = ""
        try:
            if self.analysis.attempts > MAX_CRASHES:
                raise Conflict(f"The analysis was interrupted {MAX_CRASHES} times.")
            self._derive()
        except _LeaseLost:
            return
        except _OutOfTime:
            self._ours().update(lease_until=None, attempts=0)
            return
        except (Conflict, ModelError) as problem:
            error = str(problem)
        with transaction.atomic():
            # A request made during the run is left standing.
            self._ours().filter(requested_at=self.analysis.requested_at).update(requested_at=None)
            self._ours().update(
                lease_until=None,
                attempts=0,
                error=error,
                turn_count=turn_count,
                finished_at=timezone.now(),
            )

    def _derive(self) -> None:
        deriving = Deriving(self.enrollment, target_for(Role.SUMMARY))
        stored = self.enrollment.observations
        explicit = stored.filter(kind=Observation.Kind.EXPLICIT)
        ends = set(self.analysis.stretch_ends)
        for stretch in stretches(self.enrollment, deriving.stretch_room, ends.copy()):
            ends.add(str(stretch[-1].turn.pk))
            self._before_call(stretch_ends=sorted(ends))
            found = deriving.observe(stretch)
            turn_ids = [str(shown.turn.pk) for shown in stretch]
            with self._writing(dropped=dict(deriving.dropped), model=deriving.target.model):
                _replace(explicit.filter(turn_ids__0__in=turn_ids), found)
        for batch in deriving.batches:
            self._before_call()
            deriving.reflect(batch)
        with self._writing(dropped=dict(deriving.dropped)):
            _replace(stored.all(), [*deriving.numbered.values(), *deriving.opinions()])

    def _before_call(self, **changes: object) -> None:
        if monotonic() > self.deadline:
            raise _OutOfTime
        lease = timezone.now() + LEASE.length
        with self._writing(lease_until=lease, **changes):
            self.analysis.lease_until = lease

    @contextmanager
    def _writing(self, **changes: object) -> Iterator[None]:
        """A transaction that cannot bring back what an erasure or withdrawal has closed."""
        with transaction.atomic():
            consent_and_budget.require_consent([self.enrollment], lock=True)
            if not self._ours().update(**changes):
                raise _LeaseLost
            yield

    def _ours(self) -> QuerySet[Analysis]:
        return Analysis.objects.filter(pk=self.analysis.pk, lease_until=self.analysis.lease_until)


def _replace(old: QuerySet[Observation], new: list[Observation]) -> None:
    """An observation that is made again keeps its row, and so its flags."""
    old.exclude(pk__in=[observation.pk for observation in new]).delete()
    Observation.objects.bulk_create(
        new,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["position", "quote", "premise_ids", "model", "prompt_version"],
    )
