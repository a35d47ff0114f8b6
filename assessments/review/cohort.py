"""An assessment's candidates side by side."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any
from uuid import UUID

from django.db.models import Avg, Case, F, Max, Min, OuterRef, Q, QuerySet, Subquery, When
from django.db.models.functions import Lower
from django.urls import reverse

from assessments import access, masking
from assessments.checks.cohort import Totals, latest_for
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment, State
from assessments.models.review import Level, Scorecard
from assessments.models.rubric import PROCESS, RESULT
from assessments.models.staff import User
from assessments.models.turn import Turn
from assessments.providers.prices import cost_is_assumed
from assessments.review import scorecards, scores, similarity
from assessments.transcript.counts import SINCE_START, TURN_COUNTS

# The table holds nothing that the gateway counts: tokens and prompts are not a ranking, and
# their absence would mark everyone who took the unrecorded route.
ORDERS = {
    "latest": (F("submitted_at").desc(nulls_last=True), F("started_at").desc(nulls_last=True)),
    "name": (Lower("name"),),
    # Not the process, which nobody can observe of the unrecorded route.
    "score": (F("score").desc(nulls_last=True),),
    "spread": (F("spread").desc(nulls_last=True),),
}


@dataclass(frozen=True)
class Row:
    enrollment: Enrollment
    name: str
    email: str
    readable: bool
    may_see_opinions: bool
    # Submitted scorecards; empty until the reader may see them.
    cards: list[Scorecard]
    checks: Totals | None = None
    # The candidate whose submission shares most with theirs.
    similar: similarity.Similar | None = None

    @property
    def url(self) -> str:
        return reverse(
            "review-summary" if self.readable else "review-report", args=[self.enrollment.pk]
        )

    @property
    def result(self) -> scores.Score:
        return scores.score_of(self.cards, RESULT)

    @property
    def process(self) -> scores.Score:
        return scores.score_of(self.cards, PROCESS)

    @property
    def score(self) -> float | None:
        return _mean(card.score for card in self.cards)

    @property
    def spread(self) -> float | None:
        scores = [card.score for card in self.cards if card.score is not None]
        return max(scores) - min(scores) if len(scores) > 1 else None

    @property
    def seconds_taken(self) -> float | None:
        start, end = self.enrollment.started_at, self.enrollment.submitted_at
        return (end - start).total_seconds() if start and end else None

    @property
    def disputed(self) -> list[str]:
        keys = scorecards.disputed(self.cards)
        return [each["name"] for each in self.enrollment.assessment.rubric if each["key"] in keys]

    def levels(self, key: str) -> list[Level]:
        return [Level(card.ratings[key]["level"]) for card in self.cards if key in card.ratings]

    def points(self, key: str) -> float | None:
        return scores.mean_points(self.levels(key))


def members(user: User, assessment: Assessment, order: str = "latest") -> QuerySet[Enrollment]:
    """Scores that the user may not see yet are null, so that not even the order gives them away."""
    cards = Scorecard.objects.filter(enrollment=OuterRef("pk"), submitted_at__isnull=False)
    by_candidate = cards.values("enrollment")
    is_open = access.opinions_are_open(user)
    mean = by_candidate.annotate(value=Avg("result_score")).values("value")
    spread = by_candidate.annotate(value=Max("score") - Min("score")).values("value")
    if order == "name" and assessment.blind_review and not user.is_admin:
        order = "alias"
    found: QuerySet[Enrollment] = (
        access.listed_enrollments(user)
        .filter(assessment=assessment)
        .alias(
            score=Case(When(is_open, then=Subquery(mean))),
            spread=Case(When(is_open, then=Subquery(spread))),
        )
        .order_by(*ORDERS.get(order, ()), "pk")
    )
    return found


def rows_of(user: User, assessment: Assessment, listed: QuerySet[Enrollment]) -> list[Row]:
    """The same few queries, however many are listed."""
    enrollments = list(
        listed.select_related("summary", "decided_by").annotate(
            readable=Q(access.CONTENT_IS_OPEN), opinions_open=Q(access.opinions_are_open(user))
        )
    )
    # A page is quickest found by its ids, and a whole cohort by its assessment.
    among = (
        Q(enrollment__in=enrollments)
        if listed.query.is_sliced
        else Q(enrollment__assessment=assessment)
    )
    cards: defaultdict[UUID, list[Scorecard]] = defaultdict(list)
    for card in Scorecard.objects.filter(among, submitted_at__isnull=False):
        cards[card.enrollment_id].append(card)
    checks = latest_for([each.pk for each in enrollments if each.readable])
    similar = similarity.similar_to(user, assessment.pk)
    rows = []
    for enrollment in enrollments:
        enrollment.assessment = assessment
        blind = masking.is_blind(user, enrollment)
        rows.append(
            Row(
                enrollment,
                name=masking.display_name(enrollment, blind=blind),
                email="" if blind else enrollment.email,
                readable=enrollment.readable,
                may_see_opinions=enrollment.opinions_open,
                cards=cards[enrollment.pk] if enrollment.opinions_open else [],
                checks=checks.get(enrollment.pk),
                similar=next(iter(similar.get(enrollment.pk, ())), None),
            )
        )
    return rows


def open_scorecards(user: User, assessment: Assessment) -> QuerySet[Scorecard]:
    whose = access.listed_enrollments(user).filter(
        access.opinions_are_open(user), assessment=assessment
    )
    return Scorecard.objects.filter(enrollment__in=whose, submitted_at__isnull=False)


def csv_rows(assessment: Assessment, rows: Sequence[Row]) -> Iterator[list[object]]:
    """New columns go last, so that a spreadsheet that reads these by place keeps working."""
    rated = scores.criteria_of(assessment.rubric, (card for row in rows for card in row.cards))
    current = {each["key"] for each in assessment.rubric}
    removed = [each for each in rated if each["key"] not in current]
    criteria = [each["name"] for each in assessment.rubric]
    turns = Turn.objects.filter(SINCE_START, enrollment__assessment=assessment).values("enrollment")
    counts: dict[UUID, Any] = {
        each["enrollment"]: each for each in turns.annotate(**TURN_COUNTS).order_by()
    }
    assumed = set(assessment.enrollments.filter(cost_is_assumed()).values_list("pk", flat=True))
    yield [
        "Id",
        "Candidate",
        "Email",
        "State",
        "Started",
        "Submitted",
        "Minutes taken",
        "Scorecards",
        "Score",
        "Spread",
        "Disputed",
        *criteria,
        "Decision",
        "Decided by",
        "Decided on",
        "Active minutes",
        "Prompts",
        "Edits",
        "Test runs",
        "Cost (USD)",
        "Tools",
        "Result score",
        "Result criteria observed",
        "Process score",
        "Process criteria observed",
        "Checks",
        "Checks passed",
        "Checks in all",
        "Price assumed",
        *(each["name"] for each in removed),
    ]
    for row in rows:
        enrollment = row.enrollment
        summary = getattr(enrollment, "summary", None) if row.readable else None
        counted = counts.get(enrollment.pk, {}) if row.readable else {}
        mask = masking.masker(enrollment, blind=bool(summary) and not row.email, in_list=True)
        decision = [enrollment.get_decision_display(), enrollment.decided_by, enrollment.decided_on]
        yield [
            *(enrollment.pk, row.name, row.email, State(enrollment.state).label),
            *(
                moment and moment.isoformat(timespec="seconds")
                for moment in (enrollment.started_at, enrollment.submitted_at)
            ),
            None if row.seconds_taken is None else round(row.seconds_taken / 60),
            len(row.cards) if row.may_see_opinions else None,
            *(_rounded(row.score), _rounded(row.spread), ", ".join(row.disputed)),
            *(_rounded(row.points(each["key"])) for each in assessment.rubric),
            *(decision if row.may_see_opinions else [None] * 3),
            summary and round(summary.active_seconds / 60),
            *(counted.get(name) for name in ("prompts", "edits", "tests")),
            summary and round(summary.cost_micros / 1_000_000, 4),
            summary and mask(", ".join(summary.tools)),
            *(
                cell
                for score in (row.result, row.process)
                for cell in (_rounded(score.mean), score.observed if row.cards else None)
            ),
            *(row.checks or [None] * 3),
            "Yes" if summary and enrollment.pk in assumed else None,
            *(_rounded(row.points(each["key"])) for each in removed),
        ]


def _mean(scores: Iterable[float | None]) -> float | None:
    given = [score for score in scores if score is not None]
    return fmean(given) if given else None


def _rounded(value: float | None) -> float | None:
    return None if value is None else round(value, 2)
