"""A candidate's notes on their own snapshots, which reviewers see beside them."""

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment.keys import holds_key
from assessments.intake import Intake
from assessments.lib.errors import Conflict, Refused
from assessments.models.enrollment import Enrollment
from assessments.models.portal import MAX_NOTE_CHARS
from assessments.models.snapshots import Snapshot
from proxy.protocols.values import storable


@transaction.atomic
def set_note(snapshot: Snapshot, text: str) -> None:
    """Replaces any earlier note on the snapshot. Blank text removes it."""
    text = storable(text).replace("\r\n", "\n").strip()
    if len(text) > MAX_NOTE_CHARS:
        raise Refused(f"A note can be {MAX_NOTE_CHARS:,} characters long. This is {len(text):,}.")
    enrollment = Enrollment.objects.select_for_update().get(pk=snapshot.enrollment_id)
    if not holds_key(enrollment):
        raise Conflict("This assessment is closed, so notes can no longer be changed.")
    if text:
        written = {"text": Intake(enrollment).text(text), "written_at": timezone.now()}
        enrollment.snapshot_notes.update_or_create(snapshot=snapshot, defaults=written)
    else:
        enrollment.snapshot_notes.filter(snapshot=snapshot).delete()
    audit.record(audit.CANDIDATE, "note_written" if text else "note_removed", enrollment)
