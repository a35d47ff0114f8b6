"""The Interview tab: the questions with their evidence, to print and to answer."""

from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from assessments import access
from assessments.forms.resending import refused
from assessments.lib.errors import Refused
from assessments.llm.errors import ModelError
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS, InterviewQuestion
from assessments.models.staff import User
from assessments.review import interview
from assessments.review.comments import mask_for_writer
from assessments.review.evidence import Quoter
from assessments.workspace.header import workspace_context


@access.staff_page
def interview_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    if request.method == "POST":
        try:
            messages.success(request, _act(request, enrollment))
        except (Refused, ModelError) as problem:
            return refused(request, str(problem), request.path)
        return redirect(request.path)
    user = access.staff_user(request)
    context = workspace_context(request, enrollment, "interview")
    mask = context["mask"]
    quote, visible = Quoter(enrollment, mask), list(interview.visible_questions(user, enrollment))
    listed = [question for question in visible if question.author]
    may_use_model = not interview.why_no_model(user, enrollment)
    by_model = [
        interview.Suggestion(mask(question.text), question.about, "")
        for question in visible
        if may_use_model and not question.author
    ]
    context |= {
        "questions": [
            {
                **as_read_by(user, question, mask),
                "question": question,
                "quote": quote(question.about),
                "may_remove": user.is_admin or question.author == user,
            }
            for question in listed
        ],
        "suggestions": [
            (each, quote(each.about))
            for each in [*interview.suggestions(enrollment, mask, listed), *by_model]
        ],
        "hidden": enrollment.interview_questions.exclude(author=None).count() - len(listed),
        "may_use_model": may_use_model,
        "max_remark_chars": MAX_REMARK_CHARS,
    }
    return render(request, "review/interview.html", context)


def as_read_by(user: User, question: InterviewQuestion, mask: Mask) -> dict[str, str]:
    return {
        "text": mask_for_writer(question.author_id, user, mask)(question.text),
        "answer": mask_for_writer(question.answered_by_id, user, mask)(question.answer),
    }


def _act(request: HttpRequest, enrollment: Enrollment) -> str:
    user, actor, posted = access.staff_user(request), access.actor_of(request), request.POST
    if posted.get("do") == "suggest":
        count = interview.ask_model(user, enrollment)
        return f"The model suggested {count or 'no'} new question{'' if count == 1 else 's'}."
    if posted.get("do") != "answers":
        interview.add_question(enrollment, actor, posted.get("text", ""), posted.get("about", ""))
        return "Added to the interview."
    with transaction.atomic():
        for question in interview.visible_questions(user, enrollment).exclude(author=None):
            if (answer := posted.get(f"answer-{question.pk}")) is not None:
                interview.record_answer(question, actor, answer, posted.get(f"was-{question.pk}"))
    return "The answers are saved."


@access.staff_page
@require_POST
def remove(request: HttpRequest, enrollment_id: UUID, question_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    visible = interview.visible_questions(access.staff_user(request), enrollment)
    interview.remove_question(get_object_or_404(visible, pk=question_id), access.actor_of(request))
    return redirect("review-interview", enrollment.pk)
