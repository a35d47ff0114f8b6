"""One action on many candidates. Each stands alone: those it cannot apply to are passed over."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet

from assessments import audit
from assessments.enrollment import adjustments, invitations, lifecycle, outages
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.staff import User

MAX_AT_ONCE = 1000
_INVITED_AT_ONCE = 500

Selection = QuerySet[Enrollment]


@dataclass
class Outcome:
    done: list[UUID] = field(default_factory=list)
    skipped: dict[UUID, str] = field(default_factory=dict)

    @property
    def reasons(self) -> list[tuple[str, int]]:
        return Counter(self.skipped.values()).most_common()


def resend(selection: Selection, actor: audit.Actor) -> Outcome:
    """Renews the invitation of those who have not started, and mails each their link."""
    one_by_name = selection.count() == 1

    def send(enrollment: Enrollment) -> None:
        if enrollment.state == State.DECLINED and not one_by_name:
            raise Conflict("They declined. To invite one of them again, select only that one.")
        if enrollment.revoked_at:
            raise Conflict("Their access is revoked. Reinstate it first.")
        if not enrollment.started_at:
            lifecycle.renew_invitation(enrollment, actor)
        elif enrollment.state == State.ERASED:
            raise Conflict("This candidate has been erased, and has no link.")
        elif not settings.MAIL_ENABLED:
            raise Conflict("They have started, and mail is not set up. Copy their link instead.")
        if settings.MAIL_ENABLED:
            invitations.send_link(enrollment)
            audit.record(actor, "link_resent", enrollment)

    # No state changes for these, so a whole import can be invited in one step.
    waiting = Q(state=State.INVITED, revoked_at=None, restricted_at=None, content_erased_at=None)
    unanswered = list(selection.filter(waiting).select_related("assessment"))
    outcome = _each(selection.exclude(waiting), send)
    for start in range(0, len(unanswered), _INVITED_AT_ONCE):
        batch = unanswered[start : start + _INVITED_AT_ONCE]
        invitations.invite_again(batch, actor)
        outcome.done += [each.pk for each in batch]
    return outcome


def extend(selection: Selection, actor: audit.Actor, minutes: int) -> Outcome:
    def add(enrollment: Enrollment) -> None:
        if not (enrollment.deadline or enrollment.assessment.duration_minutes):
            raise Conflict("Their assessment has no time limit.")
        lifecycle.extend_time(enrollment, minutes, actor)

    return _each(selection, add)


def make_up_outages(selection: Selection, actor: audit.Actor) -> Outcome:
    return _each(selection, lambda each: outages.make_up_time(each, actor))


def top_up(selection: Selection, actor: audit.Actor, micros: int = 0, tokens: int = 0) -> Outcome:
    if not (micros or tokens):
        raise Refused("Give an amount in dollars or in tokens to add.")
    return _each(
        selection, lambda each: adjustments.top_up(each, actor, micros=micros, tokens=tokens)
    )


def set_revoked(selection: Selection, actor: audit.Actor, revoked: bool) -> Outcome:
    def change(enrollment: Enrollment) -> None:
        if enrollment.state == State.ERASED:
            raise Conflict("This candidate has been erased.")
        if bool(enrollment.revoked_at) != revoked:
            lifecycle.set_revoked(enrollment, revoked, actor)

    return _each(selection, change)


def assign(
    selection: Selection, actor: audit.Actor, reviewers: Collection[User], replace: bool = False
) -> Outcome:
    return _each(
        selection,
        lambda each: adjustments.assign_reviewers(each, reviewers, actor, replace=replace),
    )


def _each(selection: Selection, act: Callable[[Enrollment], None]) -> Outcome:
    if (count := selection.count()) > MAX_AT_ONCE:
        raise Refused(
            f"That is {count:,} candidates, and one action takes {MAX_AT_ONCE:,} at most. "
            "Narrow the list with a filter or a search."
        )
    outcome = Outcome()
    for enrollment in selection.select_related("assessment"):
        try:
            # A transaction each, so that a long list never holds SQLite's one write lock for long.
            with transaction.atomic():
                act(enrollment)
        except Refused as refusal:
            outcome.skipped[enrollment.pk] = str(refusal)
        else:
            outcome.done.append(enrollment.pk)
    return outcome
