"""Asking the product owner, on the candidate's page."""

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from assessments.access import is_erased_or_being_rewritten
from assessments.clarifications import asking
from assessments.forms.resending import refused
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.portal.auth import Visit, by_link


def questions_context(enrollment: Enrollment) -> dict[str, Any]:
    """For `clarifications/_ask.html`."""
    withheld = is_erased_or_being_rewritten(enrollment)
    return {
        "has_clarifications": asking.may_ask(enrollment)
        and asking.clarifications_for(enrollment) != [],
        "task_questions": [] if withheld else enrollment.task_questions.all(),
        "no_answer": asking.NO_ANSWER,
        "max_question_chars": asking.MAX_QUESTION_CHARS,
    }


@by_link
def ask(request: HttpRequest, visit: Visit) -> HttpResponse:
    if request.method != "POST":
        return redirect(f"{visit.url()}#questions")
    try:
        asked = asking.ask(visit.enrollment, request.POST.get("question", ""))
    except Refused as refusal:
        return refused(request, str(refusal), f"{visit.url()}#questions")
    return redirect(f"{visit.url()}#question-{asked.pk}")
