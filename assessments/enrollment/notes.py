"""A candidate's notes on their own work, which reviewers see beside it."""

from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment.standing import standing_of
from assessments.intake import Intake
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.models.portal import MAX_NOTE_CHARS, CandidateNote
from assessments.models.snapshots import SnapshotNote
from proxy.protocols.values import storable


@transaction.atomic
def write_note(
    model: type[CandidateNote | SnapshotNote], enrollment_id: UUID, text: str, **about: Any
) -> None:
    """Replaces any earlier note on the turn or step that `about` names. Blank text removes it."""
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE_CHARS:
        raise Refused(f"A note can be {MAX_NOTE_CHARS:,} characters long. This is {len(text):,}.")
    # Locked, so that a note cannot land just after an erasure.
    enrollment = Enrollment.objects.select_for_update().get(pk=enrollment_id)
    if not standing_of(enrollment).has_key:
        raise Conflict("This assessment is closed, so notes can no longer be changed.")
    if text:
        written = {"text": Intake(enrollment).text(text), "written_at": timezone.now()}
        model.objects.update_or_create(enrollment=enrollment, defaults=written, **about)
    else:
        model.objects.filter(enrollment=enrollment, **about).delete()
    audit.record(audit.CANDIDATE, "note_written" if text else "note_removed", enrollment)
