"""Taking a private passage out of every copy, and leaving a mark that reviewers see.

`begin` closes the session and keeps the passage out of whatever arrives. The worker then rewrites
what is stored, in steps that can be repeated, and opens the session again.
"""

import logging
from collections.abc import Callable, Iterable
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import audit
from assessments.checks.privacy import forget_texts
from assessments.insights.privacy import forget_insights
from assessments.judge.privacy import erase_candidate
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment
from assessments.models.retention import RightsRequest
from assessments.models.review import Fingerprints
from assessments.privacy import inventory, wiping
from assessments.privacy.erasure import LEASE
from assessments.privacy.remarks import rewrite_rows
from assessments.snapshots import privacy as snapshots
from assessments.submission.removal import remove_passage
from assessments.transcript.derive import rebuild_turns
from proxy.archive.codec import DamagedBody
from proxy.archive.pacing import paced
from proxy.archive.passages import passage_finder
from proxy.archive.removal import keep_out, replace_passage
from proxy.encryption import UnreadableSecret
from proxy.models.secrets import decrypt

logger = logging.getLogger(__name__)

REMOVED = "The passage was removed from every copy. Reviewers see that something was removed."
NOT_FOUND = "The passage was not found. Copy it exactly from your transcript, and try again."


@transaction.atomic
def begin(request: RightsRequest) -> bool:
    """False under a legal hold: the request waits, since the recording may be evidence."""
    enrollment = request.enrollment
    if not _close_while_waiting(enrollment):
        return False
    if passage := decrypt(request.passage_encrypted):
        keep_out(enrollment.account_id, passage)
        # The hiring record stays open, so it cannot wait for the worker.
        own = Enrollment.objects.filter(pk=enrollment.pk)
        quoting = [(own, ("decision_note",)), *_quoting(enrollment, inventory.RECORD)]
        for rows, fields in quoting:
            rewrite_rows(rows, fields, passage_finder(passage), _noting_found(request))
    return True


def remove_waiting_passages() -> None:
    """One at a time for each candidate, or two rewrites of a row could undo each other."""
    busy = set()
    for request in _waiting().order_by("asked_at", "pk").select_related("enrollment"):
        enrollment, row = request.enrollment, RightsRequest.objects.filter(pk=request.pk)
        if enrollment.pk in busy or (enrollment.legal_hold and not enrollment.removing_passage):
            continue
        if not LEASE.take(_waiting().filter(pk=request.pk)):
            busy.add(enrollment.pk)
            continue
        try:
            with LEASE.kept(row):
                if begin(request):
                    _carry_out(request)
        except (DamagedBody, UnreadableSecret, Conflict) as error:
            logger.error("%s stays in the queue. %s", request, error)
            busy.add(enrollment.pk)
    wiping.complete("never")


def _waiting() -> QuerySet[RightsRequest]:
    unanswered = RightsRequest.objects.filter(kind=RightsRequest.Kind.PASSAGE, answered_at=None)
    return unanswered.filter(removed_at=None)


def _close_while_waiting(enrollment: Enrollment) -> bool:
    """Close the session or open it, as its requests require. True if it is closed."""
    enrollment.lock_and_reload()
    closed = not enrollment.legal_hold and _waiting().filter(enrollment=enrollment).exists()
    enrollment.removing_passage = closed
    enrollment.save(update_fields=["removing_passage"])
    return closed


def _noting_found(request: RightsRequest) -> Callable[[], object]:
    """Called before each change, so that a repeat after a crash does not deny the find."""
    unanswered = RightsRequest.objects.filter(pk=request.pk).exclude(answer=REMOVED)
    return lambda: unanswered.update(answer=REMOVED)


def _carry_out(request: RightsRequest) -> None:
    enrollment, this = request.enrollment, _waiting().filter(pk=request.pk)
    if passage := decrypt(request.passage_encrypted):
        _remove(enrollment, passage, _noting_found(request))
    if was_found := this.filter(answer=REMOVED).exists():
        _forget_derived(enrollment)
        wiping.wipe_logs()
    with transaction.atomic():
        enrollment.lock_and_reload()
        if not was_found:
            this.update(passage_encrypted="", answer=NOT_FOUND, answered_at=timezone.now())
        elif this.update(passage_encrypted="", removed_at=timezone.now()):
            audit.record(audit.CANDIDATE, "passage_removed", enrollment)
        _close_while_waiting(enrollment)


def _remove(enrollment: Enrollment, passage: str, on_found: Callable[[], object]) -> None:
    def on_found_in_submission() -> None:
        on_found()
        erase_candidate(enrollment)

    replace_passage(enrollment.account_id, passage, on_found)
    remove_passage(enrollment, passage, on_found_in_submission)
    find = passage_finder(passage)
    for rows, fields in paced(_quoting(enrollment, inventory.CONTENT)):
        rewrite_rows(rows, fields, find, on_found)
    if snapshots.holds_passage(enrollment, passage):
        on_found()
        snapshots.remove_passage(enrollment, passage)


def _quoting(
    enrollment: Enrollment, holdings: Iterable[inventory.Holding]
) -> list[tuple[QuerySet[Any], tuple[str, ...]]]:
    return [(each.rows([enrollment.pk]), each.quoting) for each in holdings if each.quoting]


def _forget_derived(enrollment: Enrollment) -> None:
    rebuild_turns(enrollment)
    # Model output may restate the passage in other words, so all of it goes.
    forget_insights(enrollment)
    enrollment.interview_questions.filter(author=None).delete()
    Fingerprints.objects.filter(enrollment=enrollment).delete()
    forget_texts(enrollment)
