"""What an event does: enrol, link, stop or resume. Call with the integration's row locked.

An application stands as its latest event by the system's clock says, whichever arrived last.
"""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db.models import Q, QuerySet
from django.utils import timezone

from assessments import audit
from assessments.enrollment import bulk, lifecycle
from assessments.enrollment.enrol import address_hash, enrol
from assessments.integrations.system import Change, Kind, Person, Standing
from assessments.lib.errors import Conflict, Refused
from assessments.lib.task_queue import wake
from assessments.lib.validators import check_link
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.models.integrations import (
    MAX_ID_CHARS,
    MAX_NAME_CHARS,
    Application,
    ApplicationDigest,
    ApplicationEvent,
    Integration,
)
from assessments.models.outbox import Mail
from assessments.outbox.notes import SEND_TASK
from proxy.protocols.values import storable

Outcome = ApplicationEvent.Outcome
Status = ApplicationEvent.Status

_UNUSED = (State.INVITED, State.CONSENTED, State.EXPIRED)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


def lock(integration: Integration) -> None:
    # Not the key: a note that is being queued must not wait for it.
    Integration.objects.select_for_update(no_key=True).filter(pk=integration.pk).first()


def describe(event: ApplicationEvent, change: Change) -> None:
    """Fills the fields that the event still lacks."""
    sizes = dict.fromkeys(("action", "external_id", "candidate_id", "job", "stage"), MAX_ID_CHARS)
    for name, size in (sizes | dict.fromkeys(("job_name", "stage_name"), MAX_NAME_CHARS)).items():
        setattr(event, name, getattr(event, name) or storable(getattr(change, name))[:size])
    if event._state.adding:
        event.kind, event.standing = change.kind, change.standing
        event.changed_at = change.changed_at
        with suppress(ValidationError):
            check_link(url := change.external_url.replace(" ", ""))
            event.external_url = url


def settle(event: ApplicationEvent, person: Person) -> None:
    """Acts on a new event, and on the application's earlier moves that it unblocks."""
    earlier = list(_history(event).exclude(pk=event.pk))
    latest = latest_of([*earlier, event])
    links = _locked_links(event)
    for link in links:
        event.enrollment = link.enrollment
        if latest is event and event.candidate_id:
            # Merging two candidates changes it.
            link.candidate_id = event.candidate_id
        event.outcome = _follow(link, latest.standing, latest.stage, person) or event.outcome
    followed = event.outcome
    if event.kind == Kind.MOVE and event.standing == Standing.ACTIVE:
        carry_out(event, person, latest.standing)
    if followed != Outcome.NOTHING and event.outcome in (Outcome.NO_RULE, Outcome.REPEATED):
        event.outcome = followed
    is_unused = event.outcome in (Outcome.NOTHING, Outcome.NO_RULE)
    if is_unused and not links and _was_erased(event):
        _forget(event)
    event.save()
    for move in earlier:
        waits = move.outcome == Outcome.WAITING and move.status != Status.CANCELLED
        if latest.standing != Standing.ACTIVE:
            is_unblocked = waits
        else:
            is_back = move.outcome == Outcome.INACTIVE and move.stage == latest.stage
            is_unblocked = is_back or (waits and bool(person.email))
        if is_unblocked:
            move.refresh_from_db()
            if not move.job:
                move.job, move.job_name = event.job, event.job_name
            carry_out(move, person, latest.standing)


def latest_of(events: Iterable[ApplicationEvent]) -> ApplicationEvent:
    """Times are coarse or missing. In a tie, a closing or a reopening outranks a mere move."""

    def order(event: ApplicationEvent) -> tuple[datetime, bool, datetime]:
        decides = event.standing == Standing.CLOSED or event.kind == Kind.REOPENING
        at = event.changed_at or (event.created_at if decides else _LONG_AGO)
        return at, decides, event.created_at

    return max(events, key=order)


def standing_of(event: ApplicationEvent) -> str:
    return latest_of(_history(event)).standing


def carry_out(move: ApplicationEvent, person: Person, standing: str) -> None:
    """Applies the rule for a move, and saves the outcome. One that waits is left to the worker."""
    was_waiting = move.outcome == Outcome.WAITING and move.status == Status.PENDING
    try:
        move.outcome = _apply_rule(move, person, standing)
        move.status, move.last_error = Status.SENT, ""
    except Refused as refusal:
        move.outcome, move.status, move.last_error = Outcome.WAITING, Status.PENDING, str(refusal)
        if not was_waiting:
            move.due_at = timezone.now()
            wake(SEND_TASK)
    if move.outcome == Outcome.ERASED:
        _forget(move)
    move.save()


