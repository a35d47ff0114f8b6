"""Finds the sources for a question, best first, holding one session in memory at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from assessments.authoring.versions import brief_for
from assessments.insights.semantic import Semantic
from assessments.insights.sources import Source, document_passages, session_passages, source_of
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.models.insights import Excerpt
from assessments.models.staff import User
from assessments.search.retrieval import Index, Passage

HITS = 10
HITS_IN_EACH_OF_MANY = 4
DOCUMENT_HITS = 3


@dataclass(frozen=True)
class Hit:
    passage: Passage
    # Its neighbours, or the turns that an observation rests on.
    around: list[Passage]


@dataclass
class Search:
    user: User
    queries: list[str]
    semantic: Semantic | None = None
    vectors: list[Sequence[float]] = field(default_factory=list)

    def in_session(self, enrollment: Enrollment) -> list[Source]:
        passages = session_passages(self.user, enrollment)
        hits = self._hits(passages, enrollment, HITS)
        # A broad question matches few words, and is best answered from what the person typed.
        typed = [source_of(p) for p in passages if source_of(p).by == "candidate"]
        spread = typed[:: max(len(typed) // HITS, 1)] if len(hits) < HITS else []
        documents = document_passages(enrollment.assessment, brief_for(enrollment))
        return [*dict.fromkeys([*self._with_documents(hits, documents), *spread])]

    def across(self, assessment: Assessment, enrollments: Sequence[Enrollment]) -> list[Source]:
        """Everyone's best hit comes before anyone's second, so that nobody crowds others out."""
        each = [
            self._hits(session_passages(self.user, enrollment), enrollment, HITS_IN_EACH_OF_MANY)
            for enrollment in enrollments
        ]
        # Scores from separate indexes cannot be compared, so the finalists meet in one.
        finalists = [Passage(h.passage.key, h.passage.text) for hits in each for h in hits]
        with Index(finalists) as index:
            ranks = {p.key: n for n, p in enumerate(index.search(self.queries, len(finalists)))}
        ordered = [
            hit
            for tier in zip_longest(*each)
            for hit in sorted(
                filter(None, tier), key=lambda h: ranks.get(h.passage.key, len(ranks))
            )
        ]
        documents = document_passages(assessment, assessment.brief)
        return [*dict.fromkeys(self._with_documents(ordered, documents))]

    def _with_documents(self, hits: list[Hit], passages: list[Passage]) -> Iterator[Source]:
        documents = self._hits(passages, None, DOCUMENT_HITS)
        for pair in zip_longest(hits, documents):
            for hit in filter(None, pair):
                yield source_of(hit.passage)
                # An observation cannot be cited, so it is no use without its turns.
                if source_of(hit.passage).kind == Excerpt.Source.OBSERVATION:
                    yield from map(source_of, hit.around)
        yield from (source_of(passage) for hit in hits for passage in hit.around)

    def _hits(self, passages: list[Passage], owner: Enrollment | None, limit: int) -> list[Hit]:
        also = self.semantic.rankings(self.vectors, passages, owner) if self.semantic else []
        with Index(passages) as index:
            found = index.search(self.queries, limit, also=also)
            return [Hit(p, index.neighbours(p) or _grounds(source_of(p), passages)) for p in found]


def _grounds(source: Source, passages: list[Passage]) -> list[Passage]:
    if source.kind != Excerpt.Source.OBSERVATION:
        return []
    turns = [passage for passage in passages if source_of(passage).kind == Excerpt.Source.TURN]
    return [passage for passage in turns if source_of(passage).turn_ids[0] in source.turn_ids][:3]
