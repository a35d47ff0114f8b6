"""Everything that insights and the call log hold of one candidate: to export, and to erase."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from assessments import masking
from assessments.insights import consent_and_budget
from assessments.llm import ledger
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Analysis, PassageVector, Question
from assessments.models.llm import ModelCall, Role
from proxy.archive.pacing import delete_in_steps
from proxy.archive.rewriting import Finder, replace


def forget_insights(enrollment: Enrollment) -> None:
    """Erase it all, with every answer that drew on them. Call it while their name is still held.

    Also the way to take a removed passage out of model output: an open session is analysed anew.
    """
    assessment = enrollment.assessment
    others = assessment.enrollments.exclude(pk=enrollment.pk).values_list("name", flat=True)
    delete_in_steps(PassageVector.objects.filter(enrollment=enrollment))
    _forget(enrollment, masking.mention_finder([enrollment], others))


@transaction.atomic
def _forget(enrollment: Enrollment, find: Finder) -> None:
    assessment = enrollment.assessment
    # Waits for a write that is under way; any later one sees the erasure.
    Enrollment.objects.select_for_update().filter(pk=enrollment.pk).first()
    questions = _questions(enrollment)
    mentioned = _mask_mentions(enrollment, find)
    if mentioned or questions.filter(enrollment=None).exists():
        # Searches planned for those questions belong to no one candidate, but may echo this one.
        PassageVector.objects.filter(assessment=assessment, enrollment=None).delete()
        shared = ModelCall.objects.filter(
            budget=consent_and_budget.budget_name(assessment), subjects=None
        )
        shared.update(input_sha256="", reply="")
    questions.delete()
    PassageVector.objects.filter(enrollment=enrollment).delete()
    enrollment.observations.all().delete()
    Analysis.objects.filter(enrollment=enrollment).delete()
    ledger.forget_calls(enrollment)


def _mask_mentions(enrollment: Enrollment, find: Finder) -> bool:
    """Take the name out of questions about others, but for those under a legal hold."""
    assessment, found = enrollment.assessment, False

    def mask(text: str) -> str:
        return replace(text, find(text))

    for asked in assessment.questions.exclude(concerns=enrollment).exclude(
        concerns__legal_hold=True
    ):
        if any(map(find, (asked.text, asked.answer, *asked.queries))):
            Question.objects.filter(pk=asked.pk).update(
                text=mask(asked.text),
                queries=list(map(mask, asked.queries)),
                answer=mask(asked.answer),
            )
            budget = consent_and_budget.budget_name(asked.enrollment or assessment)
            ModelCall.objects.filter(role=Role.ASK, budget=budget).update(input_sha256="", reply="")
            found = True
    return found


def export_insights(enrollment: Enrollment) -> dict[str, Any]:
    """Plain data for `DjangoJSONEncoder`. It holds nothing of any other candidate."""
    observations = enrollment.observations.values(
        "id",
        "kind",
        "actor",
        "text",
        "quote",
        "turn_ids",
        "premise_ids",
        "criterion",
        "model",
        "prompt_version",
        "created_at",
    )
    others = list(enrollment.assessment.enrollments.exclude(pk=enrollment.pk).only("name", "email"))
    flagged = set(enrollment.observation_flags.values_list("observation", flat=True))
    calls = ModelCall.objects.filter(subjects__enrollment=enrollment).order_by("started_at")
    return {
        "analysis": Analysis.objects.filter(enrollment=enrollment)
        .values("finished_at", "model", "turn_count", "dropped", "error")
        .first(),
        "observations": [{**row, "flagged_as_wrong": row["id"] in flagged} for row in observations],
        "questions": [
            _exported(question, enrollment, others) for question in _questions(enrollment)
        ],
        "model_calls": list(
            calls.values(
                "started_at",
                "role",
                "upstream_name",
                "model",
                "prompt_name",
                "prompt_version",
                "outcome",
                "input_tokens",
                "output_tokens",
            )
        ),
        "search_vectors": PassageVector.objects.filter(enrollment=enrollment).count(),
    }


def _questions(enrollment: Enrollment) -> QuerySet[Question]:
    return Question.objects.filter(concerns=enrollment)


def _exported(
    question: Question, enrollment: Enrollment, others: list[Enrollment]
) -> dict[str, Any]:
    """The wording of a question or answer that may speak of others is left out."""
    theirs_alone = question.enrollment_id and not masking.named_in(question.text, others)
    excerpts = question.excerpts.filter(enrollment=enrollment)
    return {
        "asked_at": question.asked_at,
        "across_assessment": question.enrollment_id is None,
        "question": question.text if theirs_alone else None,
        "queries": question.queries if theirs_alone else None,
        "answer": question.answer if theirs_alone else None,
        "supported": question.supported,
        "model": question.model,
        "excerpts": list(excerpts.values("source", "label", "text", "turn_ids", "quotes")),
    }
