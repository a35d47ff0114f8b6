"""What the person typed when the model asked them something through a tool."""

import re
from collections.abc import Iterator
from typing import Any

from assessments.transcript.parts import MessagePart
from assessments.transcript.tags import inside
from proxy.protocols.values import as_dict, as_list, as_text, dicts, load

ANSWER = "Answer to a question"
_ASKING = re.compile(r"question|ask_user|user_input", re.IGNORECASE)
_ANSWER_END = re.compile(r'"(?=, "|\. [A-Z]|\.?$| selected preview| user notes)')
# More than a form holds; keeps a made-up call from costing a search for each of thousands.
MAX_QUESTIONS = 10


def with_typed_answers(pieces: list[MessagePart]) -> list[MessagePart]:
    """Add a prompt after each result that holds the person's own words. A choice is not one."""
    found = []
    offered: set[str] = set()
    for piece in pieces:
        if piece.kind == "call" and _ASKING.search(piece.name):
            offered = _options(piece)
        elif piece.kind == "answer" and (listed := inside(piece.text, "options")):
            offered = set(map(as_text, as_list(load(listed))))
        if piece.label != ANSWER or piece.text not in offered:
            found.append(piece)
        if piece.call and _ASKING.search(piece.name) and not piece.is_error:
            choices = _options(piece.call) | {"", "Unanswered", "Yes", "No", "None of the above"}
            typed = [
                answer.removeprefix("user_note: ")
                for answer in _answers(piece, _questions(piece.call))
                if answer not in choices and not choices.issuperset(answer.split(", "))
            ]
            if typed:
                position = f"{piece.position}.typed"
                found.append(MessagePart("prompt", "\n".join(typed), ANSWER, position=position))
    return found


def _questions(call: MessagePart) -> list[dict[str, Any]]:
    return dicts(as_dict(call.arguments).get("questions"))[:MAX_QUESTIONS]


def _options(call: MessagePart) -> set[str]:
    lists = [asked.get("options") for asked in (*_questions(call), as_dict(call.arguments))]
    return {
        as_text(as_dict(option).get("label", option))
        for options in lists
        for option in as_list(load(options) if isinstance(options, str) else options)
    }


def _answers(result: MessagePart, questions: list[dict[str, Any]]) -> Iterator[str]:
    text = result.text
    if text.startswith("User responded: "):
        yield text.removeprefix("User responded: ")
    elif result.name == "ask_question" and not (questions or text.startswith("{")):
        yield text
    if text.startswith("{"):
        for answer in as_dict(as_dict(load(text)).get("answers")).values():
            yield from map(as_text, as_list(as_dict(answer).get("answers")) or [answer])
        return
    for question in questions:
        rest = text.partition(f'"{as_text(question.get("question"))}"="')[2]
        yield _ANSWER_END.split(rest, maxsplit=1)[0]
