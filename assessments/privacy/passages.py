"""Taking a private passage out of every copy, and leaving a mark that reviewers see."""

import logging

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.checks.privacy import forget_texts
from assessments.insights.privacy import forget_insights
from assessments.judge.privacy import erase_candidate
from assessments.models.enrollment import Enrollment
from assessments.models.retention import RightsRequest, Scope
from assessments.models.review import Fingerprints
from assessments.privacy import inventory
from assessments.privacy.remarks import rewrite_fields
from assessments.privacy.requests import open_requests
from assessments.privacy.wiping import wipe_files
from assessments.snapshots import privacy as snapshots
from assessments.submission.removal import remove_passage
from assessments.transcript.derive import rebuild_turns
from proxy.archive.codec import DamagedBody
from proxy.archive.passages import passage_finder
from proxy.archive.removal import replace_passage
from proxy.encryption import UnreadableSecret
from proxy.models.secrets import decrypt

logger = logging.getLogger(__name__)

REMOVED = "The passage was removed from every copy. Reviewers see that something was removed."
NOT_FOUND = "The passage was not found. Copy it exactly from your transcript, and try again."


def remove_waiting_passages() -> None:
    """Under a legal hold a request waits, since the recording may be evidence."""
    waiting = open_requests().filter(kind=RightsRequest.Kind.PASSAGE, enrollment__legal_hold=False)
    for request in waiting.select_related("enrollment"):
        try:
            _carry_out(request)
        except (DamagedBody, UnreadableSecret) as error:
            logger.error("%s stays in the queue. %s", request, error)


def _carry_out(request: RightsRequest) -> None:
    enrollment, this = request.enrollment, open_requests().filter(pk=request.pk)
    with transaction.atomic():
        Enrollment.objects.select_for_update().get(pk=enrollment.pk)
        # The answer is noted with the removal, so that a repeat after a crash does not deny it.
        if this.filter(answer="").exists():
            found = _remove(enrollment, decrypt(request.passage_encrypted))
            this.update(answer=REMOVED if found else NOT_FOUND)
    passage = decrypt(request.passage_encrypted)
    if passage and snapshots.holds_passage(enrollment, passage):
        this.update(answer=REMOVED)
        snapshots.remove_passage(enrollment, passage)
    was_found = this.filter(answer=REMOVED).exists()
    if passage and was_found:
        rebuild_turns(enrollment)
        # Model output may restate the passage in other words, so all of it goes.
        forget_insights(enrollment)
        enrollment.interview_questions.filter(author=None).delete()
        Fingerprints.objects.filter(enrollment=enrollment).delete()
        forget_texts(enrollment)
        audit.record(audit.CANDIDATE, "passage_removed", enrollment)
    this.update(passage_encrypted="")
    if not was_found or wipe_files():
        this.update(answered_at=timezone.now())


def _remove(enrollment: Enrollment, passage: str) -> bool:
    find = passage_finder(passage)
    in_recording = bool(replace_passage(enrollment.account_id, passage))
    if in_submission := remove_passage(enrollment, passage):
        erase_candidate(enrollment)
    enrollment.refresh_from_db()
    quoted = [rewrite_fields(enrollment, ("decision_note",), find)]
    for holding in inventory.holdings(Scope.RECORD):
        if holding.quoting:
            rows = holding.rows([enrollment.pk])
            quoted += [rewrite_fields(row, holding.quoting, find) for row in rows]
    return in_recording or in_submission or any(quoted)
