"""Erasure in two steps: `begin` closes everything and writes a receipt, and `finish` deletes.

Every writer checks what `begin` sets, so nothing comes back. Deleting is done in short transactions
and can be repeated, so a crash only delays it. A receipt is finished once the files are wiped.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import timedelta
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.accounts import sync_account
from assessments.enrollment.spend_cap import keep_spend
from assessments.insights.privacy import forget_insights
from assessments.judge.privacy import erase_candidate
from assessments.lib.errors import Conflict
from assessments.lib.leases import Lease
from assessments.lib.task_queue import wake
from assessments.models.enrollment import Enrollment, State
from assessments.models.insights import Question
from assessments.models.retention import ErasureReceipt, Scope
from assessments.models.turn import Turn
from assessments.privacy import inventory, wiping
from assessments.privacy.receipts import new_receipt_id
from assessments.privacy.remarks import mask_mentions
from assessments.snapshots.privacy import erase_snapshots
from proxy.archive.pacing import delete_in_steps, in_steps, paced
from proxy.archive.removal import erase_account

TASK = "hermes.retention.requests"
LEASE = Lease("leased_until", timedelta(seconds=30))
BATCH = 50
RECORDS_PER_STEP = 5
# A usual session is smaller.
MAX_SMALL_ROWS = 2000
HELD = "A legal hold blocks erasure. An admin has to lift it first."

# All that is left of the enrollment. Every other column is emptied.
KEPT_COLUMNS = {
    "id",
    "assessment",
    "account",
    "state",
    "invited_at",
    "invitation_expires_at",
    "content_erased_at",
    "erased_at",
}


@transaction.atomic
def begin(enrollment: Enrollment, scope: str, cause: str, actor: audit.Actor) -> ErasureReceipt:
    enrollment.lock_and_reload()
    if earlier := enrollment.erasure_receipts.filter(scope__in={scope, Scope.RECORD}).first():
        return earlier
    if enrollment.legal_hold:
        raise Conflict(HELD)
    now, receipt_id = timezone.now(), new_receipt_id(enrollment, scope)
    if summary := getattr(enrollment, "summary", None):
        enrollment.last_active_at = summary.last_exchange_at
    enrollment.content_erased_at = enrollment.content_erased_at or now
    if scope == Scope.RECORD:
        enrollment.restricted_at = enrollment.restricted_at or now
    enrollment.save(update_fields=["last_active_at", "content_erased_at", "restricted_at"])
    if enrollment.consented_at:
        sync_account(enrollment)
    audit.record(actor, f"{scope}_erasure_begun", enrollment, cause)
    return enrollment.erasure_receipts.create(id=receipt_id, scope=scope, cause=cause)


def finish(slow_rewrite: wiping.When = "quiet") -> int:
    """Carry out all that have begun. Returns how many are complete. Raises `LiveUnavailable`."""
    _delete_for(ErasureReceipt.objects.all())
    return wiping.complete(slow_rewrite)


def finish_if_small(receipt: ErasureReceipt) -> None:
    """For a request, which must not take long. The worker does the rest."""
    counts = inventory.count_holdings([receipt.enrollment_id], receipt.scope)
    if counts[receipt.enrollment_id].total() > MAX_SMALL_ROWS:
        wake(TASK)
        return
    _delete_for(ErasureReceipt.objects.filter(enrollment=receipt.enrollment_id))
    wiping.complete("never")


def _delete_for(receipts: QuerySet[ErasureReceipt]) -> None:
    undeleted = receipts.filter(finished_at=None, deleted_at=None).order_by("scope", "begun_at")
    has_deleted = False
    for ids in in_steps(undeleted.filter(LEASE.free()).values_list("pk", flat=True), BATCH):
        if not (until := LEASE.take(undeleted.filter(pk__in=ids))):
            continue
        taken = undeleted.filter(pk__in=ids, leased_until=until)
        batch = list(taken.select_related("enrollment__assessment"))
        ours = ErasureReceipt.objects.filter(pk__in=[receipt.pk for receipt in batch])
        with LEASE.kept(ours):
            for scope, alike in groupby(batch, key=lambda receipt: receipt.scope):
                _delete(list(alike), scope)
            ours.filter(deleted_at=None).update(deleted_at=timezone.now())
        has_deleted = True
    if has_deleted:
        wiping.wipe_logs()


def _delete(receipts: Sequence[ErasureReceipt], scope: str) -> None:
    enrollments = [r.enrollment for r in receipts if r.enrollment.state != State.ERASED]
    ids = [enrollment.pk for enrollment in enrollments]
    counts = inventory.count_holdings(ids, scope)
    _note_counts([r for r in receipts if r.counts is None and r.enrollment_id in counts], counts)

    # First, or they would all go in one transaction with their exchanges.
    delete_in_steps(Turn.objects.filter(enrollment__in=ids))
    asked_about = set(Question.objects.values_list("assessment", flat=True).distinct())
    for enrollment in paced(enrollments):
        # These reach what is shared with other candidates, and so is not in the inventory.
        if counts[enrollment.pk]["judge entries"]:
            erase_candidate(enrollment)
        if enrollment.assessment_id in asked_about:
            forget_insights(enrollment)
        if enrollment.consented_at:
            erase_account(enrollment.account_id)
            erase_snapshots(enrollment.pk)
    for holding in paced(inventory.CONTENT):
        delete_in_steps(holding.rows(ids))
    if scope == Scope.RECORD:
        mask_mentions(enrollments)
        for some in in_steps(ids, RECORDS_PER_STEP):
            _delete_records(some)


@transaction.atomic
def _note_counts(receipts: Sequence[ErasureReceipt], counts: Mapping[UUID, Counter[str]]) -> None:
    ids = [receipt.enrollment_id for receipt in receipts]
    locked = list(Enrollment.objects.select_for_update().filter(pk__in=ids))
    # An erasure of the content alone may be under way too, and the spend must be kept only once.
    counted = ErasureReceipt.objects.filter(enrollment__in=ids, counts__isnull=False)
    kept = set(counted.values_list("enrollment", flat=True))
    keep_spend(enrollment for enrollment in locked if enrollment.pk not in kept)
    for receipt in receipts:
        receipt.counts = dict(counts[receipt.enrollment_id])
    ErasureReceipt.objects.bulk_update(receipts, ["counts"])


@transaction.atomic
def _delete_records(ids: Sequence[UUID]) -> None:
    locked = Enrollment.objects.select_for_update().filter(pk__in=ids).exclude(state=State.ERASED)
    enrollments = list(locked)
    left = [enrollment.pk for enrollment in enrollments]
    for holding in inventory.RECORD:
        holding.rows(left).delete()
    LogEntry.objects.filter(object_id__in=map(str, left)).delete()
    Enrollment.objects.filter(pk__in=left).update(**_empty_columns())
    for enrollment in enrollments:
        lifecycle.mark_erased(enrollment, audit.SYSTEM)


def _empty_columns() -> dict[str, Any]:
    fields = Enrollment._meta.concrete_fields
    return {field.name: field.get_default() for field in fields if field.name not in KEPT_COLUMNS}
