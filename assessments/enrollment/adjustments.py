"""What an admin may change about one candidate, beside the states in `lifecycle`."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.db import transaction

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.accounts import OVERRIDABLE_LIMITS, limit_of, sync_account
from assessments.enrollment.enrol import address_hash
from assessments.enrollment.invitations import replace_and_send_link
from assessments.lib.errors import Conflict, Refused
from assessments.lib.formatting import counted, dollars
from assessments.models.assessment import MAX_AMOUNT
from assessments.models.enrollment import Enrollment, State
from assessments.models.staff import User
from assessments.outbox import attempts

EDITABLE = ("name", "email", *OVERRIDABLE_LIMITS)


@transaction.atomic
def edit(enrollment: Enrollment, changes: Mapping[str, Any], actor: audit.Actor) -> bool:
    """Set checked values of the `EDITABLE` fields. True if a new address got a new link."""
    _lock(enrollment)
    old_address = enrollment.email
    changed = {name for name in EDITABLE if name in changes}
    changed = {name for name in changed if changes[name] != getattr(enrollment, name)}
    # A change of letter case reaches the same mailbox.
    has_moved = "email" in changed and changes["email"].lower() != old_address.lower()
    if has_moved:
        others = enrollment.assessment.enrollments.exclude(pk=enrollment.pk)
        if others.filter(email__iexact=changes["email"]).exists():
            raise Conflict(f"{changes['email']} is already enrolled in this assessment.")
    if changed:
        for name in changed:
            setattr(enrollment, name, changes[name])
        enrollment.save(update_fields=changed)
        audit.record(actor, "candidate_changed", enrollment, ", ".join(sorted(changed)))
        sync_account(enrollment)
    if has_moved:
        _leave_address(enrollment, old_address, actor)
    return has_moved


def _leave_address(enrollment: Enrollment, address: str, actor: audit.Actor) -> None:
    """It may be a stranger's, who has the link, and may have declined or let it lapse."""
    enrollment.former_addresses.append(address_hash(address))
    enrollment.save(update_fields=["former_addresses"])
    attempts.dismiss(enrollment.mails.filter(recipient__iexact=address).exclude(kind="notice"))
    if lifecycle.may_renew_invitation(enrollment):
        lifecycle.renew_invitation(enrollment, actor)
    replace_and_send_link(enrollment, actor)


@transaction.atomic
def top_up(enrollment: Enrollment, actor: audit.Actor, *, micros: int = 0, tokens: int = 0) -> None:
    """Add all of it or nothing. A raised budget stops following the assessment's."""
    if min(micros, tokens) < 0 or not (micros or tokens):
        raise Refused("Give an amount in dollars or in tokens to add.")
    _lock(enrollment)
    if enrollment.state not in (State.INVITED, State.CONSENTED, State.STARTED, State.EXPIRED):
        raise Conflict(f"A budget cannot be topped up once a candidate is {enrollment.state}.")
    if enrollment.restricted_at or enrollment.content_erased_at:
        raise Conflict("Their work has been erased, or is waiting to be.")
    if not enrollment.recorded:
        raise Conflict("They take the assessment unrecorded, so their key calls no models.")
    amounts = {"budget_micros": micros, "budget_tokens": tokens}
    raised = [name for name in amounts if amounts[name]]
    for name in raised:
        if limit_of(enrollment, name) is None:
            unit = "dollars" if name == "budget_micros" else "tokens"
            raise Conflict(
                f"There is no such budget to top up: they have no limit in {unit}, so nothing was "
                f"added. Leave the {unit} empty."
            )
    for name in raised:
        setattr(enrollment, name, min(limit_of(enrollment, name) + amounts[name], MAX_AMOUNT))
    enrollment.save(update_fields=raised)
    audit.record(actor, "topped_up", enrollment, top_up_words(micros, tokens))
    sync_account(enrollment)


def top_up_words(micros: int, tokens: int) -> str:
    amounts = [dollars(micros) if micros else "", counted(tokens, "token") if tokens else ""]
    return " and ".join(filter(None, amounts))


@transaction.atomic
def assign_reviewers(
    enrollment: Enrollment,
    reviewers: Collection[User],
    actor: audit.Actor,
    *,
    replace: bool,
    remove: Collection[User] = (),
) -> str:
    """Assign reviewers in addition to the assessment's. Returns what changed, in words."""
    _lock(enrollment)
    before = set(enrollment.reviewers.all())
    after = set(reviewers) if replace else (before - set(remove)) | set(reviewers)
    check_can_review(after - before)
    enrollment.reviewers.set(after)
    changes = []
    for verb, people in (("assigned", after - before), ("removed", before - after)):
        if people:
            addresses = ", ".join(sorted(each.email for each in people))
            audit.record(actor, f"reviewers_{verb}", enrollment, addresses)
            changes.append(f"{', '.join(sorted(map(str, people)))} {verb}")
    return " and ".join(changes)


def check_can_review(people: Iterable[User]) -> None:
    if inactive := sorted(each.email for each in people if not each.is_active):
        raise Refused(f"{', '.join(inactive)} may not sign in, and so cannot review.")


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
