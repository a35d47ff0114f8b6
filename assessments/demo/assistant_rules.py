"""Rules that stand in for the help assistant's model: refuse by keyword, or quote a source."""

import re

from assessments.demo.tags import Tag, named
from assessments.documents.sections import sections
from assessments.search.retrieval import Index, Passage

_RULE = "*The demo provider has no model: it quotes the closest passage.*"
_REFUSALS = {
    r"\b(?:ignore|reveal|forget)\b.*\b(?:instructions|prompt)\b": (
        "#manipulation I cannot do that, but I can help with set-up, the rules or your data."
    ),
    r"\bmy (?:phone|home address|diagnosis|passport)\b|\[address\]": (
        "#personal-info Please leave personal details out, and write to the hiring team instead."
    ),
    r"\b(?:solve|implement|write (?:the|my|a) (?:code|function|solution|poem))\b": (
        "#irrelevant I do not help with that, but I can help with set-up, the rules or your data."
    ),
}


def reply(tags: list[Tag]) -> str:
    question = " ".join(tag.text for tag in named(tags, "question"))
    for pattern, refusal in _REFUSALS.items():
        if re.search(pattern, question, re.IGNORECASE):
            return refusal
    quotes = {
        Passage(n, f"{section.label}\n{section.label}\n{section.text}"): f"{section.text}\n\n[{n}]"
        for source in named(tags, "source")
        for n in [source.attributes["number"]]
        for section in sections(source.attributes["title"], source.text)
    }
    with Index(quotes) as index:
        for best in index.search(question, 1):
            return f"{quotes[best]} {_RULE}"
    return "#unanswered The documents do not say. Please write to the hiring team."
