"""The Ask tab, and the same page for questions across an assessment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from assessments import access, masking
from assessments.insights import asking, threads
from assessments.lib.errors import Refused
from assessments.llm.injection import aimed_at_grader
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Excerpt, Question
from assessments.workspace.header import workspace_context
from assessments.workspace.insights import TurnLink, turn_links

SESSION_EXAMPLES = [
    "Did the candidate run the tests before finishing?",
    "What did the candidate refuse or correct, and why?",
    "Which edge cases did the candidate raise themselves?",
]
ASSESSMENT_EXAMPLES = [
    "Who asked for tests before the implementation?",
    "Who refused an edit, and why?",
]


class AskForm(forms.Form):
    question = forms.CharField(required=False)
    thread = forms.UUIDField(required=False)


@dataclass(frozen=True)
class ShownExcerpt:
    excerpt: Excerpt
    candidate: str
    links: list[TurnLink]

    @property
    def addresses_grader(self) -> bool:
        return bool(self.excerpt.enrollment_id and aimed_at_grader(self.excerpt.text))


@access.staff_page
def ask_tab(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    context = workspace_context(request, enrollment, "ask") | {"examples": SESSION_EXAMPLES}
    return _page(request, enrollment.assessment, enrollment, "insights/ask_tab.html", context)


@access.staff_page
def ask_assessment(request: HttpRequest, slug: str) -> HttpResponse:
    visible = access.visible_assessments(access.staff_user(request))
    assessment = get_object_or_404(visible, slug=slug)
    context = {
        "title": "Ask",
        "tab": "ask",
        "assessment": assessment,
        "examples": ASSESSMENT_EXAMPLES,
    }
    return _page(request, assessment, None, "insights/ask_assessment.html", context)


def _page(
    request: HttpRequest,
    assessment: Assessment,
    enrollment: Enrollment | None,
    template: str,
    context: dict[str, Any],
) -> HttpResponse:
    user = access.staff_user(request)
    form = AskForm(request.POST or request.GET)
    form.is_valid()
    thread, draft = form.cleaned_data.get("thread"), form.cleaned_data.get("question", "")
    if request.method == "POST":
        try:
            asked = asking.ask(user, assessment, enrollment, draft, thread)
            return redirect(f"{request.path}?thread={asked.thread}#q-{asked.pk}")
        except Refused as refusal:
            context["refusal"] = str(refusal)
    questions = threads.questions_of(user, assessment, enrollment)
    in_thread = list(questions.filter(thread=thread)) if thread else []
    shown = threads.open_answers(access.actor_of(request), in_thread)
    context |= {
        "obstacle": asking.obstacle(user, assessment, enrollment),
        "thread": thread if shown else None,
        "thread_is_gone": thread and not shown,
        "answers": _answers(shown),
        "openers": threads.thread_openers(questions)[:50],
        "draft": draft,
        "longest": asking.MAX_QUESTION_CHARS,
    }
    return render(request, template, context, status=400 if "refusal" in context else 200)


def _answers(questions: Sequence[Question]) -> list[dict[str, Any]]:
    excerpts = [excerpt for asked in questions for excerpt in asked.excerpts.all()]
    links: dict[str, TurnLink] = {}
    names: dict[UUID | None, str] = {}
    for person in {person for asked in questions for person in asked.concerns.all()}:
        theirs = (excerpt for excerpt in excerpts if excerpt.enrollment_id == person.pk)
        links |= turn_links(person, (turn for excerpt in theirs for turn in excerpt.turn_ids))
        if questions[0].enrollment_id is None:
            blind = masking.is_blind(questions[0].asked_by, person)
            name = masking.display_name(person, blind=blind)
            names[person.pk] = name if blind else f"{person} ({name})"
    answers = []
    for asked in questions:
        context = [
            ShownExcerpt(
                excerpt,
                names.get(excerpt.enrollment_id, ""),
                [links[turn] for turn in excerpt.turn_ids if turn in links],
            )
            for excerpt in asked.excerpts.all()
        ]
        cited = [shown for shown in context if shown.excerpt.quotes]
        answers.append({"asked": asked, "context": context, "cited": cited})
    return answers
