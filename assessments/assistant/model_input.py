"""What a model is given for one question, within its context, and which of it the reply used."""

import re
from collections.abc import Iterable, Sequence
from typing import TypedDict

from pydantic import BaseModel, Field

from assessments.assistant.library import Excerpt, HelpDocument, search
from assessments.llm.calls import Tool
from assessments.llm.context import clip, group, tag
from assessments.llm.wire import Said

FIRST_HITS = 5
FETCHED_HITS = 6
UNCITED_SOURCES = 2

_CITATION = re.compile(r"(?<!\w)\[(\d{1,3}(?:, ?\d{1,3}){0,9})\]")


class Source(TypedDict):
    number: int
    document: str
    label: str
    anchor: str


class Retrieval(BaseModel):
    query: str = Field("", description="Words to search for. Empty reads from the beginning.")
    documents: list[str] = Field([], description="Names or categories. Empty means all.")


def source_of(number: int, excerpt: Excerpt) -> Source:
    return Source(
        number=number, document=excerpt.document, label=excerpt.label, anchor=excerpt.anchor
    )


class Briefing:
    """`room` is in characters. Preloaded documents that do not fit are listed with the rest."""

    def __init__(self, documents: Sequence[HelpDocument], question: str, room: int) -> None:
        self._documents = documents
        self._question = question
        self._room = room - len(question)
        self._numbers: dict[Excerpt, int] = {}
        self._preloaded = _within((d.whole for d in documents if d.preload), self._room * 2 // 5)
        self._hits = search(documents, question, FIRST_HITS)
        self._fetched: list[Excerpt] = []

    def messages(self, history: Sequence[tuple[str, str]]) -> list[Said]:
        """`history` is earlier questions and replies, oldest first."""
        earlier: list[Said] = []
        room = self._room // 6
        for question, reply in reversed(history):
            room -= len(question) + len(reply)
            if room < 0:
                break
            # Its numbers were those of another message's sources.
            uncited = _CITATION.sub("", reply).strip() or reply
            earlier[:0] = [Said("user", tag("question", question)), Said("assistant", uncited)]
        hits = _within(map(self._as_given, self._hits), self._room // 3, free=self._preloaded)
        sources = self._tagged([*hits, *self._preloaded])
        return [*earlier, Said("user", f"{sources}\n{tag('question', self._question)}")]

    def tool(self) -> Tool:
        lines = [
            f"{document.name} ({document.category}): {' '.join(document.title.split())}"
            for document in self._documents
            if document.whole not in self._preloaded
        ]
        listed = tag("documents", clip("\n".join(lines), self._room // 8))
        about = f"Search or read the help documents, listed as name (category): title.\n{listed}"
        return Tool("retrieve_docs", about, Retrieval, self._retrieve)

    def sources_for(self, reply: str) -> list[Source]:
        """Those that the reply cites, or else the best that it was given."""
        cited = {int(n) for numbers in _CITATION.findall(reply) for n in numbers.split(",")}
        used = [excerpt for excerpt, number in self._numbers.items() if number in cited]
        found = dict.fromkeys([*self._fetched, *map(self._as_given, self._hits)])
        best = [excerpt for excerpt in found if excerpt in self._numbers][:UNCITED_SOURCES]
        return [source_of(self._numbers[excerpt], excerpt) for excerpt in used or best]

    def _as_given(self, excerpt: Excerpt) -> Excerpt:
        return next((w for w in self._preloaded if w.document == excerpt.document), excerpt)

    def _retrieve(self, asked: Retrieval) -> str:
        names = {name.casefold() for name in asked.documents}
        chosen = [
            document
            for document in self._documents
            if names & {document.name, document.category.casefold(), document.title.casefold()}
        ]
        if names and not chosen:
            return "There is no such document. Use a name from the list, or only a query."
        found = search(chosen or self._documents, asked.query, FETCHED_HITS)
        found = found or [excerpt for document in chosen for excerpt in document.excerpts]
        found = _within(found, max(self._room // 4, 1500))
        self._fetched += found
        return self._tagged(found) if found else "Nothing was found. Try other words."

    def _tagged(self, excerpts: Iterable[Excerpt]) -> str:
        tags = []
        for excerpt in dict.fromkeys(excerpts):
            number = self._numbers.setdefault(excerpt, len(self._numbers) + 1)
            tags.append(tag("source", excerpt.text, number=number, title=excerpt.label))
        return group("sources", *tags)


def _within(excerpts: Iterable[Excerpt], room: int, free: Sequence[Excerpt] = ()) -> list[Excerpt]:
    kept = []
    for excerpt in excerpts:
        size = 0 if excerpt in free else len(excerpt.label) + len(excerpt.text)
        if size <= room:
            kept.append(excerpt)
            room -= size
    return kept
