"""A model's choice among the clarifications. It gives a number, so none of its words are shown."""

from collections.abc import Sequence

from pydantic import BaseModel

from assessments.assistant import configuration, conversation
from assessments.clarifications.matching import Clarification
from assessments.llm import calls, ledger, prompts
from assessments.llm.context import clip, group, tag
from assessments.llm.roles import Target, impatient
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment
from assessments.models.llm import Role

MAX_ANSWER_CHARS = 300

CHOOSE = prompts.Prompt(
    "clarifications.choose",
    title="Matching a question to a clarification",
    role=Role.ASSISTANT,
    default="""
A candidate in a take-home assessment has asked the product owner a question. Give the number of \
the one clarification that answers it. Give 0 if none does, if the question asks for several or \
for all of them, or if it names one by its number instead of asking about the task. A wrong \
answer misleads the candidate, so give 0 when in doubt.
""",
)


class Choice(BaseModel):
    number: int


def target_for(enrollment: Enrollment) -> Target | None:
    """The help assistant's model, if the accepted notice covers it."""
    target = configuration.target_for(configuration.settings_of(enrollment.assessment))
    return None if conversation.why_no_model(enrollment, target) else target


def choose(
    enrollment: Enrollment, target: Target, question: str, clarifications: Sequence[Clarification]
) -> Clarification | None:
    """Raises `ModelError`."""
    settings = configuration.settings_of(enrollment.assessment)
    numbered = dict(enumerate(clarifications, 1))
    listed = (
        tag("clarification", f"{each['topic']}\n{clip(each['answer'], MAX_ANSWER_CHARS)}", n=number)
        for number, each in numbered.items()
    )
    call = calls.Call(
        CHOOSE.role,
        CHOOSE,
        f"{group('clarifications', *listed)}\n{tag('question', withhold(question, [enrollment]))}",
        ledger.Budget(f"questions:{enrollment.pk}", settings.budget_micros, settings.budget_tokens),
        [enrollment],
        target=impatient(target),
        keep=False,
    )
    return numbered.get(calls.structured(call, Choice).value.number)
