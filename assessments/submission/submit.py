"""Takes a candidate's solution. The server reads and stores the diff, and never runs it."""

import logging
import re
from datetime import UTC, datetime
from uuid import UUID

from django.db import InterfaceError, OperationalError, transaction
from django.db.models import Max
from django.http import HttpRequest
from django.utils import timezone

from assessments import audit
from assessments.diffs.parser import as_bytes, parse_diff
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict, Refused
from assessments.lib.task_queue import wake
from assessments.models.enrollment import Enrollment, State
from assessments.models.submission import Submission
from assessments.submission.attempts import Attempt
from assessments.submission.reflection import Reflection, clean_reflection
from assessments.submission.starters import intake_for
from proxy.live.store import LiveUnavailable

logger = logging.getLogger(__name__)

MAX_VERSIONS = 20
TRACE_TASK = "hermes.submission.trace"
CHECKS_TASK = "hermes.checks.plan"


class TryAgain(Refused):
    """The database is busy, or its disk is full."""


def submit(
    enrollment: Enrollment,
    diff: bytes | str,
    reflection: Reflection = None,
    arrived_at: datetime | None = None,
) -> Submission:
    """Keep a new version, late if it arrived after the deadline. A repeat adds nothing.

    With no reflection, the last version's is kept.
    """
    now, sent = arrived_at or timezone.now(), as_bytes(diff)
    answers: dict[str, str] | None = clean_reflection(reflection, enrollment)
    if not answers and not (reflection and isinstance(reflection, dict)):
        answers = None
    if not parse_diff(sent):
        raise Refused("The diff is empty. Compare your work with the commit you started from.")
    # Noted before the database is tried, so that the time outlives a restart during the wait.
    attempt = Attempt(enrollment.pk, sent)
    at = attempt.first_arrival(now)
    try:
        submission = None
        while submission is None:
            submission = _store(enrollment, sent, answers, at)
    except (OperationalError, InterfaceError, LiveUnavailable) as error:
        raise try_again(enrollment.pk, sent, at, error) from error
    except Refused:
        attempt.forget()
        raise
    attempt.forget()
    return submission


def arrival_time(request: HttpRequest) -> datetime:
    """Call first in a view. `serve` notes the time before the request waits for anything."""
    noted = getattr(request, "scope", {}).get("arrived_at")
    return datetime.fromtimestamp(noted, UTC) if noted else timezone.now()


def try_again(sender_id: UUID, diff: bytes, arrived_at: datetime, cause: Exception) -> TryAgain:
    """Keep the time of a submission that cannot be stored, and word the advice."""
    attempt = Attempt(sender_id, diff)
    at = attempt.first_arrival(arrived_at)
    logger.error("A submission of %s at %s could not be stored: %s", sender_id, at, cause)
    when = f"{at.astimezone(UTC):%H:%M:%S} UTC"
    again = "Hermes could not store your solution just now. Send the same work again in a minute"
    if attempt.is_remembered:
        return TryAgain(
            f"{again}: it will count as received at {when}. Tell the hiring team if this lasts."
        )
    return TryAgain(f"{again}. If it is then marked late, tell the team that it came at {when}.")


def _store(
    enrollment: Enrollment, sent: bytes, answers: dict[str, str] | None, at: datetime
) -> Submission | None:
    """None if a passage was removed meanwhile, so that it has to be filtered again."""
    intake = intake_for(enrollment)
    diff = intake.diff(sent)
    cleaned = {key: intake.text(answer) for key, answer in (answers or {}).items()}
    with transaction.atomic():
        enrollment.lock_and_reload()
        if reason := why_closed(enrollment):
            raise Conflict(reason)
        if intake.is_outdated():
            return None
        own = enrollment.submissions.filter(automatic=False)
        previous = own.last()
        reflection = previous.reflection if previous and answers is None else cleaned
        if previous and (bytes(previous.diff), previous.reflection) == (diff, reflection):
            return previous
        if own.count() >= MAX_VERSIONS:
            raise Conflict(f"You have sent {MAX_VERSIONS} versions, which is the limit.")
        submission = enrollment.submissions.create(
            version=next_version(enrollment),
            diff=diff,
            reflection=reflection,
            submitted_at=at,
            late=bool(enrollment.deadline and at > enrollment.deadline),
        )
        if enrollment.state in (State.STARTED, State.EXPIRED):
            lifecycle.mark_submitted(enrollment, at)
        else:
            detail = f"version {submission.version}"
            audit.record(audit.CANDIDATE, "submission_added", enrollment, detail)
        wake_readers(submission)
    return submission


def next_version(enrollment: Enrollment) -> int:
    return 1 + int(enrollment.submissions.aggregate(last=Max("version", default=0))["last"])


def wake_readers(submission: Submission) -> None:
    wake(TRACE_TASK, submission.pk)
    if submission.enrollment.task_version_id:
        wake(CHECKS_TASK, submission.enrollment_id)


def why_closed(enrollment: Enrollment) -> str:
    """Why this candidate cannot submit now, or an empty string."""
    gone = enrollment.restricted_at or enrollment.content_erased_at
    if gone or enrollment.state in (State.WITHDRAWN, State.ERASED, State.DECLINED):
        return "You have left this assessment, so nothing more can be submitted."
    if enrollment.revoked_at:
        return "The hiring team has revoked this invitation."
    if not enrollment.started_at:
        return "Press Start on your assessment page before you submit."
    if enrollment.state == State.REVIEWED and enrollment.submissions.standing().exists():
        return "Your submission has been reviewed, so it can no longer be changed."
    return ""


def latest_submission(enrollment: Enrollment) -> Submission | None:
    return enrollment.submissions.standing().order_by("version").last()


def find_version(enrollment: Enrollment, version: str) -> Submission | None:
    """The version that a query string names. Blank means the latest."""
    if not version:
        return latest_submission(enrollment)
    if not re.fullmatch(r"[0-9]{1,4}", version):
        raise Refused("The version must be a number, counted from 1.")
    return enrollment.submissions.filter(version=int(version)).first()
