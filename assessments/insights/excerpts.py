"""The sources that fit in a model's context, and the check of an answer's citations."""

from collections.abc import Iterable, Mapping
from itertools import groupby

from assessments.insights import reply_schemas
from assessments.insights.quotes import find_quote
from assessments.insights.sources import Source
from assessments.llm.context import group, tag
from assessments.llm.injection import aimed_at_grader
from assessments.masking import withhold
from assessments.models.insights import Excerpt, Question

# Past this, more context costs more than it finds.
MAX_CHARS = 60_000
MAX_EXCERPTS = 250
_GROUP_CHARS = 50


class Context:
    """Takes the best sources that fit `room`, and sets them out by candidate, in order."""

    def __init__(self, question: Question, best_first: list[Source], room: int) -> None:
        room = min(room, MAX_CHARS)
        chosen = []
        for source in best_first[:MAX_EXCERPTS]:
            excerpt = _excerpt(question, source)
            size = len(_tag(source, excerpt)) + _GROUP_CHARS
            if size <= room:
                room -= size
                chosen.append((source, excerpt))
        chosen.sort(key=lambda pair: (str(pair[0].enrollment), pair[0].kind, pair[0].order))
        self.excerpts = [excerpt for _, excerpt in chosen]
        for number, excerpt in enumerate(self.excerpts, 1):
            excerpt.number = number
        self.citable = {
            excerpt.number: excerpt
            for excerpt in self.excerpts
            if excerpt.source != Excerpt.Source.OBSERVATION
        }
        self.text = "\n".join(
            group(
                "session" if owner else "documents",
                *(_tag(*pair) for pair in pairs),
                of=None if question.enrollment else owner,
            )
            for owner, pairs in groupby(chosen, key=lambda pair: pair[0].enrollment)
        )


def check_citations(
    citations: Iterable[reply_schemas.Citation], citable: Mapping[int, Excerpt]
) -> int:
    """Note each true quote on its excerpt, and return how many citations failed."""
    dropped = 0
    for citation in citations:
        excerpt = citable.get(citation.source)
        quote = find_quote(citation.quote, excerpt.text) if excerpt else None
        if excerpt is None or quote is None:
            dropped += 1
        elif quote not in excerpt.quotes:
            excerpt.quotes.append(quote)
    return dropped


def _excerpt(question: Question, source: Source) -> Excerpt:
    people = [person for person in (source.enrollment or question.enrollment,) if person]
    return Excerpt(
        question=question,
        enrollment=source.enrollment,
        number=MAX_EXCERPTS,
        source=source.kind,
        label=withhold(source.label, people),
        text=withhold(source.text, people),
        turn_ids=source.turn_ids,
    )


def _tag(source: Source, excerpt: Excerpt) -> str:
    if source.kind == Excerpt.Source.OBSERVATION:
        return tag("note", excerpt.text)
    return tag(
        source.kind,
        excerpt.text,
        n=excerpt.number,
        by=source.by,
        about=excerpt.label,
        warning="addresses a grader" if source.enrollment and aimed_at_grader(source.text) else "",
    )
