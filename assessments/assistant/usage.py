"""What admins may know of the assistant's use: counts, and the questions it could not answer."""

from dataclasses import dataclass
from datetime import date

from django.db.models import Count, Q, QuerySet, Sum

from assessments import access, masking
from assessments.models.assessment import Assessment
from assessments.models.assistant import AssistantMessage, Fallback, Guard
from assessments.models.staff import User

MAX_UNANSWERED = 100


@dataclass(frozen=True)
class Unanswered:
    # Not the time, which would help to tell who asked.
    day: date
    assessment: str
    question: str


@dataclass(frozen=True)
class Usage:
    questions: int
    unanswered: int
    cost_micros: int
    refusals: dict[str, int]
    searches: dict[str, int]
    latest_unanswered: list[Unanswered]


def usage_for(admin: User, assessment: Assessment | None = None) -> Usage:
    messages = AssistantMessage.objects.order_by()
    if assessment:
        messages = messages.filter(enrollment__assessment=assessment)
    totals = messages.aggregate(
        questions=Count("pk"),
        missed=Count("pk", filter=Q(unanswered=True)),
        micros=Sum("cost_micros", default=0),
    )
    guards = dict(messages.values_list("guard").annotate(Count("pk")))
    fallbacks = dict(messages.values_list("fallback").annotate(Count("pk")))
    return Usage(
        totals["questions"],
        totals["missed"],
        int(totals["micros"]),
        {guard.label: guards.get(guard.value, 0) for guard in Guard},
        {why.label: fallbacks[why.value] for why in Fallback if why.value in fallbacks},
        _unanswered(messages.filter(enrollment__in=access.readable_enrollments(admin))),
    )


def _unanswered(messages: QuerySet[AssistantMessage]) -> list[Unanswered]:
    missed = messages.filter(unanswered=True).exclude(question="").order_by("-asked_at")
    return [
        Unanswered(
            message.asked_at.date(),
            message.enrollment.assessment.title,
            masking.masker(message.enrollment, in_list=True)(message.question),
        )
        for message in missed.select_related("enrollment__assessment")[:MAX_UNANSWERED]
    ]
