"""What the candidate may know of the decision."""

from datetime import datetime, timedelta

from django.utils import timezone

from assessments.enrollment.terms import accepted_terms
from assessments.models.enrollment import Enrollment
from assessments.models.review import Feedback


def released_feedback(enrollment: Enrollment) -> Feedback | None:
    if not enrollment.decision:
        return None
    return Feedback.objects.filter(enrollment=enrollment).exclude(released_at=None).first()


def review_held_until(enrollment: Enrollment) -> datetime | None:
    """Until then their own download leaves the review out, if their notice said that it would."""
    terms = accepted_terms(enrollment)
    if not (terms and enrollment.reviewed_at and (days := terms.get("review_held_days"))):
        return None
    until = enrollment.reviewed_at + timedelta(days=days)
    return until if until > timezone.now() and not released_feedback(enrollment) else None
