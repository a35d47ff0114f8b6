"""Who is waiting for this reviewer."""

from typing import Any
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.db.models.lookups import LessThanOrEqual, Lookup

from assessments import access
from assessments.models.enrollment import Enrollment, State
from assessments.models.review import Scorecard
from assessments.models.staff import User

# Someone who ran out of time without submitting is still owed a look.
FINISHED = Q(state=State.SUBMITTED) | Q(state=State.EXPIRED, started_at__isnull=False)
_FINISHED_AT = Coalesce("submitted_at", "expired_at")


def waiting(user: User) -> QuerySet[Enrollment]:
    """Finished and without this user's scorecard; whoever waited longest first.

    A colleague's decision takes someone off the list, unless this user has begun to score them.
    """
    begun = Exists(Scorecard.objects.filter(reviewer=user, enrollment=OuterRef("pk")))
    return _finished(user, FINISHED | Q(begun, state=State.REVIEWED)).filter(~_scored_by(user))


def waiting_count(user: User) -> int:
    return waiting(user).count()


def next_after(user: User, enrollment: Enrollment) -> UUID | None:
    """Goes round the queue, so that passing someone over does not lead straight back to them."""
    finished_at = enrollment.submitted_at or enrollment.expired_at
    others = waiting(user).exclude(pk=enrollment.pk)
    if finished_at:
        is_earlier: Lookup[Any] = LessThanOrEqual(_FINISHED_AT, finished_at)
        others = others.order_by(is_earlier.asc(), _FINISHED_AT, "pk")
    return others.values_list("pk", flat=True).first()


def awaiting_decision(user: User) -> QuerySet[Enrollment]:
    return _finished(user, FINISHED).filter(_scored_by(user))


def _finished(user: User, which: Q) -> QuerySet[Enrollment]:
    finished = access.listed_sessions(user).filter(which)
    timed: QuerySet[Enrollment] = finished.annotate(finished_at=_FINISHED_AT)
    return timed.order_by("finished_at", "pk")


def _scored_by(user: User) -> Exists:
    submitted = Scorecard.objects.filter(reviewer=user, submitted_at__isnull=False)
    return Exists(submitted.filter(enrollment=OuterRef("pk")))
