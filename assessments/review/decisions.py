"""Recording a decision, and telling the candidate of it."""

from datetime import date

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from assessments import access, audit, masking
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment, State
from assessments.models.review import Feedback
from assessments.models.staff import User
from assessments.outbox import mail, webhooks
from assessments.review.comments import clean_remark
from assessments.review.merging import merge_text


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


def feedback_text_for(user: User | None, feedback: Feedback) -> str:
    """Masked, unless this user wrote it."""
    if not (user and feedback.text):
        return feedback.text
    writers = feedback.enrollment.audit_entries.filter(action="feedback_written")
    if writers.values_list("user", flat=True).first() == user.pk:
        return feedback.text
    return masking.mask_for(user, feedback.enrollment)(feedback.text)


@transaction.atomic
def save_feedback(
    enrollment: Enrollment,
    actor: audit.Actor,
    text: str | None = None,
    *,
    release: bool,
    shown: str | None = None,
) -> Feedback:
    """Once released it stays so, and a later change reaches the candidate's page at once.

    `shown` is the text that the writer began from. With no `text`, the stored one stays.
    """
    enrollment.lock_and_reload()
    if actor.user and (reason := why_not_decide(actor.user, enrollment)):
        raise PermissionDenied(reason)
    if enrollment.state != State.REVIEWED or enrollment.restricted_at:
        raise Conflict("Record the decision first.")
    feedback, _ = Feedback.objects.get_or_create(enrollment=enrollment)
    seen = feedback_text_for(actor.user, feedback)
    text = seen if text is None else text
    text = clean_remark(text if shown is None else merge_text(shown, text, seen), "The feedback")
    if text != seen:
        if seen != feedback.text and (mark := masking.MARKS.search(text)):
            raise Refused(
                f"The candidate would read “{mark[0]}”, which hides a colleague's words from you. "
                "Reword that part, or ask an admin to make the change."
            )
        feedback.text = text
        audit.record(actor, "feedback_written", enrollment)
    if release and not feedback.released_at:
        feedback.released_at, feedback.released_by = timezone.now(), actor.user
        audit.record(actor, "outcome_released", enrollment)
        subject = f"News about “{enrollment.assessment.title}”"
        mail.to_candidate(enrollment, "outcome", subject, "Open your assessment page to read it.\n")
    feedback.save()
    return feedback
