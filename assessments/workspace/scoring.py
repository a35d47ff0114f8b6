"""The panel beside the conversation: your scorecard, your colleagues' and the decision."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple
from urllib.parse import urlencode

from assessments import access
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.models.review import MAX_REMARK_CHARS, Level, Scorecard
from assessments.models.rubric import PROCESS, RESULT
from assessments.models.staff import User
from assessments.review import evidence, scorecards
from assessments.review.comments import mask_for_writer
from assessments.review.scores import score_of
from assessments.transcript.clock import Clock
from assessments.workspace.deciding import decision_context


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
        **card_context(enrollment, own, own),
        **decision_context(user, enrollment),
        **opinions_context(user, enrollment, mask),
    }


def card_context(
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
        "max_remark_chars": MAX_REMARK_CHARS,
    }


def opinions_context(user: User, enrollment: Enrollment, mask: Mask) -> dict[str, Any]:
    if not access.may_see_opinions(user, enrollment):
        return {"may_see_opinions": False}
    cards = list(scorecards.visible_scorecards(user, enrollment))
    times = citation_times(enrollment, cards)
    disputed = scorecards.disputed(cards)
    names = {each["key"]: each["name"] for card in cards for each in card.rubric}

    mask_of = partial(mask_for_writer, reader=user, mask=mask)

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
