"""A model's suggestions for the interview, each resting on a turn or on the submission."""

from uuid import UUID

from pydantic import BaseModel, Field

from assessments.insights import consent_and_budget, model_input
from assessments.insights.personal_remarks import is_out_of_bounds
from assessments.insights.prompts import SUGGEST as SUGGEST
from assessments.llm import calls
from assessments.llm.context import clip, group, tag
from assessments.llm.roles import impatient, target_for
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment

MAX_SUGGESTIONS = 5
MAX_TURNS = 60
MAX_INPUT_CHARS = 30_000


class Suggested(BaseModel):
    turn: int
    question: str = Field(json_schema_extra={"maxLength": 300})


class Suggestions(BaseModel):
    questions: list[Suggested] = Field(json_schema_extra={"maxItems": MAX_SUGGESTIONS})


def suggest(enrollment: Enrollment) -> list[tuple[str, UUID | None]]:
    """One that names a turn which was not shown, or speaks of the person, is dropped."""
    target = impatient(target_for(SUGGEST.role))
    room = min(target.input_chars, MAX_INPUT_CHARS) // 3
    turns = list(enrollment.turns.filter(kind__in=model_input.BY_THE_PERSON)[:MAX_TURNS])
    texts = list(model_input.submitted_texts(enrollment))[:20]

    def shown(text: str, length: int) -> str:
        return clip(withhold(clip(text, 2 * length + 200), [enrollment]), length)

    message = "\n".join(
        [
            group(
                "typed",
                *(
                    tag("turn", shown(t.text, room // len(turns)), n=n)
                    for n, t in enumerate(turns, 1)
                ),
            ),
            group(
                "submitted",
                *(
                    tag("file", shown(f"{title}\n{text}", room // len(texts)))
                    for title, text in texts
                ),
            ),
        ]
    )
    call = calls.Call(
        SUGGEST.role,
        SUGGEST,
        message,
        consent_and_budget.session_budget(enrollment, target),
        [enrollment],
        target=target,
        before_attempt=lambda: consent_and_budget.require_consent([enrollment]),
    )
    ids: dict[int, UUID | None] = {0: None} | {n: turn.pk for n, turn in enumerate(turns, 1)}
    found = {
        " ".join(each.question.split())[:500]: ids[each.turn]
        for each in calls.structured(call, Suggestions).value.questions[:MAX_SUGGESTIONS]
        if each.turn in ids and each.question.strip() and not is_out_of_bounds(each.question)
    }
    return list(found.items())
