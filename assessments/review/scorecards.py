"""Rating a candidate against the rubric, and the decision that follows."""

from collections.abc import Iterable, Mapping
from datetime import date
from statistics import fmean
from typing import TypedDict

from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import access, audit
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.models.review import Level, Scorecard
from assessments.models.staff import User
from assessments.review.comments import clean_remark

# "Not observed" has no points: it counts neither for nor against.
POINTS: dict[str, int] = {Level.WEAK: 1, Level.ADEQUATE: 2, Level.STRONG: 3}
MAX_CITATIONS = 50


class Rating(TypedDict):
    level: str
    note: str
    turns: list[str]


def own_scorecard(user: User, enrollment: Enrollment) -> Scorecard | None:
    return enrollment.scorecards.filter(reviewer=user).first()


def visible_scorecards(user: User, enrollment: Enrollment) -> QuerySet[Scorecard]:
    """Submitted ones. A draft is its author's alone."""
    if not access.may_see_opinions(user, enrollment):
        return Scorecard.objects.none()
    submitted = enrollment.scorecards.filter(submitted_at__isnull=False)
    return submitted.select_related("reviewer").order_by("submitted_at")


@transaction.atomic
def save_scorecard(
    enrollment: Enrollment,
    actor: audit.Actor,
    ratings: Mapping[str, Rating],
    note: str = "",
    *,
    submit: bool,
) -> Scorecard:
    """Replaces the reviewer's earlier ratings. Once submitted, it never becomes a draft again."""
    if not enrollment.started_at:
        raise Conflict("This candidate has not started, so there is nothing to rate.")
    rubric = enrollment.assessment.rubric
    cards = Scorecard.objects.select_for_update()
    card, _ = cards.get_or_create(enrollment=enrollment, reviewer=actor.user)
    if card.submitted_at and not submit:
        raise Conflict("This scorecard has been submitted. To change it, submit it again.")
    before = (card.ratings, card.note)
    card.ratings = _checked(enrollment, ratings, already_cited=cited_turns([card]))
    card.note = clean_remark(note, "The note")
    card.rubric = rubric
    if submit:
        levels = {key: rating["level"] for key, rating in card.ratings.items()}
        if unrated := [each["name"] for each in rubric if not levels.get(each["key"])]:
            raise Refused(f"Rate these first, or choose “Not observed”: {', '.join(unrated)}.")
        card.score = mean_points(levels.values())
        if not card.submitted_at:
            card.submitted_at = timezone.now()
            audit.record(actor, "scorecard_submitted", enrollment)
        elif before != (card.ratings, card.note):
            card.revised_at = timezone.now()
            audit.record(actor, "scorecard_revised", enrollment)
    card.save()
    return card


def discard_draft(user: User, enrollment: Enrollment) -> None:
    enrollment.scorecards.filter(reviewer=user, submitted_at=None).delete()


def mean_points(levels: Iterable[str]) -> float | None:
    points = [POINTS[level] for level in levels if level in POINTS]
    return fmean(points) if points else None


def disputed(cards: Iterable[Scorecard]) -> set[str]:
    """The criteria that one reviewer rated weak and another strong."""
    given = {(key, rating["level"]) for card in cards for key, rating in card.ratings.items()}
    return {key for key, level in given if level == Level.WEAK and (key, Level.STRONG) in given}


def cited_turns(cards: Iterable[Scorecard]) -> set[str]:
    return {turn for card in cards for rating in card.ratings.values() for turn in rating["turns"]}


def why_not_decide(user: User, enrollment: Enrollment) -> str:
    if not access.may_see_opinions(user, enrollment):
        if enrollment.content_erased_at:
            return "This session was erased before you scored it, so an admin has to decide."
        return "Submit your own scorecard before you record a decision."
    if not user.is_admin and enrollment.decided_by_id not in (None, user.pk):
        return "Only an admin, or whoever recorded this decision, can change it."
    return ""


def record_decision(
    enrollment: Enrollment, actor: audit.Actor, decision: str, decided_on: date | None, note: str
) -> None:
    if actor.user and (reason := why_not_decide(actor.user, enrollment)):
        raise PermissionDenied(reason)
    note = clean_remark(note, "The reason")
    lifecycle.decide(enrollment, actor, decision=decision, decided_on=decided_on, note=note)


def _checked(
    enrollment: Enrollment, ratings: Mapping[str, Rating], already_cited: set[str]
) -> dict[str, Rating]:
    names = {each["key"]: each["name"] for each in enrollment.assessment.rubric}
    checked: dict[str, Rating] = {}
    for key, rating in ratings.items():
        if key not in names:
            raise Refused(f"The rubric has no criterion “{key[:60]}”. It has: {', '.join(names)}.")
        if rating["level"] not in ("", *Level.values):
            raise Refused(f"{names[key]} must be rated one of: {', '.join(Level.values)}.")
        turns = list(dict.fromkeys(rating["turns"]))
        if len(turns) > MAX_CITATIONS:
            raise Refused(f"{names[key]} can cite {MAX_CITATIONS} turns at most.")
        note = clean_remark(rating["note"], f"The note on {names[key]}")
        checked[key] = Rating(level=rating["level"], note=note, turns=turns)
    # A turn that a rebuild dropped must not block a later change to the scorecard.
    new = {turn for rating in checked.values() for turn in rating["turns"]} - already_cited
    known = enrollment.turns.filter(pk__in=new).values_list("pk", flat=True)
    if unknown := new - set(map(str, known)):
        raise Refused(f"This session has no turn {min(unknown)}.")
    return checked
