"""The panel beside the conversation: your scorecard, your colleagues' and the decision."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlencode
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from assessments import access
from assessments.lib.errors import Refused
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS, Level, Scorecard
from assessments.models.rubric import PROCESS, RESULT
from assessments.models.staff import User
from assessments.review import evidence, scorecards
from assessments.review.merging import BLANK, merge_rating, merge_text
from assessments.review.scorecards import Rating
from assessments.review.scores import score_of
from assessments.transcript.clock import Clock
from assessments.workspace.deciding import back_to_candidate, decision_context


class Citation(NamedTuple):
    turn_id: str
    # Empty if the turn is no longer in the transcript.
    time: str


@dataclass(frozen=True)
class Row:
    """One criterion of one scorecard."""

    criterion: dict[str, str]
    level: str
    note: str
    citations: list[Citation]
    evidence: list[evidence.Link]

    @property
    def level_name(self) -> str:
        return Level(self.level).label if self.level else "–"

    @property
    def choices(self) -> list[tuple[str, str, str]]:
        unseen = "Nothing here shows it. Counts neither for nor against."
        return [(value, name, self.criterion.get(value, unseen)) for value, name in Level.choices]


def panel_context(user: User, enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    own = scorecards.own_scorecard(user, enrollment)
    return {
        **_card_context(enrollment, own, own),
        **decision_context(user, enrollment),
        **opinions_context(user, enrollment, mask),
    }


def _card_context(
    enrollment: Enrollment, shown: Scorecard | None, stored: Scorecard | None
) -> dict[str, Any]:
    """For `review/_scorecard.html`. `was` lets the next save tell what this tab changed."""
    rows = rows_of(shown, enrollment.assessment.rubric, citation_times(enrollment, [shown]), str)
    was: dict[str, Any] = {"note": stored.note if stored else ""}
    for key, rating in stored.ratings.items() if stored else ():
        was |= {f"{part}-{key}": value for part, value in rating.items()}
    return {
        "scorecard": shown,
        "rows": rows,
        "rated": sum(bool(row.level) for row in rows),
        "was": urlencode(was, doseq=True),
        "longest_remark": MAX_REMARK_CHARS,
    }


def opinions_context(user: User, enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    if not access.may_see_opinions(user, enrollment):
        return {"may_see_opinions": False}
    cards = list(scorecards.visible_scorecards(user, enrollment))
    times = citation_times(enrollment, cards)
    disputed = scorecards.disputed(cards)
    names = {each["key"]: each["name"] for card in cards for each in card.rubric}

    def mask_of(writer_id: object) -> Mask:
        """A mark in the reader's own words would confirm a name that they guessed."""
        return str if writer_id == user.pk else mask

    rows = [rows_of(card, card.rubric, times, mask_of(card.reviewer_id)) for card in cards]
    by_key = [{row.criterion["key"]: row for row in each} for each in rows]
    return {
        "may_see_opinions": True,
        "opinions": [
            {
                "card": card,
                "rows": each,
                "note": mask_of(card.reviewer_id)(card.note),
                "result": score_of([card], RESULT),
                "process": score_of([card], PROCESS),
            }
            for card, each in zip(cards, rows, strict=True)
        ],
        "side_by_side": [(name, [each.get(key) for each in by_key]) for key, name in names.items()],
        "result_score": score_of(cards, RESULT),
        "process_score": score_of(cards, PROCESS),
        "disputed": [name for key, name in names.items() if key in disputed],
        "decision_note": mask_of(enrollment.decided_by_id)(enrollment.decision_note),
    }


def citation_times(enrollment: Enrollment, cards: Iterable[Scorecard | None]) -> dict[str, str]:
    cited = enrollment.turns.filter(pk__in=scorecards.cited_turns(filter(None, cards)))
    clock = Clock.of(enrollment)
    return {str(turn_id): clock(at) for turn_id, at in cited.values_list("pk", "at")}


