"""A candidate's notes on their own turns, which reviewers see beside them."""

from collections.abc import Sequence
from uuid import UUID

from assessments.enrollment.notes import write_note
from assessments.models.enrollment import Enrollment
from assessments.models.portal import CandidateNote
from assessments.models.turn import Turn


def notes_by_turn(enrollment: Enrollment) -> dict[UUID, Sequence[CandidateNote]]:
    return {note.turn_id: [note] for note in enrollment.candidate_notes.all()}


def set_note(turn: Turn, text: str) -> None:
    write_note(CandidateNote, turn.enrollment_id, text, turn_id=turn.pk)
