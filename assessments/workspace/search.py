"""Finding words in one session, or in all of an assessment's."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from typing import Any

from django.db.models import Prefetch, Q, QuerySet

from assessments import masking
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.staff import User
from assessments.models.turn import Turn
from assessments.transcript.clock import Clock
from assessments.transcript.display import KIND_NAMES

MAX_QUERY_CHARS = 200
MAX_TERMS = 8
PAGE = 50
BEFORE, AFTER = 70, 170


@dataclass(frozen=True)
class Hit:
    turn: Turn
    candidate: str
    time: str
    kind: str
    # Plain and matching text in alternation, starting with plain.
    pieces: list[str]


def terms_of(query: str) -> list[str]:
    """Words, or "quoted phrases". A turn must hold them all, in any letter case."""
    terms = [quoted or word for quoted, word in re.findall(r'"([^"]+)"|(\S+)', query)]
    if len(query) > MAX_QUERY_CHARS or len(terms) > MAX_TERMS:
        raise Refused(
            f"A search can hold {MAX_QUERY_CHARS} characters and {MAX_TERMS} words. "
            "Put a phrase in double quotes, and it counts as one word."
        )
    return terms


def results_context(user: User, turns: QuerySet[Turn], query: str, page: int) -> dict[str, Any]:
    """For `review/_hits.html`: a page of hits among `turns`, which the user may read."""
    try:
        terms = terms_of(query)
    except Refused as refusal:
        return {"query": query, "problem": str(refusal)}
    hits = _hits(user, turns, terms) if terms else iter(())
    found = list(islice(hits, (page - 1) * PAGE, page * PAGE + 1))
    return {
        "query": query,
        "terms": "\n".join(terms),
        "hits": found[:PAGE],
        "previous_page": page - 1,
        "next_page": page + 1 if len(found) > PAGE else None,
    }


def _hits(user: User, turns: QuerySet[Turn], terms: list[str]) -> Iterator[Hit]:
    for term in terms:
        # SQLite's LIKE ignores the case of ASCII letters only.
        lookup, value = ("icontains", term) if term.isascii() else ("iregex", re.escape(term))
        turns = turns.filter(
            Q(**{f"text__{lookup}": value}) | Q(**{f"path__{lookup}": value}),
        )
    patterns = [re.compile(re.escape(term), re.IGNORECASE) for term in terms]
    any_term = re.compile(f"({'|'.join(map(re.escape, terms))})", re.IGNORECASE)
    whose = Prefetch("enrollment", Enrollment.objects.select_related("assessment", "summary"))
    mask_for = cache(partial(masking.mask_for, user))
    for turn in turns.prefetch_related(whose).iterator(chunk_size=4 * PAGE):
        blind = masking.is_blind(user, turn.enrollment)
        text = mask_for(turn.enrollment)(f"{turn.path} {turn.text}".strip())
        # Matched again after masking, or a search for a name would tell whose session this is.
        unmarked = masking.MARKS.sub("\0", text) if blind else text
        if all(p.search(unmarked) for p in patterns) and (first := any_term.search(text)):
            start, end = max(first.start() - BEFORE, 0), first.end() + AFTER
            if start and (space := text.find(" ", start, first.start())) > 0:
                start = space + 1
            snippet = ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
            yield Hit(
                turn,
                masking.display_name(turn.enrollment, blind=blind),
                Clock.of(turn.enrollment)(turn.at),
                KIND_NAMES[turn.kind],
                any_term.split(snippet),
            )
