"""What the Session tab shows of the turns, for the page and for the parts that it fetches."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from urllib.parse import urlencode
from uuid import UUID

from django.db.models import QuerySet
from django.http import HttpRequest

from assessments import access, masking
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Turn
from assessments.review.comments import visible_comments
from assessments.review.facts import Fact, session_facts
from assessments.submission.provenance import turns_in_submission
from assessments.transcript import display
from assessments.transcript.clock import Clock
from assessments.workspace import query_params, turn_windows
from assessments.workspace.code_events import with_events


@dataclass(frozen=True)
class Remark:
    """A reviewer's comment, or the candidate's own note."""

    turn_id: UUID
    author: str
    text: str
    by_candidate: bool = False
    # Set for the reader's own comment, which they may delete.
    own_id: UUID | None = None


@dataclass(frozen=True)
class Reader:
    """One reviewer reading one session, with the filters in the page's address."""

    request: HttpRequest
    enrollment: Enrollment

    @classmethod
    def open(cls, request: HttpRequest, enrollment_id: UUID) -> "Reader":
        return cls(request, access.open_session(request, enrollment_id))

    @cached_property
    def blind(self) -> bool:
        return masking.is_blind(access.staff_user(self.request), self.enrollment)

    @cached_property
    def mask(self) -> Callable[[str], str]:
        return masking.masker(self.enrollment, blind=self.blind)

    @cached_property
    def fact(self) -> Fact | None:
        key = self.request.GET.get("fact")
        facts = session_facts(self.enrollment) if key else []
        return next((fact for fact in facts if fact.key == key), None)

    @cached_property
    def chosen(self) -> dict[str, Any]:
        chosen = {
            "show": query_params.filters(self.request),
            "conversation": query_params.number(self.request, "conversation"),
            "fact": self.fact and self.fact.key,
        }
        return {name: value for name, value in chosen.items() if value}

    @property
    def turns(self) -> QuerySet[Turn]:
        turns = turn_windows.chosen_turns(
            self.enrollment, self.chosen.get("show", ()), self.chosen.get("conversation")
        )
        return turns.filter(pk__in=self.fact.turn_ids) if self.fact else turns

    @cached_property
    def remarks(self) -> list[Remark]:
        user = access.staff_user(self.request)
        notes = [
            Remark(note.turn_id, "The candidate’s note", self.mask(note.text), by_candidate=True)
            for note in self.enrollment.candidate_notes.all()
        ]
        return notes + [
            Remark(comment.turn_id, "Your comment", comment.text, own_id=comment.pk)
            if comment.author == user
            else Remark(comment.turn_id, str(comment.author), self.mask(comment.text))
            for comment in visible_comments(user, self.enrollment)
        ]

    def turns_context(
        self, window: turn_windows.Window, *, whole: bool = False, goes_on: bool = False
    ) -> dict[str, Any]:
        """For `review/_turns.html`. With `goes_on`, later turns are on the page already."""
        by_turn = defaultdict(list)
        for remark in self.remarks:
            by_turn[remark.turn_id].append(remark)
        has_edits = any(turn.kind == Turn.Kind.EDIT for turn in window.turns)
        blocks = display.blocks(
            turn_windows.with_results(self.enrollment, window.turns),
            Clock.of(self.enrollment),
            previous=window.previous,
            mask=self.mask,
            cut=not whole,
            # Between filtered turns, the candidate was not idle.
            with_silences=not self.chosen,
            remarks=by_turn,
            in_submission=turns_in_submission(self.enrollment) if has_edits else (),
        )
        last_events = None
        if not (whole or self.chosen):
            since = window.previous.at if window.previous else None
            to_end = not (goes_on or window.following)
            blocks, last_events = with_events(self.enrollment, blocks, self.mask, since, to_end)
        return {
            "enrollment": self.enrollment,
            "window": window,
            "whole": whole,
            "filter_query": urlencode(self.chosen, doseq=True),
            "unfolded": whole or "background" in self.chosen.get("show", ()),
            "blocks": blocks,
            "last_events": last_events,
        }
