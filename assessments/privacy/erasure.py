"""Erasure in two steps: `begin` closes everything and writes a receipt, and `finish` deletes.

Every writer checks what `begin` sets, so nothing comes back. A receipt stays unfinished until the
files have been wiped, and finishing can be repeated, so a crash only delays it.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any
from uuid import UUID

from django.contrib.admin.models import LogEntry
from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.accounts import sync_account
from assessments.enrollment.spend_cap import keep_spend
from assessments.insights.privacy import forget_insights
from assessments.judge.privacy import erase_candidate
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from assessments.models.insights import Question
from assessments.models.retention import ErasureReceipt, Scope
from assessments.privacy import inventory
from assessments.privacy.receipts import new_receipt_id
from assessments.privacy.remarks import mask_mentions
from assessments.privacy.wiping import wipe_files
from assessments.snapshots.privacy import erase_snapshots
from proxy.archive.removal import erase_account

BATCH = 50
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


def finish() -> int:
    """Carry out every erasure that has begun. Returns how many. Raises `LiveUnavailable`."""
    unfinished = ErasureReceipt.objects.filter(finished_at=None).order_by("scope", "begun_at")
    ids = list(unfinished.values_list("pk", flat=True))
    batches = [ids[start : start + BATCH] for start in range(0, len(ids), BATCH)]
    for batch in batches:
        receipts = unfinished.filter(pk__in=batch).select_related("enrollment__assessment")
        for scope, alike in groupby(receipts, key=lambda receipt: receipt.scope):
            _delete(list(alike), scope)
    if batches and not wipe_files():
        return 0
    for batch in batches:
        unfinished.filter(pk__in=batch).update(finished_at=timezone.now())
    return len(ids)


def _delete(receipts: Sequence[ErasureReceipt], scope: str) -> None:
    enrollments = [r.enrollment for r in receipts if r.enrollment.state != State.ERASED]
    ids = [enrollment.pk for enrollment in enrollments]
    counts = inventory.count_holdings(ids, scope)
    uncounted = [r for r in receipts if r.counts is None and r.enrollment_id in counts]
    for receipt in uncounted:
        receipt.counts = dict(counts[receipt.enrollment_id])
    with transaction.atomic():
        ErasureReceipt.objects.bulk_update(uncounted, ["counts"])
        keep_spend([receipt.enrollment for receipt in uncounted])

    asked_about = set(Question.objects.values_list("assessment", flat=True).distinct())
    for enrollment in enrollments:
        # These reach what is shared with other candidates, and so is not in the inventory.
        if counts[enrollment.pk]["judge entries"]:
            erase_candidate(enrollment)
        if enrollment.assessment_id in asked_about:
            forget_insights(enrollment)
        if enrollment.consented_at:
            erase_account(enrollment.account_id)
            erase_snapshots(enrollment.pk)
    for holding in inventory.CONTENT:
        holding.rows(ids).delete()
    if scope == Scope.RECORD:
        mask_mentions(enrollments)
        _delete_records(ids)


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
