"""Stemmed BM25 over passages, in an in-memory SQLite table that lives for one question."""

import operator
import sqlite3
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Self

from assessments.search.terms import terms

MAX_QUERY_TERMS = 64
FUSION_DEPTH = 50
FUSION_CONSTANT = 60
# A passage's own words count for more than its neighbours', so that it outranks them.
OWN_WEIGHT = 2.0
_TOKENIZER = "porter unicode61 remove_diacritics 2"


@dataclass(frozen=True)
class Passage:
    """Consecutive passages with the same non-empty group are each other's neighbours."""

    key: Hashable
    text: str
    group: str = ""


class Index:
    """Each passage is indexed with its neighbours: "yes, do that" means little alone."""

    def __init__(self, passages: Iterable[Passage]) -> None:
        self.passages = list(passages)
        self._positions = {passage: at for at, passage in enumerate(self.passages)}
        words = [" ".join(terms(passage.text)) for passage in self.passages]
        self._database = sqlite3.connect(":memory:")
        self._database.execute(
            "CREATE VIRTUAL TABLE passage USING fts5"
            f"(own, around, content='', tokenize='{_TOKENIZER}')"
        )
        self._database.executemany(
            "INSERT INTO passage (rowid, own, around) VALUES (?, ?, ?)",
            (
                (at, own, " ".join(words[near] for near in self._beside(at)))
                for at, own in enumerate(words)
            ),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._database.close()

    def search(
        self,
        queries: str | Sequence[str],
        limit: int = 10,
        *,
        also: Sequence[Sequence[Passage]] = (),
    ) -> list[Passage]:
        """The best passages first. `also` takes other rankings to fuse in, such as `nearest`."""
        depth = max(limit, FUSION_DEPTH)
        asked = [queries] if isinstance(queries, str) else dict.fromkeys(queries)
        return fuse([*(self._ranked(query, depth) for query in asked), *also])[:limit]

    def neighbours(self, passage: Passage) -> list[Passage]:
        return [self.passages[near] for near in self._beside(self._positions[passage])]

    def _beside(self, at: int) -> list[int]:
        group = self.passages[at].group
        return [
            near
            for near in (at - 1, at + 1)
            if group and 0 <= near < len(self.passages) and self.passages[near].group == group
        ]

    def _ranked(self, query: str, limit: int) -> list[Passage]:
        # Terms hold only word characters, so quoted they cannot be read as FTS5 syntax.
        quoted = [f'"{term}"' for term in dict.fromkeys(terms(query))][:MAX_QUERY_TERMS]
        if not quoted:
            return []
        rows = self._database.execute(
            "SELECT rowid FROM passage WHERE passage MATCH ? "
            "ORDER BY bm25(passage, ?, 1.0), rowid LIMIT ?",
            (" OR ".join(quoted), OWN_WEIGHT, limit),
        )
        return [self.passages[at] for (at,) in rows]


def stems(text: str) -> list[str]:
    """Its words as the index holds them, in order."""
    with closing(sqlite3.connect(":memory:")) as database:
        database.execute(f"CREATE VIRTUAL TABLE one USING fts5(text, tokenize='{_TOKENIZER}')")
        database.execute("CREATE VIRTUAL TABLE word USING fts5vocab(one, instance)")
        database.execute("INSERT INTO one VALUES (?)", [" ".join(terms(text))])
        return [stem for (stem,) in database.execute("SELECT term FROM word ORDER BY offset")]


def nearest(
    query: Sequence[float], candidates: Iterable[tuple[Passage, Sequence[float]]]
) -> list[Passage]:
    """Rank passages by the cosine of their unit vectors with the query's."""
    scored = sorted(candidates, key=lambda pair: -sum(map(operator.mul, query, pair[1])))
    return [passage for passage, _ in scored[:FUSION_DEPTH]]


def fuse(rankings: Iterable[Sequence[Passage]]) -> list[Passage]:
    """Reciprocal rank fusion, which needs no common scale between the rankings."""
    scores: defaultdict[Passage, float] = defaultdict(float)
    for ranking in rankings:
        for rank, passage in enumerate(ranking, 1):
            scores[passage] += 1 / (FUSION_CONSTANT + rank)
    return sorted(scores, key=lambda passage: -scores[passage])


def split_text(text: str, size: int) -> list[str]:
    """Pieces of at most `size` characters, cut at a paragraph, line or word where one is near."""
    pieces = []
    start = 0
    while start < len(text):
        end = start + size
        if end < len(text):
            breaks = (text.rfind(gap, start + size // 2 + 1, end) for gap in ("\n\n", "\n", " "))
            end = next((at for at in breaks if at > 0), end)
        if (piece := text[start:end].strip("\n")).strip():
            pieces.append(piece)
        start = end
    return pieces
