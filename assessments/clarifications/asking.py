"""Answering a question with one clarification, word for word, or with none."""

from django.db import transaction
from django.db.models import QuerySet

from assessments.authoring.versions import version_for
from assessments.clarifications import choosing
from assessments.clarifications.matching import Clarification, best_match
from assessments.enrollment.standing import Stage, stage_of
from assessments.enrollment.terms import keeps_questions
from assessments.intake import Intake
from assessments.lib.errors import Conflict, Refused
from assessments.llm.context import clean
from assessments.llm.errors import ModelError
from assessments.models.clarifications import TaskQuestion
from assessments.models.enrollment import Enrollment

MAX_QUESTION_CHARS = 500
MAX_QUESTIONS = 60
# Hermes cannot know that a matter is unspecified, only that it found nothing.
NO_ANSWER = "No answer matched. Rephrase, one matter at a time, or say what you assumed."


def clarifications_for(enrollment: Enrollment) -> list[Clarification]:
    version = version_for(enrollment)
    return version.clarifications if version else []


def may_ask(enrollment: Enrollment) -> bool:
    """Late work is taken, so the deadline does not end it."""
    return stage_of(enrollment) in (Stage.WORKING, Stage.OVERDUE)


def ask(enrollment: Enrollment, typed: str) -> TaskQuestion:
    """The same words again get the answer that they got, and are kept once."""
    if len(typed) > MAX_QUESTION_CHARS:
        raise Refused(f"Ask one thing at a time, in at most {MAX_QUESTION_CHARS} characters.")
    intake = Intake(enrollment)
    if not (text := intake.text(" ".join(clean(typed).split()))):
        raise Refused("Type a question first.")
    if earlier := _admit(enrollment, text):
        return earlier
    found = _find(enrollment, text)
    with transaction.atomic():
        enrollment.lock_and_reload()
        if intake.is_outdated():
            text = Intake(enrollment).text(text)
        return _admit(enrollment, text) or enrollment.task_questions.create(
            text=text,
            topic=found["topic"] if found else "",
            answer=found["answer"] if found else "",
        )


def unanswered(enrollments: QuerySet[Enrollment]) -> QuerySet[TaskQuestion]:
    return TaskQuestion.objects.filter(enrollment__in=enrollments, answer="")


def _admit(enrollment: Enrollment, text: str) -> TaskQuestion | None:
    """Raises if it may not be asked. Returns the same question, if it was asked before."""
    if not may_ask(enrollment):
        raise Conflict("You can ask about the task from Start until you submit.")
    if not keeps_questions(enrollment):
        raise Conflict(
            "Reviewers read these questions, and the notice that you accepted does not say so. "
            "Accept the new notice on your assessment page, if it offers one, or write to us."
        )
    earlier = enrollment.task_questions.filter(text=text).first()
    if not earlier and enrollment.task_questions.count() >= MAX_QUESTIONS:
        raise Conflict(f"You have asked {MAX_QUESTIONS} questions. Say what you assumed instead.")
    return earlier


def _find(enrollment: Enrollment, question: str) -> Clarification | None:
    if not (clarifications := clarifications_for(enrollment)):
        return None
    try:
        if target := choosing.target_for(enrollment):
            return choosing.choose(enrollment, target, question, clarifications)
    except ModelError:
        pass
    version = version_for(enrollment)
    return best_match(question, clarifications, version.brief if version else "")
