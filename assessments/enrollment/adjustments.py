"""What an admin may change about one candidate, beside the states in `lifecycle`."""

from collections.abc import Collection, Mapping
from typing import Any

from django.db import transaction

from assessments import audit
from assessments.enrollment.accounts import OVERRIDABLE_LIMITS, limit_of, sync_account
from assessments.enrollment.invitations import replace_and_send_link
from assessments.lib.errors import Conflict, Refused
from assessments.lib.formatting import dollars
from assessments.models.assessment import MAX_AMOUNT
from assessments.models.enrollment import Enrollment, State
from assessments.models.staff import User
from assessments.outbox import attempts

EDITABLE = ("name", "email", *OVERRIDABLE_LIMITS)


@transaction.atomic
def edit(enrollment: Enrollment, changes: Mapping[str, Any], actor: audit.Actor) -> None:
    """Set checked values of the `EDITABLE` fields."""
    _lock(enrollment)
    old_address = enrollment.email
    changed = {name for name in EDITABLE if name in changes}
    changed = {name for name in changed if changes[name] != getattr(enrollment, name)}
    if "email" in changed:
        others = enrollment.assessment.enrollments.exclude(pk=enrollment.pk)
        if others.filter(email__iexact=changes["email"]).exists():
            raise Conflict(f"{changes['email']} is already enrolled in this assessment.")
    if changed:
        for name in changed:
            setattr(enrollment, name, changes[name])
        enrollment.save(update_fields=changed)
        audit.record(actor, "candidate_changed", enrollment, ", ".join(sorted(changed)))
        sync_account(enrollment)
    if "email" in changed:
        # The old address, which has the old link, may be a stranger's.
        attempts.dismiss(enrollment.mails.filter(recipient=old_address).exclude(kind="notice"))
        replace_and_send_link(enrollment, actor)


@transaction.atomic
def top_up(enrollment: Enrollment, actor: audit.Actor, *, micros: int = 0, tokens: int = 0) -> None:
    """Add to whichever budgets the candidate has. They then stop following the assessment's."""
    if min(micros, tokens) < 0 or not (micros or tokens):
        raise Refused("Give an amount in dollars or in tokens to add.")
    _lock(enrollment)
    if enrollment.state not in (State.INVITED, State.CONSENTED, State.STARTED, State.EXPIRED):
        raise Conflict(f"A budget cannot be topped up once a candidate is {enrollment.state}.")
    amounts = {"budget_micros": micros, "budget_tokens": tokens}
    raised = [name for name in amounts if amounts[name] and limit_of(enrollment, name) is not None]
    if not raised:
        raise Conflict("There is no such budget to top up: the candidate has no limit.")
    for name in raised:
        setattr(enrollment, name, min(limit_of(enrollment, name) + amounts[name], MAX_AMOUNT))
    enrollment.save(update_fields=raised)
    added = {"budget_micros": dollars(micros), "budget_tokens": f"{tokens:,} tokens"}
    audit.record(actor, "topped_up", enrollment, " and ".join(added[name] for name in raised))
    sync_account(enrollment)


@transaction.atomic
def assign_reviewers(
    enrollment: Enrollment, reviewers: Collection[User], actor: audit.Actor, *, replace: bool
) -> None:
    """These read this candidate, beside the reviewers of the whole assessment."""
    _lock(enrollment)
    before = set(enrollment.reviewers.all())
    after = set(reviewers) if replace else before | set(reviewers)
    if after != before:
        enrollment.reviewers.set(after)
        named = ", ".join(sorted(reviewer.email for reviewer in after))
        audit.record(actor, "reviewers_assigned", enrollment, named or "nobody")


@transaction.atomic
def set_legal_hold(
    enrollment: Enrollment, held: bool, actor: audit.Actor, reason: str = ""
) -> None:
    """The reason may name people, so it stays out of the audit log."""
    _lock(enrollment)
    reason = reason if held else ""
    if (enrollment.legal_hold, enrollment.legal_hold_reason) == (held, reason):
        return
    enrollment.legal_hold, enrollment.legal_hold_reason = held, reason
    enrollment.save(update_fields=["legal_hold", "legal_hold_reason"])
    audit.record(actor, "legal_hold_set" if held else "legal_hold_lifted", enrollment)


def _lock(enrollment: Enrollment) -> None:
    enrollment.lock_and_reload()
    if enrollment.state == State.ERASED:
        raise Conflict("This candidate has been erased.")
