"""The figures above a cohort's table."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean
from typing import Any, NamedTuple
from uuid import UUID

from django.db.models import Count

from assessments import access
from assessments.models.assessment import Assessment
from assessments.models.enrollment import State
from assessments.models.review import Level
from assessments.models.staff import User
from assessments.review.cohort import open_scorecards
from assessments.review.scores import POINTS

SCORE_BANDS = ["1.0", "1.25", "1.5", "1.75", "2.0", "2.25", "2.5", "2.75", "3.0"]


class Bar(NamedTuple):
    key: str
    label: str
    size: int
    # Both are percentages.
    start: float
    length: float


@dataclass(frozen=True)
class CriterionChart:
    name: str
    segments: list[Bar]
    # Of the pairs of reviewers who both observed it in one candidate, the percentage who agreed.
    agreement: int | None


def charts_context(user: User, assessment: Assessment) -> dict[str, Any]:
    visible = access.listed_enrollments(user).filter(assessment=assessment)
    by_state = dict(visible.values_list("state").annotate(Count("pk")).order_by())
    ratings: defaultdict[UUID, list[dict[str, Any]]] = defaultdict(list)
    scores: defaultdict[UUID, list[float]] = defaultdict(list)
    cards = open_scorecards(user, assessment).values_list("enrollment", "result_score", "ratings")
    for enrollment_id, score, rated in cards:
        ratings[enrollment_id].append(rated)
        if score is not None:
            scores[enrollment_id].append(score)
    bands = Counter(SCORE_BANDS[round((fmean(given) - 1) * 4)] for given in scores.values())
    return {
        "candidates": sum(by_state.values()),
        "scored": len(scores),
        "states": _bars(
            [(key, name, by_state[key]) for key, name in State.choices if key in by_state]
        ),
        "score_bands": _bars([(band, band, bands[band]) for band in SCORE_BANDS]),
        "criteria": [_criterion(each, list(ratings.values())) for each in assessment.rubric],
    }


def _bars(counts: list[tuple[str, str, int]]) -> list[Bar]:
    tallest = max((size for _, _, size in counts), default=0) or 1
    return [
        Bar(key, label, size, round(100 - 100 * size / tallest, 1), round(100 * size / tallest, 1))
        for key, label, size in counts
    ]


def _criterion(criterion: dict[str, str], candidates: list[list[dict[str, Any]]]) -> CriterionChart:
    key = criterion["key"]
    given = [[rated[key]["level"] for rated in cards if key in rated] for cards in candidates]
    counts = Counter(level for levels in given for level in levels)
    segments, start = [], 0.0
    for level, name in Level.choices:
        if counts[level]:
            length = 100 * counts[level] / counts.total()
            segments.append(Bar(level, name, counts[level], round(start, 1), round(length, 1)))
            start += length
    agreed = [
        first == second
        for levels in given
        for first, second in combinations([level for level in levels if level in POINTS], 2)
    ]
    agreement = round(100 * fmean(agreed)) if agreed else None
    return CriterionChart(criterion["name"], segments, agreement)
