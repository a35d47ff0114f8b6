"""Whether the code that was submitted is the code that a test run saw."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from uuid import UUID

from assessments.diffs.generated import is_generated
from assessments.lib.trees import Tree
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.models.submission import Submission
from assessments.models.turn import Turn
from assessments.review.code_steps import Run
from assessments.snapshots.projects import submission_tree
from assessments.snapshots.store import snapshot_tree
from assessments.submission.matching import Evidence
from assessments.submission.provenance import trace
from assessments.submission.submit import latest_submission
from assessments.transcript.counts import scored
from assessments.transcript.drafts import OUTSIDE_CHANGE
from assessments.transcript.project_code import is_project_code
from assessments.transcript.shell_writes import shell_steps, shell_text
from assessments.transcript.writes import edit_text

# For each file, how many of the model's latest lines are looked for in the submission.
MAX_REMEMBERED_LINES = 500
# A script that is watching reports about this often.
_HEARTBEAT = timedelta(seconds=60)
# What a formatter may add, drop or change.
_LAYOUT = re.compile(r"""[\s'"`,;(){}\\]++""")
_MOVES_FILES = {"rm", "mv", "cp", "patch", "sed", "gsed", "perl"}
_GIT_MOVES = {"checkout", "restore", "reset", "revert", "stash", "clean", "rm", "mv", "apply"}


@dataclass(frozen=True, slots=True)
class Difference:
    files: int
    # Whether they are known to have changed after the run, and not only outside the recording.
    afterwards: bool
    source: str
    turn_ids: tuple[UUID, ...] = ()


def difference_since(enrollment: Enrollment, run: Run) -> Difference | None:
    """None if nothing shows that the code changed. Only for the last run after the last edit."""
    turns = scored(enrollment)
    ran = turns.filter(pk=run.turn_id).first() if run.turn_id else None
    result = None
    if ran and ran.kind == Turn.Kind.COMMAND:
        results = turns.filter(kind=Turn.Kind.TOOL_RESULT, sequence__gt=ran.sequence)
        own = results.filter(call_turn_id=ran.pk)
        result = own.first() or results.filter(conversation=ran.conversation).first()
    ended_at = result.at if result else run.at
    submission = latest_submission(enrollment)
    if (files := _by_snapshots(enrollment, submission, ended_at)) is not None:
        earlier = bool(submission and submission.submitted_at < ended_at)
        return Difference(files, not earlier, "snapshots") if files else None
    # A note that came with the run's result may be of a change made before the run.
    notes = turns.filter(kind=Turn.Kind.CONTEXT, label=OUTSIDE_CHANGE, at__gt=ended_at)
    noted = {path: pk for pk, path in notes.values_list("pk", "path") if is_project_code(path)}
    if noted:
        return Difference(len(noted), True, "coding tool", tuple(noted.values()))
    if submission:
        paths = _with_unrecorded_lines(submission, ended_at) | _with_lost_lines(submission)
        return Difference(len(paths), False, "submission") if paths else None
    return None


def _by_snapshots(
    enrollment: Enrollment, submission: Submission | None, ended_at: datetime
) -> int | None:
    """How many files of code differ from what the run saw, or None if snapshots do not show it."""
    watched = enrollment.watch_periods.filter(
        started_at__lte=ended_at, ended_at__gte=ended_at - _HEARTBEAT
    )
    before = enrollment.snapshots.filter(taken_at__lte=ended_at).last()
    if not before or before.worktree:
        return None
    later = enrollment.snapshots.filter(worktree="", taken_at__gt=ended_at)
    following = later.first()
    seen_unchanged = following and following.unchanged_at and following.unchanged_at >= ended_at
    if not (seen_unchanged or before.test_runs.filter(ended_at=ended_at) or watched.exists()):
        return None
    final = submission_tree(submission) if submission else snapshot_tree(later.last() or before)
    if "" in final.altered:
        return None
    tested = snapshot_tree(before)
    changed = _changed(tested, final)
    if following and changed:
        # A snapshot is taken a few seconds after a change, which a quick run can beat.
        changed -= _written_by(following, ended_at) - _changed(snapshot_tree(following), final)
    return len(changed)


def _written_by(snapshot: Snapshot, moment: datetime) -> set[str]:
    return {
        path
        for path, age in snapshot.file_ages.items()
        if snapshot.taken_at - timedelta(milliseconds=age) <= moment
    }


def _changed(old: Tree, new: Tree) -> set[str]:
    inexact = {*old.altered, *new.altered}
    folders = tuple(path for path in inexact if path.endswith("/"))
    differing = {
        path
        for path, _ in _digests(old) ^ _digests(new)
        if is_project_code(path) and path not in inexact and not path.startswith(folders)
    }
    both = differing & old.files.keys() & new.files.keys()
    # Git may change line endings on the way into a diff.
    return differing - {
        path
        for (path, _, first), (_, _, second) in zip(
            old.contents(both), new.contents(both), strict=True
        )
        if first.splitlines() == second.splitlines()
    }


def _digests(tree: Tree) -> set[tuple[str, str]]:
    return {(path, file.digest) for path, file in tree.files.items()}


def _with_unrecorded_lines(submission: Submission, ended_at: datetime) -> set[str]:
    """Files with a submitted line that the recording does not show in a file by that time."""
    turns = Turn.objects.filter(enrollment_id=submission.enrollment_id, at__gt=ended_at)
    later = set(map(str, turns.values_list("pk", flat=True)))
    return {
        file.change.path
        for file in trace(submission)
        if is_project_code(file.change.path)
        and not is_generated(file.change)
        and (
            file.verdicts["unseen"]
            or any(
                origin.evidence is Evidence.SAID or origin.turn_id in later
                for origin in file.origins.values()
            )
        )
    }


def _with_lost_lines(submission: Submission) -> set[str]:
    """Files that lack a line which the model wrote, and which nothing recorded took away."""
    written = _standing_lines(submission.enrollment)
    tree = submission_tree(submission)
    if "" in tree.altered:
        return set()
    paths = {path for path, lines in written.items() if lines and path not in tree.altered}
    # The tool may have been started in a folder above or below the project's root.
    names = {path.rpartition("/")[2] for path in tree.files}
    lost = {path for path in paths if path.rpartition("/")[2] not in names}
    for path, _, content in tree.contents(paths & tree.files.keys()):
        text = _LAYOUT.sub("", content.decode(errors="replace"))
        if not all(line in text for line in written[path]):
            lost.add(path)
    return lost


def _standing_lines(enrollment: Enrollment) -> dict[str, list[str]]:
    """When in doubt a line is forgotten, so that its absence is never held against the code."""
    written: dict[str, list[str]] = {}
    made = scored(enrollment).filter(kind__in=[Turn.Kind.EDIT, Turn.Kind.COMMAND])
    rows = made.exclude(applied=False).values_list("kind", "path", "text", "applied")
    for kind, path, text, applied in rows.iterator(chunk_size=200):
        if kind == Turn.Kind.COMMAND:
            for touched in _touched(text, written):
                del written[touched]
        elif is_project_code(path):
            edit = edit_text(text)
            rewritten = not any(line.startswith(("-", " ")) for line in text.split("\n"))
            removed = _bare(edit.removed)
            kept = [] if rewritten or len(removed) > MAX_REMEMBERED_LINES else written.get(path, [])
            kept = [line for line in kept if not any(g in line or line in g for g in removed)]
            written[path] = (kept + _bare(edit.lines if applied else []))[-MAX_REMEMBERED_LINES:]
    return written


def _touched(command: str, paths: Iterable[str]) -> list[str]:
    steps = shell_steps(command)
    if any(step.program == "git" and _GIT_MOVES & set(step.words[:4]) for step in steps):
        return list(paths)
    moves = any(step.program in _MOVES_FILES for step in steps)
    if not (moves or shell_text(command).writes):
        return []
    if moves and any(sign in command for sign in ("*", "rm -r", "xargs", "-exec", "mv ")):
        return list(paths)
    return [path for path in paths if path.rpartition("/")[2] in command]


def _bare(lines: list[str]) -> list[str]:
    return [bare for line in lines if (bare := _LAYOUT.sub("", line))]
