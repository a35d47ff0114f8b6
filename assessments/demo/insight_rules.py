"""Rules that stand in for a model in insights and in answers to a reviewer's questions."""

import re
from typing import NamedTuple

from assessments.demo.tags import Tag, named, opening
from assessments.insights.reply_schemas import MAX_PREMISES
from assessments.search.retrieval import Index, Passage
from proxy.protocols.values import Json

_MAX_CITED = 3
_ABOUT_TESTS = re.compile(r"[^.?!\n]{0,100}\btests?\b.*")


class _Habit(NamedTuple):
    observed: str
    summary: str
    criterion: str = ""
    direction: str = "for"


_OPENED = _Habit(
    "The candidate opened in their own words", "The session began with the candidate's own framing."
)
_PASTED = _Habit(
    "The candidate pasted the brief",
    "The brief was handed over as it was.",
    "diagnosis",
    "against",
)
_TESTS = _Habit(
    "The candidate asked for tests",
    "The candidate asked for tests to be written or run.",
    "verification",
)
_REFUSED = _Habit(
    "The candidate refused an edit", "The candidate turned down a proposed edit.", "steering"
)
_CORRECTED = _Habit(
    "The candidate corrected the agent", "The candidate redirected the agent.", "steering"
)
_REPEATED = _Habit(
    "The candidate repeated a prompt", "A prompt was sent again unchanged.", "steering", "against"
)
_RECOVERED = _Habit("The agent's tests passed after failing", "Failing tests were made to pass.")
_HABITS = (_OPENED, _PASTED, _TESTS, _REFUSED, _CORRECTED, _REPEATED, _RECOVERED)


def observe(tags: list[Tag]) -> Json:
    brief = "".join(tag.text for tag in named(tags, "task")).strip()
    prompts: list[str] = []
    failing = False
    found = []
    for turn in (tag for tag in tags if "n" in tag.attributes):
        outcome, habit = turn.attributes.get("outcome", ""), None
        if turn.name == "prompt":
            habit = _habit_in(turn.text.strip(), outcome, brief, prompts)
            prompts.append(turn.text.strip())
        elif "refused" in outcome:
            habit = _REFUSED
        elif turn.name == "command" and "tests" in outcome:
            habit = _RECOVERED if failing and "passed" in outcome else None
            failing = "failed" in outcome
        if habit:
            about_tests = _ABOUT_TESTS.search(turn.text) if habit is _TESTS else None
            quote, text = (
                opening(about_tests[0] if about_tests else turn.text),
                f"{habit.observed}.",
            )
            found.append({"turn": int(turn.attributes["n"]), "quote": quote, "text": text})
    return {"observations": found}


def _habit_in(prompt: str, outcome: str, brief: str, earlier: list[str]) -> _Habit | None:
    if "corrected" in outcome:
        return _CORRECTED
    if prompt in earlier:
        return _REPEATED
    if brief and brief[:200] in prompt:
        return _PASTED
    if not earlier:
        return _OPENED
    return _TESTS if _ABOUT_TESTS.search(prompt) else None


def reflect(tags: list[Tag]) -> Json:
    criteria = {tag.attributes["key"] for tag in named(tags, "criterion")}
    listed = "\n".join(tag.text for tag in named(tags, "observations"))
    shown: dict[_Habit, list[int]] = {}
    for number, text in re.findall(r"^(\d+) \w+: (.*)$", listed, re.MULTILINE):
        for habit in (habit for habit in _HABITS if text.startswith(habit.observed)):
            shown.setdefault(habit, []).append(int(number))
    said = {
        habit: {"based_on": numbers[:MAX_PREMISES], "text": habit.summary}
        for habit, numbers in shown.items()
    }
    earlier = [
        {"based_on": [int(n) for n in tag.attributes["based_on"].split(",")], "text": tag.text}
        for tag in named(tags, "sentence")
    ]
    deduction = "The candidate followed the agent's work as it went, and not only its results."
    stepped_in = (shown.get(_REFUSED, []) + shown.get(_CORRECTED, []))[:MAX_PREMISES]
    return {
        "narrative": earlier + list(said.values()),
        "deductions": [{"based_on": stepped_in, "text": deduction}] if stepped_in else [],
        "evidence": [
            sentence | {"criterion": habit.criterion, "direction": habit.direction}
            for habit, sentence in said.items()
            if habit.criterion in criteria
        ],
    }


def plan_searches(tags: list[Tag]) -> Json:
    return {"queries": [opening(tag.text, 100) for tag in named(tags, "question")]}


def answer_question(tags: list[Tag]) -> Json:
    sources = [Passage(int(tag.attributes["n"]), tag.text) for tag in tags if "n" in tag.attributes]
    with Index(sources) as index:
        best = index.search([tag.text for tag in named(tags, "question")], _MAX_CITED)
    quotes = {source.key: opening(source.text) for source in best or sources[:_MAX_CITED]}
    lines = ["The demo provider has no model, so it only points to the closest passages:"]
    return {
        "answer": "\n".join(lines + [f"- “{quote}”" for quote in quotes.values()]),
        "citations": [{"source": number, "quote": quote} for number, quote in quotes.items()],
    }


def suggest_questions(tags: list[Tag]) -> Json:
    """One for each of the longest things that the candidate typed."""
    longest = sorted(named(tags, "turn"), key=lambda turn: -len(turn.text))[:3]
    question = "You wrote “{}”. What did you expect to come of it?"
    return {
        "questions": [
            {"turn": int(turn.attributes["n"]), "question": question.format(opening(turn.text))}
            for turn in longest
        ]
    }
