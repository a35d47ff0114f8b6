"""Every change of a candidate's state. Each is a conditional update, so only one of two wins.

invited -> consented -> started -> submitted -> reviewed
   '-> declined      before submitting -> expired      any -> withdrawn, erased
"""

from collections.abc import Collection
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from assessments import audit
from assessments.enrollment import spend_cap
from assessments.enrollment.accounts import sync_account
from assessments.enrollment.keys import issue_key
from assessments.enrollment.notice import notice_for
from assessments.enrollment.terms import WITHDRAWAL_DAYS, needs_new_consent
from assessments.lib.errors import Conflict, Refused
from assessments.lib.formatting import counted
from assessments.models.assessment import MAX_MINUTES
from assessments.models.enrollment import Decision, Enrollment, State
from assessments.outbox import events
from proxy.archive.pacing import paced

DECIDABLE_STATES = (State.SUBMITTED, State.EXPIRED, State.REVIEWED)


@transaction.atomic
def accept(enrollment: Enrollment, *, shown_sha256: str, recorded: bool = True) -> str:
    """Record consent, or the choice of the unrecorded route. Returns the key."""
    _refuse_if_lapsed(enrollment)
    if not recorded and not enrollment.assessment.allow_unrecorded:
        raise Refused("This assessment cannot be taken unrecorded.")
    changes = {"recorded": recorded, "consented_at": timezone.now()}
    # First, since the receipt that the move sends quotes it.
    _freeze_notice(enrollment, shown_sha256, recorded)
    _move(enrollment, [State.INVITED], State.CONSENTED, audit.CANDIDATE, **changes)
    return issue_key(enrollment)


@transaction.atomic
def accept_new_terms(enrollment: Enrollment, *, shown_sha256: str) -> None:
    if not needs_new_consent(enrollment):
        raise Conflict("There are no new terms to accept.")
    _freeze_notice(enrollment, shown_sha256, enrollment.recorded)
    audit.record(audit.CANDIDATE, "new_terms_accepted", enrollment)
    sync_account(enrollment)


def decline(enrollment: Enrollment) -> None:
    _move(enrollment, [State.INVITED], State.DECLINED, audit.CANDIDATE, declined_at=timezone.now())


@transaction.atomic
def start(enrollment: Enrollment) -> None:
    _refuse_if_lapsed(enrollment)
    if not enrollment.started_at and spend_cap.is_reached(enrollment.assessment):
        raise Conflict(
            "This assessment is paused, because it has used its budget. That is no fault of yours, "
            "and your clock has not started. Try again later, or write to the hiring team."
        )
    now, minutes = timezone.now(), enrollment.assessment.duration_minutes
    deadline = now + timedelta(minutes=minutes + enrollment.extra_minutes) if minutes else None
    version = enrollment.assessment.task_versions.last()
    changes = {"started_at": now, "deadline": deadline, "task_version": version}
    _move(enrollment, [State.CONSENTED], State.STARTED, audit.CANDIDATE, **changes)


def mark_submitted(enrollment: Enrollment, at: datetime | None = None) -> None:
    """Late work is taken too, from anyone who started."""
    if not enrollment.started_at:
        raise Conflict("Press Start on your assessment page before you submit.")
    sources = [State.STARTED, State.EXPIRED]
    _move(enrollment, sources, State.SUBMITTED, audit.CANDIDATE, submitted_at=at or timezone.now())


def decide(
    enrollment: Enrollment,
    actor: audit.Actor,
    *,
    decision: str,
    decided_on: date | None = None,
    note: str = "",
) -> None:
    """Record a person's decision. A later one replaces it, and the same one keeps its date."""
    today = timezone.localdate()
    if actor.user is None:
        raise Refused("A decision needs a named person.")
    if decision not in Decision.values:
        raise Refused(f"The decision must be one of: {', '.join(Decision.values)}.")
    if not enrollment.started_at:
        raise Conflict("This candidate never started, so there is nothing to decide on.")
    if enrollment.restricted_at:
        raise Conflict("This candidate's data is waiting to be erased, so nothing may be added.")
    # A day either way allows for the decider's time zone.
    earliest = enrollment.started_at.date() - timedelta(days=1)
    if decided_on and not earliest <= decided_on <= today + timedelta(days=1):
        raise Refused("The decision's date must lie between the candidate's start and today.")
    is_same = decision == enrollment.decision
    _move(
        enrollment,
        DECIDABLE_STATES,
        State.REVIEWED,
        actor,
        reviewed_at=enrollment.reviewed_at if is_same else timezone.now(),
        decision=decision,
        decision_note=note,
        decided_by=actor.user,
        decided_on=decided_on or (enrollment.decided_on if is_same else today),
    )


