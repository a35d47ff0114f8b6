"""Scores from ratings. What came out and how it was made are scored apart.

Someone who took the unrecorded route has no process to observe, so a mean over both would rank
them on other criteria than everyone else.
"""

from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

from assessments.models.review import Level, Scorecard
from assessments.models.rubric import PROCESS, RESULT, about

# "Not observed" has no points: it counts neither for nor against.
POINTS: dict[str, int] = {Level.WEAK: 1, Level.ADEQUATE: 2, Level.STRONG: 3}


class Score(NamedTuple):
    mean: float | None
    observed: int
    criteria: int


def mean_points(levels: Iterable[str]) -> float | None:
    points = [POINTS[level] for level in levels if level in POINTS]
    return fmean(points) if points else None


def score_of(cards: Sequence[Scorecard], side: str) -> Score:
    """The mean of the cards' means. A criterion counts as observed if anyone observed it."""
    rated = [_levels(card, side) for card in cards]
    means = [mean for levels in rated if (mean := mean_points(levels.values())) is not None]
    observed = {key for levels in rated for key, level in levels.items() if level in POINTS}
    criteria = {key for levels in rated for key in levels}
    return Score(fmean(means) if means else None, len(observed), len(criteria))


def set_scores(card: Scorecard) -> None:
    card.score = mean_points(rating["level"] for rating in card.ratings.values())
    card.result_score = score_of([card], RESULT).mean
    card.process_score = score_of([card], PROCESS).mean


def criteria_of(rubric: Sequence[Any], cards: Iterable[Scorecard]) -> list[Mapping[str, Any]]:
    """The rubric, result first, and after each side what these cards rated that has left it."""
    criteria = {each["key"]: each for each in rubric}
    for card in cards:
        for each in card.rubric:
            criteria.setdefault(each["key"], each | {"name": f"{each['name']} (removed)"})
    return sorted(criteria.values(), key=lambda each: about(each) != RESULT)


def _levels(card: Scorecard, side: str) -> dict[str, str]:
    keys = (each["key"] for each in card.rubric if about(each) == side)
    return {key: card.ratings.get(key, {}).get("level", "") for key in keys}
