"""One action on many candidates. Each stands alone: those it cannot apply to are passed over."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from assessments import audit
from assessments.enrollment import adjustments, invitations, lifecycle, links, outages
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.staff import User
from proxy.archive.pacing import paced

MAX_AT_ONCE = 1000
_INVITED_AT_ONCE = 500

Selection = QuerySet[Enrollment]


@dataclass
class Outcome:
    """By candidate, in words: what was done, or why nothing was."""

    results: dict[UUID, str] = field(default_factory=dict)
    skipped: dict[UUID, str] = field(default_factory=dict)

    @property
    def done(self) -> list[UUID]:
        return list(self.results)


def resend(selection: Selection, actor: audit.Actor) -> Outcome:
    """Renews the invitation of those who have not started, and mails the link to those at work.

    Someone who has declined or finished is written to only when selected alone.
    """
    is_alone = selection.count() == 1

    def send(enrollment: Enrollment) -> str:
        enrollment.lock_and_reload()
        if enrollment.state == State.ERASED:
            raise Conflict(links.NO_LINK)
        if enrollment.revoked_at:
            raise Conflict("Their access is revoked. Reinstate it first.")
        if enrollment.state == State.DECLINED and not is_alone:
            raise Conflict("They declined. To invite one of them again, select only that one.")
        if not enrollment.started_at:
            lifecycle.renew_invitation(enrollment, actor)
        elif enrollment.state != State.STARTED and not is_alone:
            raise Conflict("They have finished or left. To mail one their link, select only them.")
        elif reason := invitations.why_link_is_not_mailed(enrollment):
            raise Conflict(f"They have started, and {reason}. Copy their link instead.")
        if not invitations.why_link_is_not_mailed(enrollment):
            invitations.send_link(enrollment)
            audit.record(actor, "link_resent", enrollment)
        return _resent(enrollment)

    # No state changes for these, so a whole import can be invited in one step.
    waiting = Q(state=State.INVITED, revoked_at=None, restricted_at=None, content_erased_at=None)
    unanswered = list(selection.filter(waiting).select_related("assessment"))
    outcome = _each(selection.exclude(waiting), send)
    for start in range(0, len(unanswered), _INVITED_AT_ONCE):
        batch = unanswered[start : start + _INVITED_AT_ONCE]
        invitations.invite_again(batch, actor)
        outcome.results |= {each.pk: _resent(each) for each in batch}
    return outcome


def _resent(enrollment: Enrollment) -> str:
    if enrollment.started_at:
        return "Link queued for mailing"
    if reason := invitations.why_link_is_not_mailed(enrollment):
        return f"Invitation renewed, but not mailed since {reason},"
    return "Invitation renewed and queued for mailing"


def extend(selection: Selection, actor: audit.Actor, minutes: int) -> Outcome:
    def add(enrollment: Enrollment) -> str:
        clock = (
            enrollment.deadline if enrollment.started_at else enrollment.assessment.duration_minutes
        )
        if not clock:
            raise Conflict("They have no time limit.")
        lifecycle.extend_time(enrollment, minutes, actor)
        return _unless_revoked("Time extended", enrollment)

    return _each(selection, add)


def make_up_outages(selection: Selection, actor: audit.Actor) -> Outcome:
    def give_back(enrollment: Enrollment) -> str:
        outages.make_up_time(enrollment, actor)
        return _unless_revoked("Time given back", enrollment)

    return _each(selection, give_back)


def top_up(selection: Selection, actor: audit.Actor, micros: int = 0, tokens: int = 0) -> Outcome:
    if not (micros or tokens):
        raise Refused("Give an amount in dollars or in tokens to add.")
    result = f"Budget topped up by {adjustments.top_up_words(micros, tokens)}"

    def add(enrollment: Enrollment) -> str:
        adjustments.top_up(enrollment, actor, micros=micros, tokens=tokens)
        return _unless_revoked(result, enrollment)

    return _each(selection, add)


def _unless_revoked(result: str, enrollment: Enrollment) -> str:
    return f"{result}, though access is still revoked," if enrollment.revoked_at else result


def set_revoked(selection: Selection, actor: audit.Actor, revoked: bool) -> Outcome:
    def change(enrollment: Enrollment) -> str:
        enrollment.lock_and_reload()
        if enrollment.state == State.ERASED:
            raise Conflict("This candidate has been erased.")
        if bool(enrollment.revoked_at) == revoked:
            return f"Nothing changed: access was {'already' if revoked else 'not'} revoked"
        lifecycle.set_revoked(enrollment, revoked, actor)
        return "Access revoked" if revoked else "Access reinstated"

    return _each(selection, change)


def assign(
    selection: Selection,
    actor: audit.Actor,
    reviewers: Collection[User],
    replace: bool = False,
    remove: Collection[User] = (),
) -> Outcome:
    def change(enrollment: Enrollment) -> str:
        changed = adjustments.assign_reviewers(
            enrollment, reviewers, actor, replace=replace, remove=remove
        )
        return changed or "Nothing changed in the reviewers"

    return _each(selection, change)


def _each(selection: Selection, act: Callable[[Enrollment], str]) -> Outcome:
    if (count := selection.count()) > MAX_AT_ONCE:
        raise Refused(
            f"That is {count:,} candidates, and one action takes {MAX_AT_ONCE:,} at most. "
            "Narrow the list with a filter or a search."
        )
    outcome = Outcome()
    for enrollment in paced(selection.select_related("assessment")):
        try:
            # A transaction each, so that a long list never holds SQLite's one write lock for long.
            with transaction.atomic():
                result = act(enrollment)
        except Refused as refusal:
            outcome.skipped[enrollment.pk] = str(refusal)
        else:
            outcome.results[enrollment.pk] = result
    return outcome
