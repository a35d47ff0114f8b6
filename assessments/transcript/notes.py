"""A candidate's notes on their own turns, which reviewers see beside them."""

from collections.abc import Sequence
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment.standing import standing_of
from assessments.intake import Intake
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.models.portal import MAX_NOTE_CHARS, CandidateNote
from assessments.models.turn import Turn
from proxy.protocols.values import storable


def notes_by_turn(enrollment: Enrollment) -> dict[UUID, Sequence[CandidateNote]]:
    return {note.turn_id: [note] for note in enrollment.candidate_notes.all()}


@transaction.atomic
def set_note(turn: Turn, text: str) -> None:
    """Replaces any earlier note on the turn. Blank text removes it."""
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE_CHARS:
        raise Refused(f"A note can be {MAX_NOTE_CHARS:,} characters long. This is {len(text):,}.")
    # Locked, so that a note cannot land just after an erasure.
    enrollment = Enrollment.objects.select_for_update().get(pk=turn.enrollment_id)
    if not standing_of(enrollment).has_key:
        raise Conflict("This assessment is closed, so notes can no longer be changed.")
    if text:
        written = {"text": Intake(enrollment).text(text), "written_at": timezone.now()}
        enrollment.candidate_notes.update_or_create(turn_id=turn.pk, defaults=written)
    else:
        enrollment.candidate_notes.filter(turn_id=turn.pk).delete()
    audit.record(audit.CANDIDATE, "note_written" if text else "note_removed", enrollment)
