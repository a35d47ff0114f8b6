"""The Guide tab: what the task's author wrote for reviewers, and the reference solution."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from assessments import access
from assessments.authoring import versions
from assessments.clarifications.asking import clarifications_for
from assessments.code_view.files import Comparison, show_project
from assessments.enrollment.terms import keeps_questions
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.transcript.clock import Clock
from assessments.workspace.header import workspace_context


@access.staff_page
@require_safe
def guide_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    version = versions.version_for(enrollment)
    context = workspace_context(request, enrollment, "guide") | {
        "version": version,
        "brief": versions.brief_for(enrollment),
        "told": set(enrollment.task_questions.values_list("topic", flat=True)),
    }
    if version and version.solution_id:
        solved = Comparison(versions.starter_files(version), versions.solved_files(version), str)
        url = f"{request.path}?"
        context["project"] = show_project(solved, request.GET.dict(), url, whole=False)
    return render(request, "review/guide.html", context)


def questions_context(enrollment: Enrollment, mask: Mask, clock: Clock) -> dict[str, Any]:
    """For `clarifications/_asked.html` and `_unanswered.html`."""
    questions = [
        {
            "time": clock(row.asked_at),
            "text": mask(row.text),
            "topic": row.topic,
            "answer": row.answer,
        }
        for row in enrollment.task_questions.all()
    ]
    could_ask = enrollment.started_at and keeps_questions(enrollment)
    topics = [each["topic"] for each in clarifications_for(enrollment)] if could_ask else []
    told = {question["topic"] for question in questions}
    return {
        "questions": questions,
        "unanswered": [question for question in questions if not question["answer"]],
        "not_asked": [topic for topic in topics if topic not in told],
        "matter_count": len(topics),
    }
