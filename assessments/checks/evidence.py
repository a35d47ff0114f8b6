"""A submission's results in words, for a model.

Only totals by requirement: what a model is shown it may repeat, and its words reach the
candidate's export.
"""

from assessments.checks import results
from assessments.models.checks import CheckRun
from assessments.models.submission import Submission

_NO_RESULT: dict[str, str] = {
    CheckRun.State.QUEUED: "The hidden tests have not been run yet.",
    CheckRun.State.RUNNING: "The hidden tests have not been run yet.",
    CheckRun.State.TIMED_OUT: "The hidden tests were stopped at their time limit.",
    CheckRun.State.COULD_NOT_RUN: "The hidden tests could not be run, which proves nothing.",
}


def for_model(submission: Submission) -> str:
    """Empty if the task has no checks."""
    if (result := results.for_submission(submission, str)) is None:
        return ""
    if result.state in _NO_RESULT:
        return _NO_RESULT[result.state]
    lines = [
        f"{each.name}: {each.passed} of {each.total} (the starter passes {each.starter_passed})"
        for each in result.requirements
    ]
    return "\n".join([f"Hidden tests passed: {result.passed} of {result.total}.", *lines])
