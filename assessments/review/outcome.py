"""What the candidate may know of the decision."""

from datetime import UTC, datetime, time, timedelta

from django.utils import timezone

from assessments.enrollment.terms import accepted_terms
from assessments.models.enrollment import Decision, Enrollment
from assessments.models.review import Feedback

HEADLINES: dict[str, str] = {
    Decision.ADVANCE: "We would like to take your application further",
    Decision.DO_NOT_ADVANCE: "We are not taking your application further",
}


def released_feedback(enrollment: Enrollment) -> Feedback | None:
    if not enrollment.decision:
        return None
    return Feedback.objects.filter(enrollment=enrollment).exclude(released_at=None).first()


def review_held_until(enrollment: Enrollment) -> datetime | None:
    """Until then their own download leaves the review out, if their notice said that it would."""
    terms = accepted_terms(enrollment)
    if not (terms and enrollment.reviewed_at and (days := terms.get("review_held_days"))):
        return None
    decided_at = enrollment.reviewed_at
    if enrollment.decided_on:  # It may have been recorded some days after it was made.
        decided_at = min(decided_at, datetime.combine(enrollment.decided_on, time.max, UTC))
    until = decided_at + timedelta(days=days)
    return until if until > timezone.now() and not released_feedback(enrollment) else None
