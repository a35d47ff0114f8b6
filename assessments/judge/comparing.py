"""One blind comparison: what the judge is sent, and what it must reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from assessments.judge.entries import require_open
from assessments.judge.patches import Patch, excerpt
from assessments.judge.prompts import COMPARE
from assessments.judge.tools import Side, tools_for
from assessments.llm import calls
from assessments.llm.context import clip, tag
from assessments.llm.ledger import Budget
from assessments.llm.roles import Target
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment

MAX_PATCH_ROOM = 60_000


def _cut_at(limit: int) -> BeforeValidator:
    """Not every provider enforces a schema's limits, and a wordy verdict is still a verdict."""
    return BeforeValidator(lambda value: value[:limit] if isinstance(value, str | list) else value)


# llama.cpp ignores the whole schema if any length in it reaches 2,000.
Paragraph = Annotated[str, Field(max_length=1000), _cut_at(1000)]
Sentence = Annotated[str, Field(max_length=300), _cut_at(300)]


class Question(BaseModel):
    patch: Side
    question: Sentence


class Evidence(BaseModel):
    patch: Side
    path: Sentence
    line: int
    note: Sentence


class Verdict(BaseModel):
    # Models write fields in order, so the choice comes last.
    unexpected_outcomes: Paragraph
    relevant_instructions: Paragraph
    scenario_analysis: Paragraph
    synthesis: Paragraph
    next_steps: Annotated[list[Question], Field(max_length=4), _cut_at(4)]
    evidence: Annotated[list[Evidence], Field(max_length=6), _cut_at(6)]
    winner: Side


@dataclass(frozen=True)
class Terms:
    """What every comparison of one tournament shares."""

    task: str
    rubric: str
    patch_room: int
    budget: Budget

    @property
    def preamble(self) -> str:
        task = tag("task", clip(self.task, self.patch_room))
        rubric = tag("rubric", clip(self.rubric, self.patch_room // 4)) if self.rubric else ""
        return f"{task}\n{rubric}".strip()


def patch_room(target: Target) -> int:
    """A quarter each for the two patches and the task; the rest is for the rubric and tools."""
    return min(target.input_chars // 4, MAX_PATCH_ROOM)


def compare(
    terms: Terms,
    first: Patch,
    second: Patch,
    *,
    enrollments: Sequence[Enrollment] = (),
    target: Target | None = None,
) -> calls.Result[Verdict]:
    """Evidence that points at a line which does not exist is dropped."""
    patches = {"A": first, "B": second}
    shown = [
        tag("patch", excerpt(patch.files, terms.patch_room).text, label=side)
        for side, patch in patches.items()
    ]
    shown += [
        tag("checks", patch.checks, label=side) for side, patch in patches.items() if patch.checks
    ]
    call = calls.Call(
        role="judge",
        prompt=COMPARE,
        messages="\n".join([withhold(terms.preamble, ()), *shown]),
        budget=terms.budget,
        enrollments=enrollments,
        tools=tools_for(patches),
        target=target,
        before_attempt=lambda: require_open(enrollments),
    )
    result = calls.structured(call, Verdict)
    real = [e for e in result.value.evidence if patches[e.patch].has_line(e.path, e.line)]
    return replace(result, value=result.value.model_copy(update={"evidence": real}))
