"""Stored questions. An answer is shown only while its asker may read everyone it drew on."""

from collections.abc import Sequence
from uuid import UUID

from django.db.models import QuerySet, prefetch_related_objects

from assessments import access, audit, masking
from assessments.insights.stand_ins import mask_sparing
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Question
from assessments.models.staff import User


def questions_of(
    user: User, assessment: Assessment, enrollment: Enrollment | None
) -> QuerySet[Question]:
    """The user's own questions about one session, or with None those across the assessment."""
    readable = access.readable_enrollments(user).filter(assessment=assessment)
    closed = assessment.enrollments.exclude(pk__in=readable.values("pk"))
    own = Question.objects.filter(asked_by=user, assessment=assessment, enrollment=enrollment)
    return own.exclude(concerns__in=closed)


def open_answers(actor: audit.Actor, questions: Sequence[Question]) -> Sequence[Question]:
    """Load the excerpts, log whose words are being read, and mask them for a blind review."""
    prefetch_related_objects(questions, "excerpts", "asked_by", "concerns__assessment")
    across = (asked for asked in questions if asked.enrollment_id is None)
    for person in {person for asked in across for person in asked.concerns.all()}:
        audit.record_view(actor, person, "answer")
    typed = "\n".join(asked.text for asked in questions)
    for asked in questions:
        hidden = [one for one in asked.concerns.all() if masking.is_blind(asked.asked_by, one)]
        masks = {person.pk: masking.masker(person) for person in hidden}
        if hidden:
            mask = mask_sparing(hidden, typed)
            asked.answer, asked.queries = mask(asked.answer), list(map(mask, asked.queries))
        for excerpt in asked.excerpts.all():
            if excerpt.enrollment_id in masks:
                mask = masks[excerpt.enrollment_id]
                excerpt.label, excerpt.text = mask(excerpt.label), mask(excerpt.text)
                excerpt.quotes = list(map(mask, excerpt.quotes))
    return questions


def thread_openers(questions: QuerySet[Question]) -> list[Question]:
    """The first question of each conversation, the latest conversation first."""
    first: dict[UUID, Question] = {}
    for question in questions.only("thread", "text", "asked_at"):
        first.setdefault(question.thread, question)
    return list(reversed(first.values()))
