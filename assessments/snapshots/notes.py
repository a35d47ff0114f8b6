"""A candidate's notes on their own snapshots, which reviewers see beside them."""

from assessments.enrollment.notes import write_note
from assessments.models.snapshots import Snapshot, SnapshotNote


def set_note(snapshot: Snapshot, text: str) -> None:
    write_note(SnapshotNote, snapshot.enrollment_id, text, snapshot_id=snapshot.pk)
