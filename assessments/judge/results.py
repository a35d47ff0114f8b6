"""A judgement as people read it: who may see it, and how it sits beside their own scores."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from django.db.models import Avg, QuerySet

from assessments import access, audit
from assessments.judge.citations import SOLUTION
from assessments.judge.ratings import rank_correlation
from assessments.judge.standings import Standings
from assessments.models.judge import JudgeEntry, Judgement
from assessments.models.review import Scorecard
from assessments.models.staff import User

ADVISORY = (
    "Advisory: a model's opinion of the code alone. It ran nothing, it can be wrong, and it "
    "changes nobody's state. People decide."
)
MIN_SCORED = 3
MAX_QUESTIONS = 5


def visible_judgements(user: User) -> QuerySet[Judgement]:
    if user.is_admin:
        return Judgement.objects.all()
    return Judgement.objects.filter(assessment__in=access.visible_assessments(user))


def why_hidden(user: User, standings: Standings) -> str:
    """A ranking speaks of everyone in it, so it waits for all of the reader's scorecards."""
    candidates = standings.candidates
    if any(candidate.removing_passage for candidate in candidates):
        return access.BEING_REWRITTEN
    readable = access.readable_enrollments(user).filter(pk__in=[c.pk for c in candidates])
    if readable.count() < len(candidates):
        return "This comparison includes candidates who are not assigned to you."
    if waiting := sum(not access.may_see_opinions(user, candidate) for candidate in candidates):
        return (
            "The judge's opinion is hidden until your own scorecards are in. "
            f"You have {waiting} still to submit."
        )
    return ""


def record_reading(actor: audit.Actor, standings: Standings) -> None:
    for candidate in standings.candidates:
        audit.record_view(actor, candidate, "judgement")


@dataclass(frozen=True)
class ScorecardAgreement:
    # The mean of the submitted scorecards, by entry key.
    scores: dict[str, float]
    # Spearman's; None with too few candidates, or no spread on either side.
    correlation: float | None


def scorecard_agreement(standings: Standings) -> ScorecardAgreement:
    strengths = {place.entry.key: place.rating.strength for place in standings.ranking}
    cards = Scorecard.objects.filter(
        enrollment__in=standings.candidates, submitted_at__isnull=False, score__isnull=False
    )
    means = cards.values_list("enrollment").annotate(mean=Avg("score"))
    scores = {str(pk): mean for pk, mean in means if str(pk) in strengths}
    if len(scores) < MIN_SCORED:
        return ScorecardAgreement(scores, None)
    judged = [strengths[key] for key in scores]
    return ScorecardAgreement(scores, rank_correlation(judged, list(scores.values())))


def interview_questions(standings: Standings) -> dict[int, list[str]]:
    """By solution: the first few different questions that the judge had for its author."""
    questions: defaultdict[int, list[str]] = defaultdict(list)
    judged = standings.comparisons.filter(choice__in=("A", "B")).order_by("first", "second")
    rows = judged.values_list("first__solution", "second__solution", "reflection__next_steps")
    for first, second, steps in rows:
        for step in steps:
            asked = questions[first if step["patch"] == "A" else second]
            question = step["question"].strip()
            if question and question not in asked and len(asked) < MAX_QUESTIONS:
                asked.append(question)
    return dict(questions)


def with_names(text: str, standings: Standings, name: Callable[[JudgeEntry], str]) -> str:
    """Say whose each solution is, at its first mention. The model knew only the numbers."""
    unnamed = dict(standings.groups)

    def add_name(found: re.Match[str]) -> str:
        entries = unnamed.pop(int(found[1]), None)
        return f"{found[0]} [{', '.join(map(name, entries))}]" if entries else found[0]

    return SOLUTION.sub(add_name, text)
