"""Decides what is queued: a task's trial, every submission, and a few telling snapshots."""

import logging
from collections.abc import Hashable, Iterable
from itertools import zip_longest

from django.db import DatabaseError, transaction
from django.db.models import Exists, F, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce

from assessments import audit
from assessments.access import CONTENT_IS_OPEN
from assessments.authoring import versions
from assessments.checks import bisection
from assessments.checks.reference import current_runs, plan_of, reference_for, runs_by_tree
from assessments.lib.errors import Conflict
from assessments.lib.task_queue import wake
from assessments.models.assessment import Assessment
from assessments.models.checks import TRIAL_KINDS, UNFINISHED, CheckPlan, CheckRun
from assessments.models.enrollment import Enrollment, State
from assessments.models.snapshots import Snapshot, SnapshotState
from assessments.models.submission import Submission
from assessments.models.task import TaskVersion
from assessments.snapshots.projects import submission_tree

logger = logging.getLogger(__name__)

PLAN_TASK = "hermes.checks.plan"
SWEEP_TASK = "hermes.checks.sweep"

Kind = CheckRun.Kind


def wake_sweep() -> None:
    wake(SWEEP_TASK)


def sweep() -> None:
    queue_trials()
    plan_each(due_for_planning())


def queue_trials() -> None:
    """For each version of a task that has checks and has had no trial."""
    tried = CheckRun.objects.filter(task_version=OuterRef("pk"), kind=Kind.STARTER)
    for version in TaskVersion.objects.filter(~Exists(tried)).exclude(command=""):
        _queue_trial(version, 1)


def plan_by_id(enrollment_id: str) -> None:
    plan_each(Enrollment.objects.filter(pk=enrollment_id))


def plan_each(enrollments: Iterable[Enrollment]) -> None:
    for enrollment in enrollments:
        try:
            plan_candidate(enrollment)
        except DatabaseError:
            raise
        except Exception:
            # One candidate's damaged data must not stop everyone's checks.
            logger.exception("The checks of %s could not be queued", enrollment)


def plan_candidate(enrollment: Enrollment) -> None:
    """Queue their submissions, and one snapshot at a time. A repeated call adds nothing."""
    plan = plan_of(enrollment)
    if plan is None or not _open().filter(pk=enrollment.pk).exists():
        return
    attributed = SnapshotState.objects.filter(pk=enrollment.pk).values_list("attributed", flat=True)
    seen = attributed.first() or 0
    unqueued = enrollment.submissions.exclude(check_runs__round=plan.round).defer("origins")
    jobs = [
        _job(plan, Kind.SUBMISSION, submission_tree(submission).hash, submission=submission)
        for submission in unqueued
    ]
    reference = reference_for(plan.task_version)
    waiting = bool(jobs) or current_runs(plan).filter(state__in=UNFINISHED).exists()
    if reference.names and not waiting:
        jobs += _next_snapshot(enrollment, plan, reference.starter_passing)
    settled = reference.finished and not (waiting or jobs)

    with transaction.atomic():
        # Rebuilding trees takes too long to hold the lock, so look again under it.
        if not _open().select_for_update(of=["self"]).filter(pk=enrollment.pk).exists():
            return
        stored, _ = CheckPlan.objects.get_or_create(
            enrollment=enrollment, defaults={"task_version": plan.task_version}
        )
        if (stored.round, stored.task_version_id) == (plan.round, plan.task_version_id):
            CheckRun.objects.bulk_create(jobs, ignore_conflicts=True)
            CheckPlan.objects.filter(pk=stored.pk, round=plan.round).update(
                planned_snapshots=seen if settled else None, planned_state=enrollment.state
            )


def with_unqueued_submissions() -> QuerySet[Enrollment]:
    return _checked().filter(Exists(_unqueued_submissions()))


def due_for_planning() -> QuerySet[Enrollment]:
    """Those whose wake-up was lost, or whose clock has stopped since they were planned."""
    planned = Q(
        check_plan__planned_snapshots=Coalesce("snapshot_state__attributed", 0),
        check_plan__planned_state=F("state"),
    )
    settled = Enrollment.objects.filter(planned, pk=OuterRef("pk"))
    busy = CheckRun.objects.filter(enrollment=OuterRef("pk"), state__in=UNFINISHED)
    return _checked().filter(Exists(_unqueued_submissions()) | (~Exists(settled) & ~Exists(busy)))


