"""Who may see whom. Every page and route reads candidates through these functions."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast
from uuid import UUID

from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import get_object_or_404
from django.views.decorators.cache import never_cache

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.assessment import Assessment
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment, Holder, State
from assessments.models.review import Scorecard
from assessments.models.staff import User

View = TypeVar("View", bound=Callable[..., HttpResponseBase])

# The content is still held, and the candidate has not taken it back.
CONTENT_IS_HELD = ~Q(state__in=[State.WITHDRAWN, State.ERASED]) & Q(
    restricted_at=None, content_erased_at=None
)
CONTENT_IS_OPEN = CONTENT_IS_HELD & Q(removing_passage=False)

BEING_REWRITTEN = (
    "A passage is being removed at the candidate's request. That usually takes under a minute."
    " If it lasts, the worker has stopped, or its log gives the cause."
)


class Withheld(Conflict, PermissionDenied):
    """Content that is about to go is shown to nobody. Any view may let this through."""


def is_erased_or_being_rewritten(enrollment: Enrollment) -> bool:
    """For a page that stays open meanwhile, and leaves the content out."""
    return bool(enrollment.content_erased_at or enrollment.removing_passage)


def refuse_if_withheld(enrollment: Enrollment) -> None:
    if enrollment.content_erased_at:
        if enrollment.erasure_receipts.filter(deleted_at=None, finished_at=None).exists():
            raise Withheld("This session is being erased.")
    elif enrollment.removing_passage:
        raise Withheld(BEING_REWRITTEN)


def lock_if_open(enrollment: Enrollment) -> bool:
    """Inside a transaction, so that a write cannot land just after an erasure."""
    found = Enrollment.objects.filter(CONTENT_IS_OPEN, pk=enrollment.pk)
    return bool(found.select_for_update().values_list("pk"))


def staff_page(view: View) -> View:
    return never_cache(login_required(view))


def admin_page(view: View) -> View:
    @functools.wraps(view)
    def for_admins(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not staff_user(request).is_admin:
            raise PermissionDenied("Only admins can open this page.")
        return view(request, *args, **kwargs)

    return staff_page(cast(View, for_admins))


def staff_user(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied("Sign in first.")
    return request.user


def actor_of(request: HttpRequest) -> audit.Actor:
    by_api = request.path.startswith("/api/")
    channel = AuditEntry.Channel.API if by_api else AuditEntry.Channel.PAGE
    return audit.Actor(channel, staff_user(request))


def visible_assessments(user: User) -> QuerySet[Assessment]:
    if user.is_admin:
        return Assessment.objects.all()
    return Assessment.objects.filter(
        Q(pk__in=user.assessments.values("pk"))
        | Q(pk__in=user.assigned_enrollments.values("assessment"))
    )


def open_assessment(request: HttpRequest, slug: str) -> Assessment:
    return get_object_or_404(visible_assessments(staff_user(request)), slug=slug)


def visible_enrollments(user: User) -> QuerySet[Enrollment]:
    """Whose hiring record the user may see. Admins still manage those who withdrew."""
    if user.is_admin:
        return Enrollment.objects.all()
    closed = Q(state__in=[State.WITHDRAWN, State.ERASED]) | Q(holder=Holder.DISPUTED)
    return Enrollment.objects.filter(assigned_to(user), restricted_at=None).exclude(closed)


def readable_enrollments(user: User) -> QuerySet[Enrollment]:
    """Whose session and submission the user may read."""
    return visible_enrollments(user).filter(CONTENT_IS_OPEN)


def listed_enrollments(user: User) -> QuerySet[Enrollment]:
    """For lists and figures, which leave out staff's own trials."""
    return visible_enrollments(user).filter(is_trial=False)


def listed_sessions(user: User) -> QuerySet[Enrollment]:
    return listed_enrollments(user).filter(CONTENT_IS_OPEN)


def open_session(request: HttpRequest, enrollment_id: UUID | str) -> Enrollment:
    """Fetch a candidate in order to read their content, and log the visit; else 404."""
    held = visible_enrollments(staff_user(request)).filter(CONTENT_IS_HELD)
    enrollment = get_object_or_404(held.select_related("assessment"), pk=enrollment_id)
    refuse_if_withheld(enrollment)
    audit.record_view(actor_of(request), enrollment)
    return enrollment


def opinions_are_open(user: User) -> Q:
    """Colleagues' scores and model opinion wait for the reviewer's own scorecard.

    An admin reviews a session that is still held, once assigned or once they begin to score.
    """
    own = Scorecard.objects.filter(enrollment=OuterRef("pk"), reviewer=user)
    scored = Q(Exists(own.filter(submitted_at__isnull=False)))
    if not user.is_admin:
        return scored
    reviewing = Q(content_erased_at=None) & (assigned_to(user) | Q(Exists(own)))
    return scored | ~reviewing


def may_see_opinions(user: User, enrollment: Enrollment) -> bool:
    return Enrollment.objects.filter(opinions_are_open(user), pk=enrollment.pk).exists()


def assigned_to(user: User) -> Q:
    return Q(assessment__in=user.assessments.values("pk")) | Q(
        pk__in=user.assigned_enrollments.values("pk")
    )
