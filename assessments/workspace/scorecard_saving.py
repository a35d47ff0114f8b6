"""Saving a posted scorecard, merged with what another tab has saved since."""

from copy import copy
from uuid import UUID

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse, JsonResponse, QueryDict
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from assessments import access
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from assessments.models.review import Scorecard
from assessments.review import scorecards
from assessments.review.merging import BLANK, merge_rating, merge_text
from assessments.review.scorecards import Rating
from assessments.workspace.deciding import back_to_candidate
from assessments.workspace.scoring import card_context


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
        context = card_context(enrollment, card, scorecards.own_scorecard(user, enrollment)) | {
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
