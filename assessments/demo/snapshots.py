"""The snapshots that the set-up script would have sent during a sample session."""

from collections.abc import Iterator
from datetime import timedelta
from uuid import uuid4

from assessments.demo.replay import Timing
from assessments.demo.scripts import Script, Step, Task, apply_edit
from assessments.models.enrollment import Enrollment
from assessments.snapshots import attribution, recording, uploads

_COMMIT_MESSAGE = "Split expenses and settle balances (sample)"


def record_snapshots(
    enrollment: Enrollment, script: Script, task: Task, timings: list[Timing]
) -> None:
    """Call once the session has been moved into the past."""
    assert enrollment.started_at
    start, project = enrollment.started_at, dict(task.files)

    def record(seconds: float, commit: str | None = None, is_start: bool = False) -> None:
        files = {path: text.encode() for path, text in project.items()}
        at = start + timedelta(seconds=min(seconds, last))
        recording.record_files(enrollment, files, at, commit, is_start)

    last = script.ended_at * 60 - 30 if script.ended_at else timings[-1].at + timings[-1].seconds
    record(0, is_start=True)
    for seconds, step in _timed(script, timings, last):
        if step.edit and not step.refused:
            apply_edit(project, step)
            record(seconds)
    end = start + timedelta(seconds=last)
    if script.ending == "submitted":
        record(last, _COMMIT_MESSAGE)
        if run := _last_test_run(script):
            sent = uploads.TestRunRecord(
                id=uuid4(),
                taken_at=end + timedelta(seconds=10),
                started_at=end + timedelta(seconds=8),
                command=run.run or run.typed,
                exit_code=int(run.fails),
                output=run.output,
            )
            recording.record(enrollment, sent, {})
    recording.record(enrollment, uploads.WatchingRecord(id=uuid4(), since=start, taken_at=end), {})
    attribution.refresh(enrollment.pk)


def _timed(script: Script, timings: list[Timing], last: float) -> Iterator[tuple[float, Step]]:
    """When each step took effect. Edits by hand are spread over the pause before the next call."""
    calls, reached = iter(timings), 0.0
    waiting: list[Step] = []
    for step in (*script.steps, None):
        if step and step.by_hand:
            waiting.append(step)
        elif not (step and (step.prompt or step.pastes_brief or step.typed)):
            call = next(calls) if step else Timing(last, 0)
            pause = (call.at - reached) / (len(waiting) + 1)
            yield from ((reached + pause * n, edit) for n, edit in enumerate(waiting, 1))
            reached, waiting = call.at + call.seconds + 1, []
            if step:
                yield reached, step


def _last_test_run(script: Script) -> Step | None:
    """One that no edit follows, so that its output is true of the finished project."""
    for step in reversed(script.steps):
        if step.edit.endswith(".py") and not step.refused:
            return None
        if "test" in (step.run or step.typed) and step.output:
            return step
    return None
