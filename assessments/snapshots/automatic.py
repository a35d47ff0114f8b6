"""At the deadline, submits the last snapshot of a candidate who has submitted nothing.

Their state stays `expired`: they did not submit, and may still be given time or send late work.
"""

import logging

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from assessments import audit
from assessments.enrollment.terms import records_workspace
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.snapshots import Snapshot, SnapshotState
from assessments.models.submission import Submission
from assessments.snapshots.attribution import refresh, stale
from assessments.snapshots.projects import snapshot_project, starting_tree
from assessments.submission.patching import write_diff
from assessments.submission.starters import intake_for
from assessments.submission.submit import latest_submission, next_version, wake_readers
from proxy.archive.codec import DamagedBody

logger = logging.getLogger(__name__)

_BATCH = 50


def will_submit_automatically(enrollment: Enrollment) -> bool:
    """Whether to tell the candidate so, before their deadline."""
    timed = enrollment.deadline if enrollment.started_at else enrollment.assessment.duration_minutes
    working = enrollment.state in (State.CONSENTED, State.STARTED)
    return bool(timed and working and records_workspace(enrollment))


def submit_due() -> None:
    """Runs again for a candidate whenever a snapshot arrives late, or their deadline moves."""
    for state in _due().select_related("enrollment__assessment").defer("checkpoint")[:_BATCH]:
        try:
            _consider(state)
        except Conflict:
            logger.info("The snapshots of %s were erased or rewritten.", state.pk)
        except (DamagedBody, Refused) as damage:
            logger.error("The last snapshot of %s cannot be submitted. %s", state.pk, damage)
            _mark_considered(state)


def _due() -> QuerySet[SnapshotState]:
    expired = SnapshotState.objects.filter(
        enrollment__state=State.EXPIRED,
        enrollment__deadline__isnull=False,
        enrollment__revoked_at=None,
        enrollment__restricted_at=None,
        enrollment__content_erased_at=None,
    )
    return expired.exclude(considered=F("received"), considered_deadline=F("enrollment__deadline"))


def _consider(state: SnapshotState) -> None:
    enrollment, deadline = state.enrollment, state.enrollment.deadline
    refresh(enrollment.pk, wait=True)
    if stale().filter(pk=enrollment.pk).exists():
        return
    # A step with no origin is a bare commit, perhaps in a worktree that holds none of the work.
    changes = enrollment.snapshots.filter(number__gt=0, taken_at__lte=deadline).exclude(origin="")
    last = changes.order_by("number").last()
    diff = write_diff(starting_tree(enrollment), snapshot_project(last)) if last else b""
    # A passage that is being removed may still be in the snapshot.
    intake = intake_for(enrollment)
    diff = diff and intake.diff(diff)
    with transaction.atomic():
        enrollment.lock_and_reload()
        if enrollment.deadline != deadline or not _due().filter(pk=state.pk).exists():
            return
        if intake.is_outdated():
            return
        _mark_considered(state)
        standing = latest_submission(enrollment)
        if standing and (not standing.automatic or standing.snapshot == last):
            return
        enrollment.submissions.standing().update(superseded_at=timezone.now())
        if last and diff:
            _submit(enrollment, last, diff)


def _submit(enrollment: Enrollment, snapshot: Snapshot, diff: bytes) -> None:
    submission = Submission.objects.create(
        enrollment=enrollment,
        version=next_version(enrollment),
        diff=diff,
        submitted_at=enrollment.deadline or snapshot.taken_at,
        automatic=True,
        snapshot=snapshot,
    )
    detail = f"version {submission.version}"
    audit.record(audit.SYSTEM, "last_snapshot_taken_at_deadline", enrollment, detail)
    wake_readers(submission)


def _mark_considered(state: SnapshotState) -> None:
    considered = {"considered": state.received, "considered_deadline": state.enrollment.deadline}
    SnapshotState.objects.filter(pk=state.pk).update(**considered)
