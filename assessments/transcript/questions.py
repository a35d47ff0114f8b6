"""What the person typed when the model asked them something through a tool."""

import re
from collections.abc import Iterator
from typing import Any

from assessments.transcript.parts import MessagePart
from proxy.protocols.values import as_dict, as_list, as_text, dicts, load

ANSWER = "Answer to a question"
_ASKING = re.compile(r"question|ask_user|user_input", re.IGNORECASE)
_ANSWER_END = re.compile(r'"(?=, "|\. [A-Z]|\.?$| selected preview| user notes)')
# More than a form holds; keeps a made-up call from costing a search for each of thousands.
MAX_QUESTIONS = 10


def with_typed_answers(pieces: list[MessagePart]) -> list[MessagePart]:
    """Add a prompt after each result that holds the person's own words. A choice is not one."""
    found = []
    for piece in pieces:
        found.append(piece)
        if piece.call and _ASKING.search(piece.name) and not piece.is_error:
            questions = dicts(as_dict(piece.call.arguments).get("questions"))[:MAX_QUESTIONS]
            offered = {
                as_text(as_dict(option).get("label", option))
                for question in questions
                for option in as_list(question.get("options"))
            } | {"", "Unanswered", "Yes", "No", "None of the above"}
            typed = [
                answer.removeprefix("user_note: ")
                for answer in _answers(piece.text, questions)
                if answer not in offered and not offered.issuperset(answer.split(", "))
            ]
            if typed:
                position = f"{piece.position}.typed"
                found.append(MessagePart("prompt", "\n".join(typed), ANSWER, position=position))
    return found


def _answers(text: str, questions: list[dict[str, Any]]) -> Iterator[str]:
    if text.startswith("{"):
        for answer in as_dict(as_dict(load(text)).get("answers")).values():
            yield from map(as_text, as_list(as_dict(answer).get("answers")) or [answer])
        return
    for question in questions:
        rest = text.partition(f'"{as_text(question.get("question"))}"="')[2]
        yield _ANSWER_END.split(rest, maxsplit=1)[0]
