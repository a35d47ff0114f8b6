"""Rating a candidate against the rubric, and citing the evidence."""

from collections.abc import Iterable, Mapping
from typing import NotRequired, TypedDict

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from assessments import access, audit
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.models.review import Level, Scorecard
from assessments.models.staff import User
from assessments.review import evidence
from assessments.review.comments import clean_remark
from assessments.review.scores import set_scores

MAX_CITATIONS = 50


class Rating(TypedDict):
    level: str
    note: str
    turns: list[str]
    evidence: NotRequired[list[str]]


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
    # What was rated under a criterion that has since left the rubric stays, and so does the score.
    keys = {each["key"] for each in rubric}
    removed = [
        each
        for each in card.rubric
        if each["key"] not in keys and card.ratings.get(each["key"], {}).get("level")
    ]
    kept = {each["key"]: card.ratings[each["key"]] for each in removed}
    given = {key: rating for key, rating in ratings.items() if key not in kept}
    card.ratings = _checked(enrollment, given, card) | kept
    card.note = clean_remark(note, "The note")
    card.rubric = [*rubric, *removed]
    if submit:
        levels = {key: rating["level"] for key, rating in card.ratings.items()}
        if unrated := [each["name"] for each in rubric if not levels.get(each["key"])]:
            raise Refused(f"Rate these first, or choose “Not observed”: {', '.join(unrated)}.")
        set_scores(card)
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


def disputed(cards: Iterable[Scorecard]) -> set[str]:
    """The criteria that one reviewer rated weak and another strong."""
    given = {(key, rating["level"]) for card in cards for key, rating in card.ratings.items()}
    return {key for key, level in given if level == Level.WEAK and (key, Level.STRONG) in given}


def cited_turns(cards: Iterable[Scorecard]) -> set[str]:
    return {turn for card in cards for rating in card.ratings.values() for turn in rating["turns"]}


def _checked(
    enrollment: Enrollment, ratings: Mapping[str, Rating], stored: Scorecard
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
        earlier = stored.ratings.get(key, {}).get("evidence", [])
        if cited := list(dict.fromkeys(rating.get("evidence", earlier))):
            if len(cited) > MAX_CITATIONS:
                raise Refused(f"{names[key]} can have {MAX_CITATIONS} citations at most.")
            for reference in set(cited) - set(earlier):
                evidence.require(enrollment, reference)
            checked[key]["evidence"] = cited
    # A turn that a rebuild dropped must not block a later change to the scorecard.
    new = {turn for rating in checked.values() for turn in rating["turns"]} - cited_turns([stored])
    known = enrollment.turns.filter(pk__in=new).values_list("pk", flat=True)
    if unknown := new - set(map(str, known)):
        raise Refused(f"This session has no turn {min(unknown)}.")
    return checked


@transaction.atomic
def cite(enrollment: Enrollment, actor: audit.Actor, key: str, reference: str) -> None:
    """Add one citation to the reviewer's scorecard. A submitted one counts as revised."""
    enrollment.lock_and_reload()
    card = enrollment.scorecards.filter(reviewer=actor.user).first()
    ratings = dict(card.ratings) if card else {}
    rating = ratings[key] = {"level": "", "note": "", "turns": []} | ratings.get(key, {})
    kind, _, id_ = evidence.require(enrollment, reference).partition(":")
    part, cited = ("turns", id_) if kind == "turn" else ("evidence", reference)
    rating[part] = [*rating.get(part, []), cited]
    is_submitted = bool(card and card.submitted_at)
    save_scorecard(enrollment, actor, ratings, card.note if card else "", submit=is_submitted)