def rows_of(
    card: Scorecard | None, rubric: list[dict[str, str]], times: dict[str, str], mask: Mask
) -> list[Row]:
    rows = []
    for criterion in rubric:
        rating = (card.ratings if card else {}).get(criterion["key"], {})
        citations = [Citation(turn, times.get(turn, "")) for turn in rating.get("turns", [])]
        rows.append(
            Row(
                criterion,
                rating.get("level", ""),
                mask(rating.get("note", "")),
                citations,
                [evidence.link(card.enrollment_id, each) for each in rating.get("evidence", [])]
                if card
                else [],
            )
        )
    return rows


@access.staff_page
@require_POST
def save_scorecard(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    user, action = access.staff_user(request), request.POST.get("action")
    back_url = back_to_candidate(request, enrollment)
    if action == "discard":
        scorecards.discard_draft(user, enrollment)
        return redirect(back_url)
    with transaction.atomic():
        enrollment.lock_and_reload()
        try:
            card = _merged(request.POST, enrollment, scorecards.own_scorecard(user, enrollment))
        except Refused as refusal:
            return JsonResponse({"detail": str(refusal)}, status=400)
        problem = _save(request, card, submit=action == "submit")
    if action == "autosave":
        return (
            JsonResponse({"detail": problem}, status=400) if problem else HttpResponse(status=204)
        )
    if problem:
        context = _card_context(enrollment, card, scorecards.own_scorecard(user, enrollment)) | {
            "title": "Your scorecard was not submitted",
            "enrollment": enrollment,
            "problem": problem,
            "back_url": back_url,
        }
        return render(request, "review/scorecard_refused.html", context, status=400)
    if action == "submit":
        messages.success(request, "Your scorecard is submitted.")
    return redirect(back_url)


def _merged(posted: QueryDict, enrollment: Enrollment, stored: Scorecard | None) -> Scorecard:
    """The stored scorecard with this tab's changes, not yet saved."""
    card = copy(stored) if stored else Scorecard(enrollment=enrollment)
    keys = [criterion["key"] for criterion in enrollment.assessment.rubric]
    ratings, note = {key: _rating(posted, key) for key in keys}, posted.get("note", "")
    if "was" in posted:
        was = QueryDict(posted.get("was", ""))
        note = merge_text(was.get("note", ""), note, card.note)
        for key in keys:
            ratings[key] = merge_rating(
                _rating(was, key), ratings[key], card.ratings.get(key, BLANK)
            )
    for name in posted:
        # A note on a criterion that has left the rubric since the page was opened.
        key, text = name.removeprefix("note-"), posted.get(name, "").strip()
        is_kept = text in note or text == card.ratings.get(key, BLANK)["note"]
        if name.startswith("note-") and key not in keys and not is_kept:
            note = f"{note}\n\n{key}: {text}".strip()
    card.ratings, card.note = ratings, note
    return card


def _rating(fields: QueryDict, key: str) -> Rating:
    turns = []
    for turn in fields.getlist(f"turns-{key}"):
        try:
            turns.append(str(UUID(turn)))
        except ValueError:
            raise Refused("A citation must be the id of a turn.") from None
    return Rating(
        level=fields.get(f"level-{key}", ""),
        note=fields.get(f"note-{key}", ""),
        turns=turns,
        evidence=fields.getlist(f"evidence-{key}"),
    )


def _save(request: HttpRequest, card: Scorecard, *, submit: bool) -> str:
    """Returns why it was refused, or an empty string."""
    given = (card.enrollment, access.actor_of(request), card.ratings, card.note)
    try:
        # Kept as a draft first, so that a refused submission loses nothing.
        if not (submit and card.submitted_at):
            scorecards.save_scorecard(*given, submit=False)
        if submit:
            scorecards.save_scorecard(*given, submit=True)
    except Refused as refusal:
        return str(refusal)
    return ""
