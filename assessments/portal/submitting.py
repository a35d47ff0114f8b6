"""Submitting by upload, and the receipt for either way of submitting."""

from datetime import datetime
from uuid import UUID

from django.contrib import messages
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from assessments.diffs.parser import MAX_BYTES, parse_diff
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.submission import Submission
from assessments.portal.auth import Visit, by_link
from assessments.portal.setup.guide import guide_for
from assessments.portal.setup.recipe import recipe_for
from assessments.snapshots.automatic import will_submit_automatically
from assessments.submission.attempts import Attempt
from assessments.submission.reflection import MAX_ANSWER_CHARS, QUESTIONS, answered, questions_of
from assessments.submission.starters import intake_for
from assessments.submission.submit import (
    TryAgain,
    arrival_time,
    latest_submission,
    submit,
    try_again,
    why_closed,
)
from proxy.encryption import hash_token


@csrf_exempt
def submit_page(request: HttpRequest, token: str) -> HttpResponseBase:
    """With no database nobody can tell whose link it is, so an upload's time is kept by link."""
    arrived_at = arrival_time(request)
    try:
        return _page(request, token, arrived_at=arrived_at)
    except (OperationalError, InterfaceError) as outage:
        if "diff" not in request.FILES:
            raise
        advice = try_again(_link_id(token), _uploaded_diff(request), arrived_at, outage)
        context = {"title": "Please send your work again", "advice": str(advice)}
        return HttpResponse(render_to_string("error.html", context), status=503)


@by_link
@require_http_methods(["GET", "HEAD", "POST"])
def _page(request: HttpRequest, visit: Visit, arrived_at: datetime) -> HttpResponse:
    enrollment, problem, status = visit.enrollment, "", 200
    latest = _shown_submission(enrollment)
    answers = latest.reflection if latest else {}
    questions = questions_of(enrollment.assessment)
    if request.method == "POST":
        answers = answers | {
            key: request.POST[key] for key in questions | QUESTIONS if key in request.POST
        }
        try:
            diff = _uploaded_diff(request)
            during_outage = Attempt(_link_id(visit.token), diff)
            submit(enrollment, diff, answers, during_outage.noted_arrival(arrived_at))
        except TryAgain as refusal:
            problem, status = str(refusal), 503
        except Refused as refusal:
            problem, status = str(refusal), refusal.http_status
        else:
            during_outage.forget()
            messages.success(request, "Thank you. We received your solution.")
            return redirect(visit.url("portal-submit"))
    context = {
        "problem": problem,
        "closed": why_closed(enrollment),
        "guide": guide_for(request, enrollment),
        "recipe": recipe_for(enrollment),
        "questions": [(key, words, answers.get(key, "")) for key, words in questions.items()],
        "has_answers": any(answers.values()),
        "longest_answer": MAX_ANSWER_CHARS,
        "largest_megabytes": MAX_BYTES // 1_000_000,
        "submission": latest,
        "submits_automatically": will_submit_automatically(enrollment),
        "files": parse_diff(bytes(latest.diff)) if latest else [],
        "reflection": answered(latest.reflection) if latest else [],
    }
    return visit.render(request, "portal/submit.html", context, status)


def _shown_submission(enrollment: Enrollment) -> Submission | None:
    """The page stays open while a passage is being removed, so it is filtered here meanwhile."""
    if enrollment.restricted_at or enrollment.content_erased_at:
        return None
    if (latest := latest_submission(enrollment)) and enrollment.removing_passage:
        intake = intake_for(enrollment)
        latest.diff = intake.diff(bytes(latest.diff))
        latest.reflection = {key: intake.text(text) for key, text in latest.reflection.items()}
    return latest


def _link_id(token: str) -> UUID:
    return UUID(hash_token(token)[:32])


def _uploaded_diff(request: HttpRequest) -> bytes:
    if not (upload := request.FILES.get("diff")):
        raise Refused("Choose the diff file to upload. Your answers are still here.")
    upload.seek(0)
    # One byte over is enough for the parser to refuse it.
    return bytes(upload.read(MAX_BYTES + 1))
