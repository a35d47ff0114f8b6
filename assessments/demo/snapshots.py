"""The snapshots and test runs that the set-up script would have sent during a sample session."""

from datetime import timedelta
from uuid import uuid4

from assessments.demo.scripts import Script, apply_edit, timed
from assessments.demo.task import starter_project
from assessments.models.enrollment import Enrollment
from assessments.snapshots import attribution, recording, uploads

_LAG = timedelta(seconds=1)


def record_snapshots(enrollment: Enrollment, script: Script) -> None:
    """Call once the session has been moved into the past."""
    assert enrollment.started_at
    start = at = enrollment.started_at
    project = starter_project()

    def files() -> dict[str, bytes]:
        return {path: text.encode() for path, text in project.items()}

    recording.record_files(enrollment, files(), start, is_start=True)
    for step, _, ends in timed(script):
        at = start + timedelta(seconds=ends) + _LAG
        if step.changes_files or step.commit:
            apply_edit(project, step)
            recording.record_files(enrollment, files(), at, step.commit or None)
        elif step.by_hand:
            run = uploads.TestRunRecord(
                id=uuid4(),
                taken_at=at,
                started_at=at - _LAG,
                command=step.run,
                exit_code=int(step.fails),
                output=step.output,
            )
            recording.record(enrollment, run, {})
    end = enrollment.submitted_at or at
    recording.record(enrollment, uploads.WatchingRecord(id=uuid4(), since=start, taken_at=end), {})
    attribution.refresh(enrollment.pk)
