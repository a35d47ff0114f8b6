"""Which of the starter's tests a submission changed. It needs no checks and no runner."""

from typing import NamedTuple

from assessments.checks.paths import is_test
from assessments.diffs.changes import FileChange
from assessments.diffs.parser import parse_diff
from assessments.models.submission import Submission


class ChangedTest(NamedTuple):
    path: str
    deleted: bool


def changed_tests(submission: Submission) -> list[ChangedTest]:
    """A test that was moved to where no test runner looks counts as deleted."""
    return sorted(
        ChangedTest(change.old_path, change.status == "deleted" or not is_test(change.path))
        for change in parse_diff(bytes(submission.diff))
        if is_test(change.old_path) and _touches_original(change)
    )


def _touches_original(change: FileChange) -> bool:
    if change.status == "modified":
        return bool(change.hunks or change.binary)
    return change.status in ("deleted", "renamed")