def _apply_rule(move: ApplicationEvent, person: Person, standing: str) -> str:
    integration = move.integration
    if not move.job and standing == Standing.ACTIVE:
        raise Refused(f"{integration} did not say which job this is.")
    rules = integration.rules.filter(job=move.job, stage=move.stage)
    if not (rule := rules.select_related("assessment").first()):
        return Outcome.NO_RULE if move.job else Outcome.INACTIVE
    if move.job_name or move.stage_name:
        rules.update(job_name=move.job_name, stage_name=move.stage_name)
    assessment = rule.assessment
    if enrollment := _enrolled(assessment, move, person):
        return _link_existing(move, enrollment, standing, person)
    if ApplicationDigest.objects.filter(digest=_digest(move), assessment=assessment).exists():
        return Outcome.ERASED
    if standing != Standing.ACTIVE:
        return Outcome.INACTIVE
    if not person.email.strip():
        raise Refused(f"{integration} has no email address for this candidate.")
    if not person.may_email:
        raise Refused(f"{integration} marks this candidate as not to be emailed.")
    if not person.is_typed and _corrected_from(assessment, person).exists():
        raise Refused(
            "This email address was enrolled under another name, and then corrected. Enter the "
            "candidate's address: the corrected one, if they are the same person."
        )
    name = storable(person.name.strip() or person.email.strip())[:MAX_NAME_CHARS]
    try:
        enrollment = enrol(assessment, name=name, email=person.email, actor=audit.SYSTEM)
    except Conflict:
        # An import got there first.
        if not (enrollment := _enrolled(assessment, move, person)):
            raise
        return _link_existing(move, enrollment, standing, person)
    except Refused:
        # Its message quotes the address, which is not ours to keep yet.
        raise Refused("This candidate's email address is not valid.") from None
    _link(move, enrollment)
    return Outcome.INVITED if settings.MAIL_ENABLED else Outcome.ENROLLED


def _enrolled(assessment: Assessment, move: ApplicationEvent, person: Person) -> Enrollment | None:
    """By the application first, since either side may have corrected the address."""
    linked = move.integration.applications.filter(external_id=move.external_id)
    ways = [Q(pk__in=linked.values("enrollment"))]
    if move.external_url:
        # The integration was deleted and made again.
        ways.append(Q(external_id=move.external_id, external_url=move.external_url))
    if address := storable(person.email).strip():
        # A mistyped address may be another applicant's own, so the name has to agree as well.
        name = " ".join(storable(person.name).split())
        corrected = _corrected_from(assessment, person).filter(name__iexact=name)
        ways += [Q(email__iexact=address), Q(pk__in=corrected.values("pk"))]
    held = assessment.enrollments.exclude(state=State.ERASED).select_for_update()
    return next(filter(None, (held.filter(way).first() for way in ways)), None)


def _corrected_from(assessment: Assessment, person: Person) -> QuerySet[Enrollment]:
    former = address_hash(storable(person.email).strip())
    return assessment.enrollments.filter(former_addresses__icontains=former)


def _link_existing(
    move: ApplicationEvent, enrollment: Enrollment, standing: str, person: Person
) -> str:
    if enrollment.restricted_at:
        _remember(move, enrollment)
        return Outcome.ERASED
    move.enrollment = enrollment
    links = enrollment.applications
    if links.filter(integration=move.integration, external_id=move.external_id).exists():
        return Outcome.REPEATED
    link = _link(move, enrollment)
    if standing != Standing.ACTIVE or not person.may_email:
        return _follow(link, standing, move.stage, person) or Outcome.LINKED
    if _resume(enrollment):
        return Outcome.RESUMED
    return Outcome.INVITED if _invite_if_needed(enrollment) else Outcome.LINKED


