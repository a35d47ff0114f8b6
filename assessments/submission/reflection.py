"""The optional note that goes with a submission."""

from collections.abc import Mapping, Sequence

from django.core.exceptions import ValidationError

from assessments.lib.errors import Refused
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from proxy.protocols.values import storable

MAX_ANSWER_CHARS = 20_000
MAX_QUESTIONS, MAX_QUESTION_CHARS = 5, 200

# Asked by an assessment that has none of its own. Every assessment accepts these keys.
QUESTIONS = {
    "unexpected_outcomes": "What surprised you?",
    "relevant_instructions": "Which instructions mattered?",
    "scenario_analysis": "How did you read the situation?",
    "synthesis": "What did you conclude?",
    "next_steps": "What would you do next?",
}
NOTES = "notes"
HEADINGS = QUESTIONS | {NOTES: "Notes"}

Reflection = str | Mapping[str, str | None] | None
"""Free text, or answers by the keys of `questions_of`."""


def questions_of(assessment: Assessment) -> dict[str, str]:
    """By key. An admin's question is its own key, so an answer keeps it if it is reworded."""
    return {text: text for text in assessment.reflection_questions} or QUESTIONS


def check_questions(questions: Sequence[str]) -> None:
    if len(questions) > MAX_QUESTIONS or any(len(text) > MAX_QUESTION_CHARS for text in questions):
        raise ValidationError(
            f"Give at most {MAX_QUESTIONS} questions, of {MAX_QUESTION_CHARS} characters each."
        )
    if short := [text for text in questions if len(text.split()) < 2 and text.isascii()]:
        raise ValidationError(f"“{short[0]}” is one word. Write it as a question.")


def clean_reflection(reflection: object, enrollment: Enrollment) -> dict[str, str]:
    """The answers that are not blank, ready to store."""
    given = {NOTES: reflection} if reflection is None or isinstance(reflection, str) else reflection
    if not isinstance(given, Mapping):
        raise Refused("The reflection must be a text, or an object of answers.")
    earlier = enrollment.submissions.values_list("reflection", flat=True)
    # A question that was answered in an earlier version may since have been reworded.
    known = {key: key for answers in earlier for key in answers}
    known |= questions_of(enrollment.assessment) | HEADINGS
    answers = {}
    for key, answer in given.items():
        if key not in known:
            raise Refused(
                f"The reflection has no question {str(key)[:80]!r}. Use: {', '.join(known)}."
            )
        if not isinstance(answer, str | None):
            raise Refused(f"The reflection's {key} must be a text.")
        text = storable(answer or "").replace("\r\n", "\n").strip()
        if len(text) > MAX_ANSWER_CHARS:
            raise Refused(f"“{known[key]}” is over {MAX_ANSWER_CHARS:,} characters long.")
        if text:
            answers[key] = text
    return answers


def answered(reflection: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each question that was answered, with its answer, in the order they are asked."""
    own = [(key, answer) for key, answer in reflection.items() if key not in HEADINGS]
    return own + [(words, reflection[key]) for key, words in HEADINGS.items() if key in reflection]
