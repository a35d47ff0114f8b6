"""What a runner's report says of a candidate's work, and when it says nothing."""

from dataclasses import dataclass, field

from assessments.authoring import versions
from assessments.checks import grading
from assessments.checks.missing_modules import missing_module
from assessments.checks.projects import project_of
from assessments.checks.reference import reference_for
from assessments.lib import junit
from assessments.lib.job_protocol import Result
from assessments.models.checks import CheckRun

State, Cause = CheckRun.State, CheckRun.Cause

# Shown for a test that did not pass in a run that cannot be held against the candidate.
NOT_RUN = "not_run"
MAX_NAMED_PATHS = 3

_STOPPED = {
    "memory": "The run was stopped at the limit on memory.",
    "processes": "The run was stopped at the limit on processes.",
    "disk": "The run was stopped at the limit on disk space.",
    "output": "The run was stopped at the limit on output.",
    "bad_report": "The test report was a link, or too large.",
}


@dataclass(frozen=True)
class Verdict:
    """Its fields are a `CheckRun`'s."""

    state: str
    cause: str = ""
    explanation: str = ""
    passing: str = ""
    tests: list[tuple[str, str, str]] = field(default_factory=list)
    output: str = ""


UNSOUND_TASK = Verdict(
    State.COULD_NOT_RUN,
    Cause.TASK,
    "The task's own trial found no tests to count. An admin can mend it and run the checks again.",
)


def sandbox_fault(detail: str) -> Verdict:
    return Verdict(State.COULD_NOT_RUN, Cause.SANDBOX, f"The sandbox failed. {detail}".strip())


def verdict_on(run: CheckRun, result: Result) -> Verdict:
    if result.ending == "sandbox_fault":
        return sandbox_fault(result.detail)
    if result.ending == "setup_failed":
        explanation = f"The task's set-up failed. {result.detail}".strip()
        return Verdict(State.COULD_NOT_RUN, Cause.TASK, explanation)
    cases, explanation = _read(result, run.task_version.timeout_seconds)
    state = State.TIMED_OUT if result.ending == "timed_out" else State.DONE
    if run.enrollment_id is None:
        return Verdict(state, explanation=explanation, tests=list(cases))

    tests = grading.graded(reference_for(run.task_version).names, cases)
    passing = grading.passing(tests)
    if not tests:
        return UNSOUND_TASK
    if "0" in passing and (excuse := _excuse(run, result, cases, tests)):
        return _excused(*excuse, tests)
    if state == State.TIMED_OUT:
        return Verdict(state, explanation=explanation)
    missing = sum(outcome == grading.MISSING for _, outcome, _ in tests)
    if missing and not explanation:
        explanation = (
            f"The report lacks {missing} of the {len(tests)} checks, as when code fails to load. "
            "Those have not passed."
        )
    return Verdict(state, explanation=explanation, passing=passing, tests=tests)


def _read(result: Result, timeout_seconds: int) -> tuple[list[junit.Case], str]:
    """The reported tests, or why there are none."""
    if result.ending == "timed_out":
        return [], f"The run was stopped after {timeout_seconds:,} seconds."
    if result.ending in _STOPPED:
        return [], _STOPPED[result.ending]
    if not result.reports:
        return [], "The command ended without writing a test report."
    try:
        return junit.read_reports(result.reports), ""
    except junit.BadReport as error:
        return [], str(error)


def _excuse(
    run: CheckRun, result: Result, cases: list[junit.Case], tests: list[tuple[str, str, str]]
) -> tuple[str, str] | None:
    """A cause of failure that is not the candidate's, and its explanation."""
    project = project_of(run)
    if project.altered:
        reasons = [f"{path or 'the project'}: {why}" for path, why in project.altered.items()]
        named = "; ".join(reason.rstrip(".") for reason in reasons[:MAX_NAMED_PATHS])
        more = f"; and {len(reasons) - MAX_NAMED_PATHS:,} more" if reasons[MAX_NAMED_PATHS:] else ""
        return Cause.CHANGED_TREE, f"Hermes does not hold the code as it was ({named}{more})."
    texts = [message for _, outcome, message in tests if outcome != grading.PASSED]
    if any(outcome == grading.MISSING for _, outcome, _ in tests):
        texts += [*(case.message for case in cases), result.output]
    version = run.task_version
    known = (project, versions.starter_files(version), versions.solution_files(version))
    if module := missing_module(texts, (path for tree in known for path in tree.files)):
        return Cause.MISSING_MODULE, f"The code needs “{module}”, which the task does not install."
    return None


def _excused(cause: str, explanation: str, tests: list[tuple[str, str, str]]) -> Verdict:
    """What passed is still known; what did not is not shown as failed."""
    if passed := grading.passing(tests).count("1"):
        explanation += f" Even so, {passed} of {len(tests)} passed."
    kept = [
        (name, outcome if outcome == grading.PASSED else NOT_RUN, message)
        for name, outcome, message in tests
    ]
    return Verdict(State.COULD_NOT_RUN, cause, explanation, tests=kept)
