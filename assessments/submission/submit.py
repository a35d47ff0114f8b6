"""Takes a candidate's solution. The diff is read and stored; it is never applied or run."""

import re

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.diffs.parser import as_bytes, parse_diff
from assessments.enrollment import lifecycle
from assessments.enrollment.keys import KEY_PREFIX
from assessments.lib.errors import Conflict, Refused
from assessments.lib.task_queue import wake
from assessments.models.enrollment import Enrollment, State
from assessments.models.submission import Submission
from assessments.submission.reflection import Reflection, clean_reflection

MAX_VERSIONS = 20
TRACE_TASK = "hermes.submission.trace"

_KEY = re.compile(KEY_PREFIX.encode() + rb"[0-9a-f]{48}")


def submit(enrollment: Enrollment, diff: bytes | str, reflection: Reflection = None) -> Submission:
    """Keep a new version, marked late after the deadline. Sending the same again adds nothing."""
    answers = clean_reflection(reflection)
    # With the key, whoever reads the diff could submit in the candidate's name.
    stored = _KEY.sub(b"[key removed]", as_bytes(diff))
    if not parse_diff(stored):
        raise Refused("The diff is empty. Compare your work with the commit you started from.")
    with transaction.atomic():
        enrollment.lock_and_reload()
        previous = latest_submission(enrollment)
        if reason := why_closed(enrollment):
            raise Conflict(reason)
        if previous and (bytes(previous.diff), previous.reflection) == (stored, answers):
            return previous
        if previous and previous.version >= MAX_VERSIONS:
            raise Conflict(f"You have sent {MAX_VERSIONS} versions, which is the limit.")
        now = timezone.now()
        submission = enrollment.submissions.create(
            version=previous.version + 1 if previous else 1,
            diff=stored,
            reflection=answers,
            submitted_at=now,
            late=bool(enrollment.deadline and now > enrollment.deadline),
        )
        if enrollment.state in (State.STARTED, State.EXPIRED):
            lifecycle.mark_submitted(enrollment)
        else:
            detail = f"version {submission.version}"
            audit.record(audit.CANDIDATE, "submission_added", enrollment, detail)
        wake(TRACE_TASK, submission.pk)
    return submission


def why_closed(enrollment: Enrollment) -> str:
    """Why this candidate cannot submit now, or an empty string."""
    gone = enrollment.restricted_at or enrollment.content_erased_at
    if gone or enrollment.state in (State.WITHDRAWN, State.ERASED, State.DECLINED):
        return "You have left this assessment, so nothing more can be submitted."
    if enrollment.revoked_at:
        return "The hiring team has revoked this invitation."
    if not enrollment.started_at:
        return "Press Start on your assessment page before you submit."
    if enrollment.state == State.REVIEWED and enrollment.submissions.exists():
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
