"""Keeps the derived part of snapshots up to date, as snapshots and turns arrive in any order.

Each run goes on from a checkpoint that lies a little in the past. Whatever arrives from before
the checkpoint makes it start again from the first snapshot.
"""

import logging
import time
import zlib
from datetime import datetime, timedelta
from uuid import UUID

import msgspec
from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from assessments.lib.errors import Conflict
from assessments.lib.leases import Lease
from assessments.lib.task_queue import wake
from assessments.models.snapshots import Snapshot, SnapshotChange, SnapshotState
from assessments.models.turn import Derivation, Turn
from assessments.snapshots.replay import Progress, Replay
from assessments.submission.submit import CHECKS_TASK
from proxy.archive.codec import DamagedBody

logger = logging.getLogger(__name__)

# Raise it when the rules change, so that stored results are worked out again.
VERSION = 1
# By then the turns behind a snapshot have usually arrived.
SETTLES_AFTER = timedelta(seconds=30)
LEASE = Lease("lease_until", timedelta(seconds=30))
MAX_WAIT_SECONDS = 3
_BATCH_ROWS = 200
_SWEEP_SECONDS = 20
_DERIVED = ["number", "previous", "origin", "added", "removed", "turn_id", "prompt_id", "sources"]


def stale() -> QuerySet[SnapshotState]:
    current = Q(
        attributed=F("received"),
        turn_revision=Coalesce("enrollment__derivation__revision", 0),
        attribution_version=VERSION,
    )
    held = SnapshotState.objects.filter(enrollment__content_erased_at=None, received__gt=0)
    return held.exclude(current)


def refresh_stale() -> None:
    stop = time.monotonic() + _SWEEP_SECONDS
    for enrollment_id in stale().order_by("?").values_list("pk", flat=True):
        refresh(enrollment_id)
        if time.monotonic() > stop:
            return


def refresh(enrollment_id: UUID, *, wait: bool = False) -> None:
    """One query if there is nothing to do. With `wait`, another's run is given a few seconds."""
    stop = time.monotonic() + MAX_WAIT_SECONDS
    while stale().filter(pk=enrollment_id).exists():
        if lease := LEASE.take(SnapshotState.objects.filter(pk=enrollment_id)):
            try:
                _Run(enrollment_id, lease).go()
            except Conflict:
                logger.info("The snapshots of %s were erased or rewritten.", enrollment_id)
            except DamagedBody as damage:
                logger.error("The snapshots of %s cannot be attributed. %s", enrollment_id, damage)
            return
        if not wait or time.monotonic() > stop:
            return
        time.sleep(0.05)


def forget(enrollment_id: UUID) -> None:
    """Make the next run start from the first snapshot, and stop one that is under way."""
    SnapshotState.objects.filter(pk=enrollment_id).update(attribution_version=0, lease_until=None)


class _Run:
    def __init__(self, enrollment_id: UUID, lease: datetime) -> None:
        self.enrollment_id, self.lease = enrollment_id, lease
        self.snapshots = Snapshot.objects.filter(enrollment=enrollment_id)

    def go(self) -> None:
        state = self._ours().first()
        if state is None:
            return
        derivations = Derivation.objects.filter(pk=self.enrollment_id)
        revision = derivations.values_list("revision", flat=True).first() or 0
        progress = self._checkpoint(state, revision)
        if not progress.passed:
            # A run that is cut short from here on must not leave the old checkpoint standing.
            self._save([], [], checkpoint=b"")
        checkpoint = self._replay(progress)
        with transaction.atomic():
            self._save([], [], checkpoint=zlib.compress(checkpoint, 1))
            start = [progress.start_id] if progress.start_id else []
            self.snapshots.filter(number=0).exclude(pk__in=start).update(number=None)
            self.snapshots.filter(pk__in=start).update(number=0)
            self._ours().update(
                attributed=state.received,
                turn_revision=revision,
                attribution_version=VERSION,
                lease_until=None,
            )
            if state.received > state.attributed and state.enrollment.task_version_id:
                wake(CHECKS_TASK, self.enrollment_id)

    def _replay(self, progress: Progress) -> bytes:
        """Returns the new checkpoint."""
        replay = Replay(self.enrollment_id, progress)
        after = Q(taken_at__gt=progress.until) if progress.until else Q()
        settled_at, checkpoint = timezone.now() - SETTLES_AFTER, b""
        snapshots: list[Snapshot] = []
        changes: list[SnapshotChange] = []
        for snapshot in list(self.snapshots.filter(after)):
            if not checkpoint and snapshot.taken_at > settled_at:
                checkpoint = msgspec.msgpack.encode(progress)
            snapshots.append(snapshot)
            changes += replay.step(snapshot)
            if len(snapshots) + len(changes) >= _BATCH_ROWS or self._half_gone():
                self._save(snapshots, changes)
                snapshots, changes = [], []
        self._save(snapshots, changes)
        return checkpoint or msgspec.msgpack.encode(progress)

    def _checkpoint(self, state: SnapshotState, revision: int) -> Progress:
        if not state.checkpoint or state.attribution_version != VERSION:
            return Progress()
        progress = msgspec.msgpack.decode(zlib.decompress(state.checkpoint), type=Progress)
        if not progress.until or revision < state.turn_revision:
            return Progress()
        if self.snapshots.filter(taken_at__lte=progress.until).count() != progress.passed:
            return Progress()
        turns = Turn.objects.filter(enrollment=self.enrollment_id)
        revised = turns.filter(revision__gt=state.turn_revision)
        touched = Turn.objects.filter(
            Q(pk__in=revised.values("pk")) | Q(pk__in=revised.values("call_turn_id")),
            kind__in=(Turn.Kind.EDIT, Turn.Kind.COMMAND),
            exchange__started_at__lte=progress.until,
        )
        return Progress() if touched.exists() else progress

    @transaction.atomic
    def _save(
        self, snapshots: list[Snapshot], changes: list[SnapshotChange], **state: object
    ) -> None:
        if not (renewed := LEASE.renew(self._ours(), **state)):
            raise Conflict("Another run has taken over.")
        self.lease = renewed
        SnapshotChange.objects.filter(snapshot__in=snapshots).delete()
        Snapshot.objects.bulk_create(
            snapshots, update_conflicts=True, unique_fields=["id"], update_fields=_DERIVED
        )
        SnapshotChange.objects.bulk_create(changes)

    def _half_gone(self) -> bool:
        return timezone.now() > self.lease - LEASE.length / 2

    def _ours(self) -> QuerySet[SnapshotState]:
        return SnapshotState.objects.filter(pk=self.enrollment_id, lease_until=self.lease)