@transaction.atomic
def withdraw(enrollment: Enrollment, actor: audit.Actor = audit.CANDIDATE) -> None:
    enrollment.lock_and_reload()
    sources = set(State) - {State.WITHDRAWN, State.ERASED}
    changes = {"withdrawn_at": timezone.now(), "state_before_withdrawal": enrollment.state}
    _move(enrollment, sources, State.WITHDRAWN, actor, **changes)


def was_withdrawn_at(enrollment: Enrollment, at: datetime) -> bool:
    """Once a withdrawal is undone, only the log of moves remembers it."""
    moves = Q(action=State.WITHDRAWN) | Q(detail=f"was {State.WITHDRAWN}")
    last = enrollment.audit_entries.filter(moves, at__lte=at).order_by("at").last()
    return last is not None and last.action == State.WITHDRAWN


def withdrawal_ends_at(enrollment: Enrollment) -> datetime | None:
    return enrollment.withdrawn_at and enrollment.withdrawn_at + timedelta(days=WITHDRAWAL_DAYS)


def may_undo_withdrawal(enrollment: Enrollment) -> bool:
    ends_at = withdrawal_ends_at(enrollment)
    return bool(
        enrollment.state == State.WITHDRAWN
        and ends_at
        and timezone.now() < ends_at
        and not (enrollment.content_erased_at or enrollment.restricted_at)
    )


@transaction.atomic
def undo_withdrawal(enrollment: Enrollment) -> None:
    """The same key works again. The clock did not stop."""
    enrollment.lock_and_reload()
    if not may_undo_withdrawal(enrollment):
        raise Conflict(f"A withdrawal can be undone only within {WITHDRAWAL_DAYS} days.")
    previous = State(enrollment.state_before_withdrawal)
    changes = {"withdrawn_at": None, "state_before_withdrawal": ""}
    _move(enrollment, [State.WITHDRAWN], previous, audit.CANDIDATE, **changes)


def mark_erased(enrollment: Enrollment, actor: audit.Actor) -> None:
    _move(enrollment, set(State) - {State.ERASED}, State.ERASED, actor, erased_at=timezone.now())


def expire_overdue() -> None:
    now = timezone.now()
    overdue = Enrollment.objects.filter(
        Q(state__in=[State.INVITED, State.CONSENTED], invitation_expires_at__lte=now)
        | Q(state=State.STARTED, deadline__lte=now)
    )
    for enrollment in paced(overdue[:500]):
        with suppress(Conflict), transaction.atomic():
            # More time may have been granted since the list was read.
            if overdue.select_for_update().filter(pk=enrollment.pk).first():
                sources = [State.INVITED, State.CONSENTED, State.STARTED]
                _move(enrollment, sources, State.EXPIRED, audit.SYSTEM, expired_at=now)


