"""The candidate's main page, and every form that moves them along."""

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect
from django.views.decorators.http import require_http_methods

from assessments.authoring.versions import brief_for
from assessments.checks.privacy import hider
from assessments.enrollment import holders, keys, lifecycle, links
from assessments.enrollment.connection import connection_of
from assessments.enrollment.notice import notice_for
from assessments.enrollment.terms import WITHDRAWAL_DAYS, accepted_terms, needs_new_consent
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.portal.auth import Visit, by_link
from assessments.portal.questions import questions_context
from assessments.portal.setup.guide import guide_for
from assessments.review.outcome import HEADLINES, released_feedback
from assessments.snapshots.automatic import will_submit_automatically
from assessments.submission.starter import starter_for
from assessments.submission.submit import latest_submission


@by_link
@require_http_methods(["GET", "HEAD", "POST"])
def home(request: HttpRequest, visit: Visit) -> HttpResponse:
    outcome: dict[str, str] = {}
    status = 200
    if request.method == "POST":
        try:
            if request.POST.get("do") == "not-me":
                return redirect(_dispute(visit))
            # A key is kept nowhere, so it is shown in this reply rather than after a redirect.
            if not (key := _act(request, visit.enrollment)):
                return redirect(visit.url())
            outcome = {"key": key}
        except Refused as refusal:
            visit.enrollment.refresh_from_db()
            outcome = {"problem": str(refusal)}
            status = refusal.http_status
    if visit.enrollment.holder:
        return visit.render(request, "portal/whose.html", outcome, status)
    context = home_context(request, visit.enrollment) | outcome
    return visit.render(request, "portal/home.html", context, status)


def home_context(request: HttpRequest, enrollment: Enrollment) -> dict[str, Any]:
    terms = accepted_terms(enrollment)
    return {
        "brief": brief_for(enrollment),
        "rules": terms.get("rules", "") if terms else enrollment.assessment.rules,
        **questions_context(enrollment),
        "notice": notice_for(enrollment.assessment),
        "new_terms": needs_new_consent(enrollment),
        "guide": guide_for(request, enrollment),
        "connection": connection_of(enrollment),
        "starter": starter_for(enrollment),
        "submission": latest_submission(enrollment),
        "submits_automatically": will_submit_automatically(enrollment),
        "withdrawal_days": WITHDRAWAL_DAYS,
        "feedback": (feedback := released_feedback(enrollment)),
        "outcome_headline": feedback and HEADLINES[enrollment.decision],
        "feedback_text": hider(enrollment)(feedback.text) if feedback else "",
        "may_undo": lifecycle.may_undo_withdrawal(enrollment),
        "undo_until": lifecycle.withdrawal_ends_at(enrollment),
    }


@transaction.atomic
def _dispute(visit: Visit) -> str:
    """Returns the address of the page that is now theirs."""
    links.lock_by_link(visit.enrollment)
    fresh = holders.dispute(visit.enrollment)
    return links.portal_url(fresh) if fresh else visit.url()


@transaction.atomic
def _act(request: HttpRequest, enrollment: Enrollment) -> str | None:
    """Do what the posted form asks. Returns the key, if one was issued."""
    form = request.POST
    shown = form.get("notice", "")
    links.lock_by_link(enrollment)
    match form.get("do"):
        case "replace-key" if enrollment.holder:
            return holders.confirm(enrollment)
        case _ if enrollment.holder:
            raise Conflict("Answer this question first. Nothing was changed.")
        case "consent" | "unrecorded" if enrollment.consented_at:
            raise Conflict(
                "You have already made this choice, and a key is shown only once. "
                "If you did not save it, replace it below."
            )
        case "consent":
            _require_tick(form)
            return lifecycle.accept(enrollment, shown_sha256=shown)
        case "unrecorded":
            return lifecycle.accept(enrollment, shown_sha256=shown, recorded=False)
        case "replace-key":
            return keys.replace_key(enrollment)
        case "new-terms":
            _require_tick(form)
            lifecycle.accept_new_terms(enrollment, shown_sha256=shown)
            messages.success(request, "You have accepted the new notice.")
        case "decline":
            lifecycle.decline(enrollment)
        case "start":
            lifecycle.start(enrollment)
        case "withdraw":
            lifecycle.withdraw(enrollment)
        case "undo-withdrawal":
            lifecycle.undo_withdrawal(enrollment)
            messages.success(request, "Your withdrawal is undone.")
        case _:
            raise Refused("That form was not recognised, and nothing was changed.")
    return None


def _require_tick(form: QueryDict) -> None:
    if form.get("agree", "").lower() not in ("on", "yes", "true", "1"):
        raise Refused("To accept, tick the box. Nothing was changed.")
