"""What candidates and admins can ask for: erasure, removal, a correction or a second look."""

import logging
from datetime import timedelta

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.enrollment.accounts import sync_account
from assessments.intake import Intake
from assessments.lib.errors import Conflict, Refused
from assessments.lib.task_queue import wake
from assessments.models.enrollment import Enrollment, State
from assessments.models.retention import MAX_REQUEST_CHARS, ErasureReceipt, RightsRequest, Scope
from assessments.outbox import mail
from assessments.privacy import erasure, passages
from assessments.privacy.erasure_dates import erasure_dates
from proxy.archive.passages import passage_finder
from proxy.live.store import LiveUnavailable
from proxy.models.secrets import encrypt
from proxy.protocols.values import storable

logger = logging.getLogger(__name__)

Kind = RightsRequest.Kind
# The shortest month, so that "within one month" always holds.
TIME_TO_ANSWER = timedelta(days=28)
MAX_REQUESTS = 50
ANSWERED_BY_PEOPLE = (Kind.CORRECTION, Kind.REVIEW)


def open_requests() -> QuerySet[RightsRequest]:
    return RightsRequest.objects.filter(answered_at=None)


def why_erasure_waits(enrollment: Enrollment) -> str:
    """Worded for candidate and admin alike; empty if it need not wait."""
    if enrollment.legal_hold:
        return "A legal hold applies, so nothing can be erased until it is lifted."
    earliest = erasure_dates(enrollment).earliest
    if earliest and earliest > timezone.now():
        return (
            f"This assessment's records have to be kept until {earliest.day} {earliest:%B %Y}, "
            "as the notice said, so erasure waits until then."
        )
    return ""


def erase(
    enrollment: Enrollment, actor: audit.Actor, scope: str = Scope.RECORD
) -> ErasureReceipt | None:
    """Erase now; the worker finishes a large erasure.

    If it has to wait, restrict access at once, queue it and return None. An admin's
    erasure under a legal hold is refused instead, since they can lift the hold.
    """
    by_candidate = actor == audit.CANDIDATE
    with transaction.atomic():
        enrollment.lock_and_reload()
        if enrollment.legal_hold and not by_candidate:
            raise Conflict(erasure.HELD)
        if reason := why_erasure_waits(enrollment):
            if scope == Scope.CONTENT:
                raise Conflict(reason)
            _restrict(enrollment, actor)
            return None
        cause = ErasureReceipt.Cause.REQUEST if by_candidate else ErasureReceipt.Cause.ADMIN
        receipt = erasure.begin(enrollment, scope, cause, actor)
    try:
        erasure.finish_if_small(receipt)
    except (LiveUnavailable, OperationalError) as error:
        logger.warning("%s is finished by the next sweep: %s", receipt, error)
    enrollment.refresh_from_db()
    receipt.refresh_from_db()
    return receipt


def ask_for_removal(enrollment: Enrollment, passage: str) -> RightsRequest:
    """Carried out by the worker, so that no person has to read the passage."""
    try:
        passage_finder(passage := storable(passage))
    except ValueError as error:
        raise Refused(str(error)) from None
    sealed = encrypt(passage)
    with transaction.atomic():
        request = _file(enrollment, Kind.PASSAGE, audit.CANDIDATE, passage_encrypted=sealed)
        passages.begin(request)
    wake(erasure.TASK)
    return request


def ask(enrollment: Enrollment, kind: str, text: str) -> RightsRequest:
    if kind not in ANSWERED_BY_PEOPLE:
        raise Refused("Choose what you are asking for.")
    text = Intake(enrollment).text(_checked(text, "request"))
    same = open_requests().filter(enrollment=enrollment, kind=kind, text=text).first()
    return same or _file(enrollment, Kind(kind), audit.CANDIDATE, text=text)


@transaction.atomic
def answer(request: RightsRequest, text: str, actor: audit.Actor) -> None:
    if request.kind not in ANSWERED_BY_PEOPLE:
        raise Conflict("Hermes carries this request out by itself, as soon as it may.")
    changes = {"answer": _checked(text, "answer"), "answered_by": actor.user}
    if not open_requests().filter(pk=request.pk).update(**changes, answered_at=timezone.now()):
        raise Conflict("This request has already been answered.")
    request.refresh_from_db()
    audit.record(actor, "request_answered", request.enrollment, request.kind)
    subject = f"Your request about “{request.enrollment.assessment.title}”"
    mail.to_candidate(
        request.enrollment,
        "answer",
        subject,
        "It has been answered. Open your assessment page, and choose “Your data”.\n",
    )


def _restrict(enrollment: Enrollment, actor: audit.Actor) -> None:
    if not enrollment.restricted_at:
        enrollment.restricted_at = timezone.now()
        enrollment.save(update_fields=["restricted_at"])
        sync_account(enrollment)
        _file(enrollment, Kind.ERASURE, actor)


@transaction.atomic
def _file(
    enrollment: Enrollment, kind: RightsRequest.Kind, actor: audit.Actor, **fields: str
) -> RightsRequest:
    enrollment.lock_and_reload()
    if enrollment.state == State.ERASED:
        raise Conflict("Everything has been erased already.")
    if kind != Kind.ERASURE and enrollment.rights_requests.count() >= MAX_REQUESTS:
        raise Refused(f"This page takes {MAX_REQUESTS} requests. Write to the hiring team.")
    due_at = timezone.now() + TIME_TO_ANSWER
    request = enrollment.rights_requests.create(kind=kind, due_at=due_at, **fields)
    audit.record(actor, "request_made", enrollment, kind)
    if kind != Kind.PASSAGE:
        news = f"{enrollment} has a request waiting: {kind.label.lower()}"
        queue = settings.PUBLIC_URL + reverse("privacy")
        mail.notify_admins(news, f"{news}.\n\n{queue}\n", enrollment)
    return request


def _checked(text: str, called: str) -> str:
    text = storable(text).replace("\r\n", "\n").strip()
    if not 0 < len(text) <= MAX_REQUEST_CHARS:
        raise Refused(f"The {called} must have from 1 to {MAX_REQUEST_CHARS:,} characters.")
    return text
