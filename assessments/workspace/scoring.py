"""The panel beside the conversation: your scorecard, your colleagues' and the decision."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple
from uuid import UUID

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect
from django.utils import timezone
from django.views.decorators.http import require_POST

from assessments import access
from assessments.enrollment.lifecycle import DECIDABLE_STATES
from assessments.lib.errors import Refused
from assessments.masking import Mask
from assessments.models.enrollment import Decision, Enrollment, State
from assessments.models.review import MAX_REMARK_CHARS, Level, Scorecard
from assessments.models.staff import User
from assessments.review import scorecards
from assessments.review.scorecards import Rating
from assessments.transcript.clock import Clock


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

    @property
    def level_name(self) -> str:
        return Level(self.level).label if self.level else "–"

    @property
    def choices(self) -> list[tuple[str, str, str]]:
        unseen = "Nothing here shows it. Counts neither for nor against."
        return [(value, name, self.criterion.get(value, unseen)) for value, name in Level.choices]


class DecisionForm(forms.Form):
    decision = forms.ChoiceField(choices=Decision.choices)
    decided_on = forms.DateField(label="Date")
    note = forms.CharField(required=False)


def panel_context(user: User, enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    own = scorecards.own_scorecard(user, enrollment)
    rows = rows_of(own, enrollment.assessment.rubric, citation_times(enrollment, [own]), str)
    return {
        "scorecard": own,
        "rows": rows,
        "rated": sum(bool(row.level) for row in rows),
        **decision_context(user, enrollment),
        **opinions_context(user, enrollment, mask),
    }


def decision_context(user: User, enrollment: Enrollment) -> dict[str, Any]:
    """For `review/_decide.html`."""
    finished = enrollment.started_at and enrollment.state in DECIDABLE_STATES
    decidable = finished and not enrollment.restricted_at
    return {
        "longest_remark": MAX_REMARK_CHARS,
        "decisions": Decision.choices,
        "may_decide": decidable and not scorecards.why_not_decide(user, enrollment),
        "today": timezone.localdate(),
    }


def opinions_context(user: User, enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    if not access.may_see_opinions(user, enrollment):
        return {"may_see_opinions": False}
    cards = list(scorecards.visible_scorecards(user, enrollment))
    times = citation_times(enrollment, cards)
    disputed = scorecards.disputed(cards)
    names = {each["key"]: each["name"] for card in cards for each in card.rubric}
    rows = [rows_of(card, card.rubric, times, mask) for card in cards]
    by_key = [{row.criterion["key"]: row for row in each} for each in rows]
    return {
        "may_see_opinions": True,
        "opinions": [
            {"card": card, "rows": each, "note": mask(card.note)}
            for card, each in zip(cards, rows, strict=True)
        ],
        "side_by_side": [(name, [each.get(key) for each in by_key]) for key, name in names.items()],
        "disputed": [name for key, name in names.items() if key in disputed],
        "decision_note": mask(enrollment.decision_note),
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
            Row(criterion, rating.get("level", ""), mask(rating.get("note", "")), citations)
        )
    return rows


@access.staff_page
@require_POST
def save_scorecard(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    enrollment = access.open_session(request, enrollment_id)
    action = request.POST.get("action")
    try:
        if action == "discard":
            scorecards.discard_draft(access.staff_user(request), enrollment)
        else:
            _save(request, enrollment, submit=action == "submit")
    except Refused as refusal:
        if action == "autosave":
            return JsonResponse({"detail": str(refusal)}, status=400)
        messages.error(request, str(refusal))
    else:
        if action == "autosave":
            return HttpResponse(status=204)
        if action == "submit":
            messages.success(request, "Your scorecard is submitted.")
    return redirect("review-session", enrollment.pk)


def _save(request: HttpRequest, enrollment: Enrollment, *, submit: bool) -> None:
    posted = request.POST
    try:
        ratings = {
            key: Rating(
                level=posted.get(f"level-{key}", ""),
                note=posted.get(f"note-{key}", ""),
                turns=[str(UUID(turn)) for turn in posted.getlist(f"turns-{key}")],
            )
            for key in (criterion["key"] for criterion in enrollment.assessment.rubric)
        }
    except ValueError:
        raise Refused("A citation must be the id of a turn.") from None
    actor, note = access.actor_of(request), posted.get("note", "")
    card = scorecards.own_scorecard(access.staff_user(request), enrollment)
    # Kept as a draft first, so that a refused submission loses nothing.
    if not submit or not (card and card.submitted_at):
        scorecards.save_scorecard(enrollment, actor, ratings, note, submit=False)
    if submit:
        scorecards.save_scorecard(enrollment, actor, ratings, note, submit=True)


@access.staff_page
@require_POST
def decide(request: HttpRequest, enrollment_id: UUID) -> HttpResponse:
    """The decision belongs to the hiring record, so it needs no session to be left."""
    user = access.staff_user(request)
    standing = access.visible_enrollments(user).exclude(state__in=[State.WITHDRAWN, State.ERASED])
    enrollment = get_object_or_404(standing, pk=enrollment_id, restricted_at=None)
    form = DecisionForm(request.POST)
    try:
        if not form.is_valid():
            name, problems = next(iter(form.errors.items()))
            raise Refused(f"{form[name].label}: {problems[0]}")
        scorecards.record_decision(enrollment, access.actor_of(request), **form.cleaned_data)
    except Refused as refusal:
        messages.error(request, str(refusal))
    else:
        messages.success(request, "The decision is recorded.")
    readable = access.readable_enrollments(user).filter(pk=enrollment.pk).exists()
    return redirect("review-session" if readable else "review-report", enrollment.pk)
