"""One answer: a model's, from the documents, or else the closest passages of those documents."""

from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from time import monotonic

from assessments.assistant import guards
from assessments.assistant.library import Excerpt, HelpDocument, search, telling_words
from assessments.assistant.model_input import Briefing, Source, source_of
from assessments.llm import calls
from assessments.llm.errors import ModelError, OverBudget
from assessments.llm.roles import Target
from assessments.models.assistant import Fallback, Guard
from assessments.search.terms import terms

TOOL_ROUNDS = 3
SILENCE_SECONDS = 30
PASSAGES_SHOWN = 2
DRAFT_SECONDS = 0.05
_STEM_LETTERS = 4

_WHY_SEARCHED: dict[str, str] = {
    Fallback.NO_CONSENT: "Without an accepted notice, I keep nothing and ask no model",
    Fallback.NO_MODEL: "No model is set up to answer here",
    Fallback.UNNAMED_PROVIDER: "My model's provider is not in the notice that you accepted",
    Fallback.BUDGET: "My own budget, which is apart from yours, is spent",
    Fallback.MODEL_FAILED: "My model is not answering just now",
}
# For a model that gives a tag and nothing else.
_REFUSALS: dict[str, str] = {
    Guard.IRRELEVANT: "I can help with set-up, the rules, the brief and your data, but not that.",
    Guard.PERSONAL_INFO: "Please leave personal details out. I have not kept that message.",
    Guard.MANIPULATION: "I cannot do that. I can help with set-up, the rules and your data.",
}
_NO_ANSWER = "I found no answer to that. Try other words, or write to the hiring team."


@dataclass(frozen=True)
class Answer:
    reply: str
    sources: list[Source] = field(default_factory=list)
    guard: str = ""
    fallback: str = ""
    unanswered: bool = False
    # Why the model failed. For admins only.
    problem: str = ""


def from_search(documents: Sequence[HelpDocument], question: str, why: Fallback) -> Answer:
    ranked = search(documents, question, 3 * PASSAGES_SHOWN)
    matching = [excerpt for excerpt in ranked if _speaks_to(question, excerpt)]
    # The best ranked stays in, since a question's rarest word may be all that matters.
    found = list(dict.fromkeys([*ranked[:1], *(matching or ranked)]))[:PASSAGES_SHOWN]
    parts = [f"*{_WHY_SEARCHED[why]}, so I searched the documents instead.*"]
    for number, excerpt in enumerate(found, 1):
        parts += [f"#### {excerpt.label} [{number}]", _with_fences_closed(excerpt.text)]
    return Answer(
        "\n\n".join(parts if found else [*parts, _NO_ANSWER]),
        [source_of(number, excerpt) for number, excerpt in enumerate(found, 1)],
        fallback=why.value,
        unanswered=not matching,
    )


def from_model(
    call: calls.Call,
    target: Target,
    documents: Sequence[HelpDocument],
    question: str,
    history: Sequence[tuple[str, str]] = (),
) -> Generator[str, None, Answer]:
    """Yields drafts, each the whole reply so far. `call` says who asks, and on what budget."""
    briefing = Briefing(documents, question, target.input_chars)
    call = replace(
        call,
        messages=briefing.messages(history),
        tools=[briefing.tool()],
        max_tool_rounds=TOOL_ROUNDS,
        target=replace(target, silence_seconds=SILENCE_SECONDS),
        keep=False,
    )
    written, next_draft_at = "", 0.0
    try:
        with closing(calls.stream(call)) as pieces:
            for piece in pieces:
                written += piece
                if monotonic() >= next_draft_at and (draft := guards.shown_so_far(written)):
                    yield draft
                    next_draft_at = monotonic() + DRAFT_SECONDS
    except ModelError as error:
        # A refusal stands even if the rest of the reply was lost.
        if guard := guards.read_marks(written).guard:
            return Answer(_REFUSALS[guard], guard=guard)
        why = Fallback.BUDGET if isinstance(error, OverBudget) else Fallback.MODEL_FAILED
        return replace(from_search(documents, question, why), problem=str(error))
    marked = guards.read_marks(written)
    if marked.guard:
        return Answer(marked.text or _REFUSALS[marked.guard], guard=marked.guard)
    if marked.unanswered:
        return Answer(marked.text or _NO_ANSWER, unanswered=True)
    return Answer(marked.text, briefing.sources_for(marked.text))


def _speaks_to(question: str, excerpt: Excerpt) -> bool:
    """Search finds something for almost any question, so a match needs most of its words."""
    asked = {term[:_STEM_LETTERS] for term in telling_words(question)}
    offered = {term[:_STEM_LETTERS] for term in terms(f"{excerpt.label} {excerpt.text}")}
    return 2 * len(asked & offered) > len(asked)


def _with_fences_closed(text: str) -> str:
    """A long section may have been cut inside a block of code."""
    return f"{text}\n```" if text.count("```") % 2 else text
