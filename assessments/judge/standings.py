"""Where a judgement stands, worked out from its stored comparisons."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, lru_cache

from django.db.models import QuerySet

from assessments.judge import tournament
from assessments.judge.entries import is_taken_back
from assessments.judge.ratings import Rating, Win, rate
from assessments.models.judge import Comparison, JudgeEntry, Judgement


@dataclass(frozen=True)
class Place:
    entry: JudgeEntry
    rating: Rating
    record: tournament.Record
    identical_to: list[JudgeEntry]


class Standings:
    """Leaves out any candidate who has since withdrawn or asked for erasure."""

    def __init__(self, judgement: Judgement) -> None:
        self.judgement = judgement
        entries = (
            judgement.entries.defer("posted_diff", "posted_files")
            .select_related("enrollment")
            .prefetch_related("enrollment__assessment")
        )
        if judgement.state == Judgement.State.DONE:
            # Someone who was away during the run, and came back, has no results yet.
            entries = entries.exclude(placed=False, set_aside="")
        self.entries = [e for e in entries if not (e.enrollment and is_taken_back(e.enrollment))]
        self.candidates = [entry.enrollment for entry in self.entries if entry.enrollment]
        self.set_aside = [entry for entry in self.entries if entry.set_aside]
        groups = defaultdict(list)
        for entry in self.entries:
            if not entry.set_aside:
                groups[entry.solution].append(entry)
        self.groups: dict[int, list[JudgeEntry]] = dict(sorted(groups.items()))
        self.solutions = list(self.groups)

    @property
    def comparisons(self) -> QuerySet[Comparison]:
        return self.judgement.comparisons.filter(
            first__solution__in=self.solutions, second__solution__in=self.solutions
        )

    @property
    def finished(self) -> QuerySet[Comparison]:
        unread = [
            f"{side}__posted_{part}" for side in ("first", "second") for part in ("diff", "files")
        ]
        return self.comparisons.exclude(choice="").select_related("first", "second").defer(*unread)

    @cached_property
    def choices(self) -> dict[tournament.Pair, str]:
        """What each finished call chose, by the solutions in the order that it saw them."""
        judged = self.comparisons.exclude(choice="")
        rows = judged.values_list("first__solution", "second__solution", "choice")
        return {(first, second): choice for first, second, choice in rows}

    @cached_property
    def wins(self) -> list[Win]:
        return tournament.as_wins(self.choices)

    @property
    def unanswered(self) -> int:
        return sum(choice == Comparison.Choice.NONE for choice in self.choices.values())

    @property
    def has_no_verdict(self) -> bool:
        return self.unanswered == len(self.choices) > 0

    @cached_property
    def ratings(self) -> list[Rating]:
        return _rate(tuple(self.solutions), tuple(sorted(self.wins))) if self.solutions else []

    @cached_property
    def winner(self) -> int | None:
        return tournament.winner(self.solutions, self.wins)

    @property
    def newcomers(self) -> set[int]:
        return {n for n, group in self.groups.items() if not any(e.placed for e in group)}

    @cached_property
    def ranking(self) -> list[Place]:
        return [
            Place(
                entry,
                rating,
                tournament.record(rating.entry, self.wins),
                [twin for twin in self.groups[rating.entry] if twin is not entry],
            )
            for rating in self.ratings
            for entry in self.groups[rating.entry]
        ]


@lru_cache(maxsize=16)
def _rate(solutions: tuple[int, ...], wins: tuple[Win, ...]) -> list[Rating]:
    # Sampling the uncertainty takes about a second at the largest size.
    return rate(solutions, wins)


@dataclass(frozen=True)
class Progress:
    done: int
    # An upper bound until the last round is drawn.
    total: int


def progress(judgement: Judgement) -> Progress:
    drawn = judgement.comparisons.count()
    done = judgement.comparisons.exclude(choice="").count()
    return Progress(
        done, drawn if judgement.playoff_drawn else max(drawn, judgement.expected_comparisons)
    )