def _link(move: ApplicationEvent, enrollment: Enrollment) -> Application:
    if enrollment.external_id in ("", move.external_id):
        enrollment.external_id, enrollment.external_url = move.external_id, move.external_url
        enrollment.save(update_fields=["external_id", "external_url"])
    # So that they are exported and erased with the candidate.
    _history(move).filter(enrollment=None).update(enrollment=enrollment)
    move.enrollment = enrollment
    _remember(move, enrollment)
    audit.record(audit.SYSTEM, "application_linked", enrollment, str(move.integration))
    return enrollment.applications.create(
        integration=move.integration, external_id=move.external_id, candidate_id=move.candidate_id
    )


def _locked_links(event: ApplicationEvent) -> list[Application]:
    links = event.integration.applications.filter(external_id=event.external_id)
    theirs = Enrollment.objects.filter(pk__in=links.values("enrollment"))
    # First, so that an erasure which is under way has ended.
    list(theirs.select_for_update().values_list("pk"))
    return list(links.select_related("enrollment", "integration"))


def _follow(link: Application, standing: str, stage: str, person: Person) -> str:
    """Stops once and resumes only its own stop, so a repeat never undoes what an admin did."""
    was_closed, enrollment, outcome = link.is_closed, link.enrollment, ""
    if standing == Standing.CLOSED and not was_closed:
        link.is_closed, outcome = True, Outcome.KEPT
        is_unused = enrollment.state in _UNUSED and not enrollment.started_at
        others = enrollment.applications.filter(is_closed=False).exclude(pk=link.pk)
        if is_unused and not (enrollment.revoked_at or others.exists()):
            audit.record(audit.SYSTEM, "application_closed", enrollment, str(link.integration))
            lifecycle.set_revoked(enrollment, True, audit.SYSTEM)
            link.stopped_at, outcome = enrollment.revoked_at, Outcome.STOPPED
    elif standing == Standing.ACTIVE:
        link.is_closed = False
        if enrollment.revoked_at and _may_resume(link, stage, person) and _resume(enrollment):
            outcome = Outcome.RESUMED
        elif was_closed:
            outcome = Outcome.KEPT
    link.save()
    return outcome


def _may_resume(link: Application, stage: str, person: Person) -> bool:
    """An invitation that has lapsed needs a new mail, which only a rule's stage asks for."""
    enrollment = link.enrollment
    if timezone.now() < enrollment.invitation_expires_at:
        return True
    rules = link.integration.rules.filter(stage=stage, assessment=enrollment.assessment_id)
    return person.may_email and rules.exists()


def _resume(enrollment: Enrollment) -> bool:
    if not enrollment.revoked_at or enrollment.restricted_at:
        return False
    if not enrollment.applications.filter(stopped_at=enrollment.revoked_at).exists():
        return False
    lifecycle.set_revoked(enrollment, False, audit.SYSTEM)
    _invite_if_needed(enrollment)
    return True


def _invite_if_needed(enrollment: Enrollment) -> bool:
    """Where the invitation has lapsed, or they were enrolled without one. Whether one is mailed."""
    if enrollment.state not in _UNUSED or enrollment.started_at or enrollment.revoked_at:
        return False
    invitations = enrollment.mails.filter(kind=Mail.INVITATION)
    was_told = (
        enrollment.consented_at
        or enrollment.link_copied_at
        or invitations.exclude(status=Status.CANCELLED).exists()
    )
    if was_told and timezone.now() < enrollment.invitation_expires_at:
        return False
    resent = bulk.resend(Enrollment.objects.filter(pk=enrollment.pk), audit.SYSTEM)
    return bool(resent.done and settings.MAIL_ENABLED)


def _history(event: ApplicationEvent) -> QuerySet[ApplicationEvent]:
    return event.integration.events.filter(external_id=event.external_id)


def _digest(event: ApplicationEvent) -> str:
    return hashlib.sha256(f"{event.integration.kind}:{event.external_id}".encode()).hexdigest()


def _remember(move: ApplicationEvent, enrollment: Enrollment) -> None:
    ApplicationDigest.objects.get_or_create(digest=_digest(move), assessment=enrollment.assessment)


def _was_erased(event: ApplicationEvent) -> bool:
    known = ApplicationDigest.objects.filter(digest=_digest(event))
    return known.exists() and not Enrollment.objects.filter(external_id=event.external_id).exists()


def _forget(event: ApplicationEvent) -> None:
    event.outcome, event.enrollment = Outcome.ERASED, None
    event.external_id = event.external_url = event.candidate_id = ""