@transaction.atomic
def run_again(assessment: Assessment, actor: audit.Actor) -> int:
    """Start a new round for the trial and every candidate, and return how many of those there are.

    Each gets the newest hidden tests that were written for the brief and starter that they had.
    """
    Assessment.objects.select_for_update(no_key=True).get(pk=assessment.pk)
    checked = list(assessment.task_versions.exclude(command=""))
    if not checked:
        raise Conflict("This assessment's task has no checks.")
    CheckRun.objects.filter(task_version__in=checked, state__in=UNFINISHED).delete()
    count, tried = 0, {checked[-1]}
    for pinned in checked:
        mended = versions.mended(pinned)
        plans = CheckPlan.objects.filter(enrollment__task_version=pinned)
        changed = plans.update(task_version=mended, round=F("round") + 1, planned_snapshots=None)
        unplanned = _open().filter(task_version=pinned, check_plan=None)
        new = [
            CheckPlan(enrollment=enrollment, task_version=mended)
            for enrollment in unplanned
            if plan_of(enrollment)
        ]
        CheckPlan.objects.bulk_create(new, ignore_conflicts=True)
        if changed or new:
            count += changed + len(new)
            tried.add(mended)
    for version in tried:
        trials = version.check_runs.filter(kind__in=TRIAL_KINDS)
        _queue_trial(version, trials.aggregate(last=Max("round", default=0))["last"] + 1)
    audit.record(actor, "checks_run_again", detail=f"{assessment.slug}: {count:,}")
    wake_sweep()
    return count


def _open() -> QuerySet[Enrollment]:
    return Enrollment.objects.filter(CONTENT_IS_OPEN)


def _checked() -> QuerySet[Enrollment]:
    return _open().filter(task_version__in=TaskVersion.objects.exclude(command=""))


def _unqueued_submissions() -> QuerySet[Submission]:
    queued = CheckRun.objects.filter(
        submission=OuterRef("pk"), round=F("enrollment__check_plan__round")
    )
    return Submission.objects.filter(~Exists(queued), enrollment=OuterRef("pk"))


def _queue_trial(version: TaskVersion, round_: int) -> None:
    kinds = TRIAL_KINDS if version.solution_id else [Kind.STARTER]
    trial = [CheckRun(kind=kind, task_version=version, round=round_) for kind in kinds]
    CheckRun.objects.bulk_create(trial, ignore_conflicts=True)


def _job(plan: CheckPlan, kind: int, tree_hash: str, **source: object) -> CheckRun:
    return CheckRun(
        kind=kind,
        task_version=plan.task_version,
        round=plan.round,
        enrollment_id=plan.enrollment_id,
        tree_hash=tree_hash,
        **source,
    )


def _next_snapshot(enrollment: Enrollment, plan: CheckPlan, starter_passing: str) -> list[CheckRun]:
    listed = Snapshot.objects.filter(enrollment=enrollment, number__gt=0)
    # Neighbours are alike only within one worktree.
    rows = list(listed.order_by("worktree", "number").values_list("pk", "tree_hash", "prompt_id"))
    runs = runs_by_tree(plan)
    results: dict[str, Hashable] = {tree: run.passing or run.state for tree, run in runs.items()}
    positions = [bisection.Position(starter_passing)] + [
        bisection.Position(results.get(tree), ends_chapter=following != prompt)
        for (_, tree, prompt), following in zip_longest(rows, [row[2] for row in rows[1:]])
    ]
    spent = current_runs(plan).filter(kind=Kind.SNAPSHOT).count()
    index = bisection.choose(positions, spent, working=enrollment.state == State.STARTED)
    if index is None:
        return []
    snapshot_id, tree_hash, _ = rows[index - 1]
    return [_job(plan, Kind.SNAPSHOT, tree_hash, snapshot_id=snapshot_id)]