@transaction.atomic
def extend_time(enrollment: Enrollment, minutes: int, actor: audit.Actor) -> None:
    """Add to the time limit. After the deadline, the minutes run from now."""
    enrollment.lock_and_reload()
    if not 0 < minutes <= MAX_MINUTES - enrollment.extra_minutes:
        raise Refused(f"Extra time must be from 1 to {MAX_MINUTES:,} minutes in all.")
    if enrollment.state not in (State.INVITED, State.CONSENTED, State.STARTED, State.EXPIRED):
        raise Conflict(f"Time cannot be added once a candidate is {enrollment.state}.")
    if enrollment.restricted_at or enrollment.content_erased_at:
        raise Conflict("Their work has been erased, or is waiting to be.")
    if not enrollment.started_at and enrollment.invitation_expires_at <= timezone.now():
        raise Conflict(
            "Their invitation has lapsed, and minutes on the clock would not reopen it. "
            "Use “Resend invitation” first."
        )
    enrollment.extra_minutes += minutes
    if enrollment.deadline:
        enrollment.deadline = max(enrollment.deadline, timezone.now()) + timedelta(minutes=minutes)
    enrollment.save(update_fields=["extra_minutes", "deadline"])
    audit.record(actor, "time_extended", enrollment, counted(minutes, "minute"))
    enrollment.submissions.standing().filter(automatic=True).update(superseded_at=timezone.now())
    if enrollment.state == State.EXPIRED and enrollment.started_at:
        _move(enrollment, [State.EXPIRED], State.STARTED, actor, expired_at=None)
    else:
        sync_account(enrollment)


def may_renew_invitation(enrollment: Enrollment) -> bool:
    closed = enrollment.state in (State.WITHDRAWN, State.ERASED) or enrollment.restricted_at
    return not (enrollment.started_at or closed or enrollment.content_erased_at)


@transaction.atomic
def renew_invitation(enrollment: Enrollment, actor: audit.Actor) -> None:
    """Give someone who has not started the full invitation period again."""
    enrollment.lock_and_reload()
    if enrollment.state != State.ERASED and enrollment.restricted_at:
        raise Conflict("Their data is waiting to be erased.")
    if enrollment.state != State.ERASED and enrollment.content_erased_at:
        raise Conflict("Their work has been erased. Erase the rest, and then enrol them again.")
    if not may_renew_invitation(enrollment):
        raise Conflict(f"The invitation cannot be renewed once a candidate is {enrollment.state}.")
    _move(
        enrollment,
        [State(enrollment.state)],
        State.CONSENTED if enrollment.consented_at else State.INVITED,
        actor,
        invitation_expires_at=enrollment.renewed_expiry(timezone.now()),
        expired_at=None,
        declined_at=None,
    )


@transaction.atomic
def set_revoked(enrollment: Enrollment, revoked: bool, actor: audit.Actor) -> None:
    """Stop the key, or let it work again. The candidate keeps their page and their rights."""
    enrollment.revoked_at = timezone.now() if revoked else None
    enrollment.save(update_fields=["revoked_at"])
    audit.record(actor, "revoked" if revoked else "reinstated", enrollment)
    sync_account(enrollment)


@transaction.atomic
def _move(
    enrollment: Enrollment,
    sources: Collection[State],
    target: State,
    actor: audit.Actor,
    **changes: Any,
) -> None:
    enrollment.lock_and_reload()
    previous = enrollment.state
    matching = Enrollment.objects.filter(pk=enrollment.pk, state__in=sources)
    if not matching.update(state=target, **changes):
        raise Conflict(f"That cannot be done while the assessment is marked “{previous}”.")
    enrollment.refresh_from_db()
    audit.record(actor, target.value, enrollment, f"was {previous}")
    sync_account(enrollment)
    if previous != target:
        events.state_changed(enrollment)


def _refuse_if_lapsed(enrollment: Enrollment) -> None:
    enrollment.lock_and_reload()
    if enrollment.revoked_at:
        raise Conflict("The hiring team has revoked this invitation.")
    if not enrollment.started_at and enrollment.invitation_expires_at <= timezone.now():
        raise Conflict("This invitation has expired. Ask the hiring team for a new one.")


def _freeze_notice(enrollment: Enrollment, shown_sha256: str, recorded: bool) -> None:
    notice = notice_for(enrollment.assessment)
    if shown_sha256 != notice.sha256:
        raise Conflict("The notice changed while you were reading it. Please read it again.")
    enrollment.consents.create(
        notice_version=notice.version,
        notice_text=notice.text,
        notice_sha256=notice.sha256,
        terms=notice.terms,
        recorded=recorded,
        link_was_copied=enrollment.link_copied_at is not None,
    )
