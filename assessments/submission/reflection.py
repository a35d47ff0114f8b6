"""The optional note that goes with a submission."""

from collections.abc import Mapping

from assessments.lib.errors import Refused
from proxy.protocols.values import storable

MAX_ANSWER_CHARS = 20_000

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
"""Free text, or answers by the keys of `QUESTIONS`."""


def clean_reflection(reflection: object) -> dict[str, str]:
    """The answers that are not blank, ready to store."""
    given = {NOTES: reflection} if reflection is None or isinstance(reflection, str) else reflection
    if not isinstance(given, Mapping):
        raise Refused("The reflection must be a text, or an object of answers.")
    answers = {}
    for key, answer in given.items():
        if key not in HEADINGS:
            raise Refused(
                f"The reflection has no question {str(key)[:80]!r}. Use: {', '.join(HEADINGS)}."
            )
        if not isinstance(answer, str | None):
            raise Refused(f"The reflection's {key} must be a text.")
        text = storable(answer or "").replace("\r\n", "\n").strip()
        if len(text) > MAX_ANSWER_CHARS:
            raise Refused(f"“{HEADINGS[key]}” is over {MAX_ANSWER_CHARS:,} characters long.")
        if text:
            answers[key] = text
    return answers


def answered(reflection: Mapping[str, str]) -> list[tuple[str, str]]:
    """Each question that was answered, with its answer, in the order they are asked."""
    return [(heading, reflection[key]) for key, heading in HEADINGS.items() if key in reflection]
