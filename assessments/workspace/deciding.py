"""The decision, and the feedback that goes to the candidate with it."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import access
from assessments.enrollment.lifecycle import DECIDABLE_STATES
from assessments.forms.resending import page_before, refused
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Decision, Enrollment, State
from assessments.models.review import MAX_REMARK_CHARS, Feedback
from assessments.models.staff import User
from assessments.review import decisions, outcome


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=Decision.choices)
    decided_on = forms.DateField(label="Date")
    note = forms.CharField(required=False)
    override_reason = forms.CharField(required=False, max_length=250)


def decision_context(user: User, enrollment: Enrollment) -> dict[str, Any]:
    """For `review/_decide.html`."""
    finished = enrollment.started_at and enrollment.state in DECIDABLE_STATES
    may_decide = (
        finished and not enrollment.restricted_at and not decisions.why_not_decide(user, enrollment)
    )
    context = {
        "max_remark_chars": MAX_REMARK_CHARS,
        "decisions": Decision.choices,
        "may_decide": may_decide,
        "scorecards_missing": may_decide and decisions.scorecards_missing(enrollment),
        "today": timezone.localdate(),
    }
    if may_decide and enrollment.decision:
        feedback = Feedback.objects.filter(enrollment=enrollment).first()
        context |= {
            "feedback": feedback,
            "outcome_headline": outcome.HEADLINES[enrollment.decision],
            "feedback_text": decisions.feedback_text_for(user, feedback) if feedback else "",
            "review_held_until": outcome.review_held_until(enrollment),
        }
    return context


def back_to_candidate(request: HttpRequest, enrollment: Enrollment) -> str:
    """The tab that a form stood on; the report once the session can no longer be opened."""
    if (
        not access.readable_enrollments(access.staff_user(request))
        .filter(pk=enrollment.pk)
        .exists()
    ):
        return reverse("review-report", args=[enrollment.pk])
    session_url = reverse("review-session", args=[enrollment.pk])
    before = page_before(request, session_url)
    is_tab = session_url in before and not before.endswith(
        ("/scorecard/", "/decision/", "/feedback/")
    )
    return before if is_tab else session_url


@access.staff_page
@require_POST
def decide(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = _open_record(request, enrollment_id)
    back_url, form = back_to_candidate(request, enrollment), DecisionForm(request.POST)
    try:
        if not form.is_valid():
            name, problems = next(iter(form.errors.items()))
            raise Refused(f"{form[name].label}: {problems[0]}")
        given = form.cleaned_data
        _refuse_if_decided_meanwhile(request, enrollment)
        # The form offers the date in force, which a reversal should not inherit.
        if given["decided_on"] == enrollment.decided_on:
            given["decided_on"] = None
        decisions.record_decision(enrollment, access.actor_of(request), **given)
    except Refused as refusal:
        return refused(request, str(refusal), back_url)
    messages.success(request, "The decision is recorded.")
    return redirect(back_url)


def _refuse_if_decided_meanwhile(request: HttpRequest, enrollment: Enrollment) -> None:
    """Once: the form that is held for a second try has seen the newer decision."""
    stale = request.POST.get("was", enrollment.decision) != enrollment.decision
    if stale and not decisions.why_not_decide(access.staff_user(request), enrollment):
        request.POST = request.POST.copy()  # type: ignore[assignment]
        request.POST["was"] = enrollment.decision  # type: ignore[misc]
        raise Conflict(
            f"“{enrollment.get_decision_display()}” was recorded after you opened that page. "
            "Try again to put yours in its place."
        )


@access.staff_page
@require_POST
def feedback(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = _open_record(request, enrollment_id)
    back_url, posted = back_to_candidate(request, enrollment), request.POST
    actor, release = access.actor_of(request), "release" in request.GET
    try:
        saved = decisions.save_feedback(
            enrollment, actor, posted.get("text"), release=release, shown=posted.get("was")
        )
    except Refused as refusal:
        return refused(request, str(refusal), back_url)
    released = "The decision and the feedback are on the candidate's page."
    messages.success(request, released if saved.released_at else "Saved, and not yet released.")
    return redirect(back_url)


def _open_record(request: HttpRequest, enrollment_id: UUID) -> Enrollment:
    """The decision belongs to the hiring record, so it needs no session to be left."""
    visible = access.visible_enrollments(access.staff_user(request))
    standing = visible.exclude(state__in=[State.WITHDRAWN, State.ERASED])
    return get_object_or_404(standing, pk=enrollment_id, restricted_at=None)
