"""Recording a decision, and telling the candidate of it."""

from datetime import date

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from assessments import access, audit, masking
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from assessments.models.review import Feedback
from assessments.models.staff import User
from assessments.outbox import mail, webhooks
from assessments.review.comments import clean_remark


def why_not_decide(user: User, enrollment: Enrollment) -> str:
    if not access.may_see_opinions(user, enrollment):
        if enrollment.content_erased_at:
            return "This session was erased before you scored it, so an admin has to decide."
        return "Submit your own scorecard before you record a decision."
    if not user.is_admin and enrollment.decided_by_id not in (None, user.pk):
        return "Only an admin, or whoever recorded this decision, can change it."
    return ""


def scorecards_missing(enrollment: Enrollment) -> int:
    """At the setting of 1 an admin may decide with none."""
    required = enrollment.assessment.required_scorecards
    if required <= 1 or enrollment.decision:
        return 0
    return max(required - enrollment.scorecards.exclude(submitted_at=None).count(), 0)


@transaction.atomic
def record_decision(
    enrollment: Enrollment,
    actor: audit.Actor,
    decision: str,
    decided_on: date | None,
    note: str,
    override_reason: str = "",
) -> None:
    """Correcting the reason keeps the date. Reversing is a new, unreleased decision."""
    enrollment.lock_and_reload()
    if actor.user and (reason := why_not_decide(actor.user, enrollment)):
        raise PermissionDenied(reason)
    note, earlier = clean_remark(note, "The reason"), enrollment.decision
    if missing := scorecards_missing(enrollment):
        _override(enrollment, actor, missing, override_reason)
    lifecycle.decide(enrollment, actor, decision=decision, decided_on=decided_on, note=note)
    if earlier and earlier != decision:
        webhooks.announce([enrollment])
        Feedback.objects.filter(enrollment=enrollment).update(released_at=None, released_by=None)


def _override(enrollment: Enrollment, actor: audit.Actor, missing: int, reason: str) -> None:
    required = enrollment.assessment.required_scorecards
    standing = f"{required - missing} of {required} scorecards"
    if not (reason := " ".join(clean_remark(reason, "The override's reason").split())):
        raise Conflict(
            f"Only {standing} are in. Wait for the rest, or have an admin override with a reason."
        )
    if not (actor.user and actor.user.is_admin):
        raise PermissionDenied("Only an admin can decide before the scorecards are in.")
    # The log outlives erasure.
    detail = f"{standing}: {masking.masker(enrollment)(reason)}"
    audit.record(actor, "scorecards_overridden", enrollment, detail)


@transaction.atomic
def save_feedback(
    enrollment: Enrollment, actor: audit.Actor, text: str, *, release: bool
) -> Feedback:
    """Once released it stays so, and a later change reaches the candidate's page at once."""
    enrollment.lock_and_reload()
    if actor.user and (reason := why_not_decide(actor.user, enrollment)):
        raise PermissionDenied(reason)
    if enrollment.state != State.REVIEWED or enrollment.restricted_at:
        raise Conflict("Record the decision first.")
    feedback, _ = Feedback.objects.get_or_create(enrollment=enrollment)
    text = clean_remark(text, "The feedback")
    if text != feedback.text:
        feedback.text = text
        audit.record(actor, "feedback_written", enrollment)
    if release and not feedback.released_at:
        feedback.released_at, feedback.released_by = timezone.now(), actor.user
        audit.record(actor, "outcome_released", enrollment)
        subject = f"News about “{enrollment.assessment.title}”"
        mail.to_candidate(enrollment, "outcome", subject, "Open your assessment page to read it.\n")
    feedback.save()
    return feedback
