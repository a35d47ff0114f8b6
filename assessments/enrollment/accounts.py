"""Telling the gateway what each candidate's key may do."""

from typing import Any

from django.db import transaction

from assessments.enrollment.terms import WITHDRAWAL_DAYS, agreed_upstreams
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from proxy.accounts import publish
from proxy.archive.pacing import paced
from proxy.models import Account

OVERRIDABLE_LIMITS = (
    "budget_micros",
    "budget_tokens",
    "requests_per_minute",
    "max_concurrent",
    "allowed_models",
)

MAX_SYNCED_AT_ONCE = 25

_WORKING = (State.CONSENTED, State.STARTED)
_SUBMITTED = "You have submitted your solution, so model access has ended. Thank you."
_CLOSED_BECAUSE: dict[str, str] = {
    State.INVITED: "Open your assessment page and accept the notice first.",
    State.SUBMITTED: _SUBMITTED,
    State.REVIEWED: _SUBMITTED,
    State.DECLINED: "You declined this assessment, so this key does not work.",
    State.EXPIRED: "The deadline has passed, so model access has ended. "
    "Open your assessment page to submit, or to see whom to ask for more time.",
}


def limit_of(enrollment: Enrollment, name: str) -> Any:
    """The candidate's own limit, or else the assessment's."""
    own = getattr(enrollment, name)
    return getattr(enrollment.assessment, name) if own is None else own


def closed_reason(enrollment: Enrollment) -> str:
    """Why the key may not call models, worded for the candidate; empty if it may."""
    if enrollment.state == State.ERASED or enrollment.content_erased_at:
        return "Your work in this assessment has been erased, so this key does not work."
    if enrollment.restricted_at:
        return "Your data is to be erased, so this key has stopped. Your assessment page says when."
    if enrollment.state == State.WITHDRAWN:
        return (
            "You withdrew from this assessment, so this key has stopped. Your assessment page "
            f"lets you undo a withdrawal within {WITHDRAWAL_DAYS} days of making it."
        )
    if enrollment.revoked_at:
        return "The hiring team has revoked this key. Your assessment page says whom to ask."
    if enrollment.state == State.EXPIRED and not enrollment.started_at:
        return "Your invitation expired before you pressed Start. Ask the hiring team to renew it."
    if enrollment.state in _CLOSED_BECAUSE:
        return _CLOSED_BECAUSE[enrollment.state]
    if not enrollment.recorded:
        return (
            "You chose to take this assessment unrecorded, so this key cannot call models. "
            "Use your own AI account; the key still submits your solution."
        )
    return ""


@transaction.atomic
def sync_account(enrollment: Enrollment) -> None:
    """Call after saving anything that bears on the key: state, limits, deadline, providers."""
    # Locked and read again, so that a stale copy cannot reopen a key that was just withdrawn.
    fresh = Enrollment.objects.select_for_update().get(pk=enrollment.pk)
    account = Account.objects.get(pk=fresh.account_id)
    for name in OVERRIDABLE_LIMITS:
        setattr(account, name, limit_of(fresh, name))
    account.model_aliases = fresh.assessment.model_aliases
    account.allow_web_search = fresh.assessment.allow_web_search
    account.deadline = fresh.deadline if fresh.started_at else fresh.invitation_expires_at
    account.closed_reason = closed_reason(fresh)
    account.save(
        update_fields=[
            *OVERRIDABLE_LIMITS,
            "model_aliases",
            "allow_web_search",
            "deadline",
            "closed_reason",
        ]
    )
    account.upstreams.set(agreed_upstreams(fresh))
    if account.key_hash:
        publish(account)


def sync_assessment(assessment: Assessment) -> None:
    """Call after saving an assessment's settings, or the address of one of its providers.

    Many accounts are brought up to date after the commit, so that the transaction stays short.
    """
    working = assessment.enrollments.filter(state__in=_WORKING)
    if working.count() > MAX_SYNCED_AT_ONCE:
        working.update(account_is_stale=True)
        transaction.on_commit(sync_stale_accounts, robust=True)
        return
    for enrollment in working:
        sync_account(enrollment)


def sync_stale_accounts() -> None:
    """Also a sweep, for what a crash left. Any change of state syncs the account by itself."""
    stale = Enrollment.objects.filter(state__in=_WORKING, account_is_stale=True)
    for enrollment in paced(stale.only("pk")):
        with transaction.atomic():
            if stale.filter(pk=enrollment.pk).update(account_is_stale=False):
                sync_account(enrollment)
