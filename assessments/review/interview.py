"""Questions for an interview, each with the evidence that it rests on, and their answers."""

from typing import NamedTuple

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet

from assessments import access, audit
from assessments.checks.moments import Moment, worth_a_look
from assessments.checks.results import Result, for_submission
from assessments.insights import consent_and_budget, interview_questions
from assessments.lib.errors import Conflict, Refused
from assessments.masking import Mask, mask_for
from assessments.models.enrollment import Enrollment
from assessments.models.review import InterviewQuestion
from assessments.models.staff import User
from assessments.review import evidence
from assessments.review.comments import clean_remark
from assessments.review.merging import merge_text
from assessments.submission.submit import latest_submission

MAX_QUESTIONS = 30

# By kind of moment. They ask for the candidate's reasoning, and suppose no fault.
_ABOUT_MOMENTS = {
    "starter_test_changed": "You changed one of the starter's tests. What led you to that?",
    "checks_broke": "What were you aiming at with this change, and how did you check it?",
    "checks_fixed": "What was wrong before this change, and how did you find out?",
    "requirement_never_met": "Which parts of the brief did you cover, and what would you do next?",
    "edit_refused": "You turned this edit down. What did you see in it?",
    "edit_reverted": "This change was taken back. Why?",
    "changed_after_tests": "The code changed after the last test run we saw. How sure were you?",
    "correction": "You corrected the agent here. What had you noticed?",
}


class Suggestion(NamedTuple):
    text: str
    about: str
    reason: str


def visible_questions(user: User, enrollment: Enrollment) -> QuerySet[InterviewQuestion]:
    """Others' questions are opinions, but an interviewer who did not score needs them after."""
    questions = enrollment.interview_questions.select_related("author", "answered_by")
    is_open = enrollment.decision or access.may_see_opinions(user, enrollment)
    return questions if is_open else questions.filter(author=user)


def reference_of(moment: Moment, result: Result | None) -> str:
    """`result` is that of the submission."""
    if result and moment.kind == "requirement_never_met":
        return f"check:{result.id}"
    if moment.snapshot_id:
        return f"snapshot:{moment.snapshot_id}"
    return f"turn:{moment.turn_id}" if moment.turn_id else ""


def suggestions(
    enrollment: Enrollment, mask: Mask, listed: list[InterviewQuestion]
) -> list[Suggestion]:
    """Found by rules. One that is on the list already is left out."""
    taken = {question.about or question.text for question in listed}
    submission = latest_submission(enrollment)
    result = for_submission(submission, mask) if submission else None
    found = [
        Suggestion(_ABOUT_MOMENTS[moment.kind], reference_of(moment, result), moment.text)
        for moment in worth_a_look(enrollment, mask)
        if moment.kind in _ABOUT_MOMENTS
    ]
    if submission:
        general = "Take me through the part of your solution that you are least sure of."
        found.append(Suggestion(general, "", "Suits any submission."))
    return [each for each in found if (each.about or each.text) not in taken]


@transaction.atomic
def add_question(
    enrollment: Enrollment, actor: audit.Actor, text: str, about: str = ""
) -> InterviewQuestion:
    """Adding the same again adds nothing, and takes up a model's suggestion of those words."""
    if not (text := clean_remark(text, "A question")):
        raise Refused("Write the question first.")
    about = about and evidence.require(enrollment, about)
    _lock(enrollment)
    questions = enrollment.interview_questions
    questions.filter(author=None, text=text, about=about).delete()
    if same := questions.filter(author=actor.user, text=text, about=about).first():
        return same
    if questions.exclude(author=None).count() >= MAX_QUESTIONS:
        raise Conflict(f"An interview can have {MAX_QUESTIONS} questions. Remove one first.")
    audit.record(actor, "interview_question_added", enrollment)
    return questions.create(author=actor.user, text=text, about=about)


@transaction.atomic
def record_answer(
    question: InterviewQuestion, actor: audit.Actor, answer: str, shown: str | None = None
) -> None:
    """`shown` is the answer that the writer began from, so that two writers lose nothing."""
    _lock(question.enrollment)
    row = InterviewQuestion.objects.filter(pk=question.pk)
    seen, writer = row.values_list("answer", "answered_by").first() or ("", None)
    # The result is shown to its writer unmasked, so it may hold only what they could see.
    if actor.user and writer != actor.user.pk:
        seen = mask_for(actor.user, question.enrollment)(seen)
    answer = clean_remark(answer if shown is None else merge_text(shown, answer, seen), "An answer")
    if answer != seen:
        question.answer, question.answered_by = answer, actor.user
        row.update(answer=answer, answered_by=actor.user)
        audit.record(actor, "interview_answer_recorded", question.enrollment)


def remove_question(question: InterviewQuestion, actor: audit.Actor) -> None:
    if not (actor.user and (actor.user.is_admin or question.author in (None, actor.user))):
        raise PermissionDenied("Only its author or an admin can remove a question.")
    audit.record(actor, "interview_question_removed", question.enrollment)
    question.delete()


def why_no_model(user: User, enrollment: Enrollment) -> str:
    if obstacle := consent_and_budget.obstacle(enrollment, interview_questions.SUGGEST.role):
        return obstacle
    if not access.may_see_opinions(user, enrollment):
        return "A model's suggestions are its opinion, so they wait for your own scorecard."
    return ""


def ask_model(user: User, enrollment: Enrollment) -> int:
    """Replaces the model's earlier suggestions, and counts the new ones. Raises `ModelError`."""
    if reason := why_no_model(user, enrollment):
        raise Conflict(reason)
    suggested = interview_questions.suggest(enrollment)
    with transaction.atomic():
        consent_and_budget.require_consent([enrollment], lock=True)
        questions = enrollment.interview_questions
        questions.filter(author=None).delete()
        listed = set(questions.values_list("text", flat=True))
        new = [(text, turn_id) for text, turn_id in suggested if text not in listed]
        for text, turn_id in new:
            questions.create(text=text, about=f"turn:{turn_id}" if turn_id else "")
    return len(new)


def _lock(enrollment: Enrollment) -> None:
    if not access.lock_if_open(enrollment):
        raise Conflict("This candidate's work has been closed meanwhile.")
