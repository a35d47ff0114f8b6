"""Results as staff read them. Nothing here is for a candidate's own pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from uuid import UUID

from assessments.checks import grading
from assessments.checks.reference import (
    Reference,
    current_runs,
    plan_of,
    reference_for,
    runs_by_tree,
)
from assessments.checks.verdicts import NOT_RUN
from assessments.lib.junit import Case
from assessments.masking import Mask
from assessments.models.checks import UNFINISHED, CheckRun
from assessments.models.enrollment import Enrollment
from assessments.models.snapshots import Snapshot
from assessments.models.submission import Submission
from assessments.models.task import TaskVersion
from assessments.snapshots import history

State = CheckRun.State

_HEADLINES: dict[str, str] = {
    State.QUEUED: "Waiting for a runner",
    State.RUNNING: "Running",
    State.TIMED_OUT: "Timed out",
    State.COULD_NOT_RUN: "Could not run",
}


@dataclass(frozen=True)
class Test:
    name: str
    outcome: str
    message: str
    # The same test's outcomes in the task's trial.
    starter: str
    solution: str


@dataclass(frozen=True)
class Requirement:
    name: str
    # None unless the run is done.
    passed: int | None
    total: int
    starter_passed: int
    solution_passed: int
    tests: list[Test]

    @property
    def met(self) -> bool:
        return self.passed == self.total > 0


@dataclass(frozen=True)
class Result:
    id: UUID
    state: str
    # None unless the run is done.
    passed: int | None
    # None until the trial has said which tests count.
    total: int | None
    cause: str
    explanation: str
    requirements: list[Requirement]
    tests: list[Test]
    output: str
    finished_at: datetime | None
    task_version: int

    @property
    def headline(self) -> str:
        if self.state != State.DONE:
            return _HEADLINES[self.state]
        if not self.total:
            return "No checks to count"
        return f"{self.passed} of {self.total} {'check' if self.total == 1 else 'checks'}"


@dataclass(frozen=True)
class Trial:
    starter: Result
    # None if the task has no solution.
    solution: Result | None
    finished: bool
    # Why the checks cannot tell good work from none.
    problem: str
    # With the outcomes and messages of the solution, or failing that of the starter.
    requirements: list[Requirement]


def has_checks(enrollment: Enrollment) -> bool:
    return plan_of(enrollment) is not None


def for_submission(submission: Submission, mask: Mask) -> Result | None:
    """None if the candidate's work gets no checks."""
    if (plan := plan_of(submission.enrollment)) is None:
        return None
    run = current_runs(plan).filter(submission=submission).first() or CheckRun()
    return describe(run, reference_for(plan.task_version), mask)


def for_snapshot(snapshot: Snapshot, mask: Mask) -> Result | None:
    """None if neither it nor an identical tree was run. The starting point gets the starter's."""
    if (plan := plan_of(snapshot.enrollment)) is None:
        return None
    reference = reference_for(plan.task_version)
    if snapshot.number == 0:
        return describe(reference.starter, reference, mask) if reference.starter else None
    shared = runs_by_tree(plan).get(snapshot.tree_hash)
    run = current_runs(plan).filter(pk=shared.pk).first() if shared else None
    return describe(run, reference, mask) if run else None


def earlier(submission: Submission, mask: Mask) -> list[Result]:
    """Its results from before an admin ran the checks again, newest first."""
    if (plan := plan_of(submission.enrollment)) is None:
        return []
    runs = submission.check_runs.filter(round__lt=plan.round).exclude(state__in=UNFINISHED)
    return [
        describe(run, reference_for(run.task_version), mask)
        for run in runs.select_related("task_version").order_by("-round")
    ]


def met_in_any_submission(enrollment: Enrollment) -> set[str]:
    if (plan := plan_of(enrollment)) is None:
        return set()
    reference = reference_for(plan.task_version)
    submitted = current_runs(plan).filter(kind=CheckRun.Kind.SUBMISSION)
    marks = submitted.values_list("passing", flat=True)
    return {name for passing in marks for name in reference.met_by(reference.passed(passing))}


def checked(enrollment: Enrollment) -> list[Submission | Snapshot]:
    """Each version, then each snapshot that has a run of its own or of an identical tree."""
    if (plan := plan_of(enrollment)) is None:
        return []
    snapshots = history.steps(enrollment).filter(tree_hash__in=runs_by_tree(plan))
    return [
        *enrollment.submissions.defer("diff", "origins"),
        *snapshots.only("tree_hash", "enrollment_id"),
    ]


def for_each(
    enrollment: Enrollment, subjects: Sequence[Submission | Snapshot], mask: Mask
) -> list[Result]:
    """The results for some of `checked`, in a fixed number of queries."""
    if (plan := plan_of(enrollment)) is None:
        return []
    reference, shared = reference_for(plan.task_version), runs_by_tree(plan)
    runs = {run.pk: run for run in current_runs(plan)}
    own = {run.submission_id: run for run in runs.values()}

    def run_of(subject: Submission | Snapshot) -> CheckRun | None:
        if isinstance(subject, Submission):
            return own.get(subject.pk)
        return runs.get(shared[subject.tree_hash].pk) if subject.tree_hash in shared else None

    return [describe(run_of(subject) or CheckRun(), reference, mask) for subject in subjects]


def trial(version: TaskVersion) -> Trial | None:
    """None if the version has no checks."""
    if not version.has_checks:
        return None
    reference = reference_for(version)
    starter = describe(reference.starter or CheckRun(), reference, str)
    solution = None
    if version.solution_id:
        solution = describe(reference.solution or CheckRun(), reference, str)
    problem = _trial_problem(reference) if reference.finished else ""
    return Trial(starter, solution, reference.finished, problem, (solution or starter).requirements)


def describe(run: CheckRun, reference: Reference, mask: Mask) -> Result:
    """An unsaved `CheckRun()` stands for a job that is about to be queued."""
    rows: Sequence[Sequence[str]] = run.tests
    done = run.state == State.DONE
    if run.enrollment_id is None and done:
        # Where no tests count, what a trial's run reported shows its author why.
        rows = grading.graded(reference.names, (Case(*row) for row in run.tests)) or rows
    starter, solution = _outcomes(reference.starter), _outcomes(reference.solution)
    tests = {
        name: Test(name, outcome, mask(message), starter(name), solution(name))
        for name, outcome, message in rows
    }
    groups = grading.by_requirement(list(tests), reference.version.requirements) if tests else {}
    return Result(
        id=run.pk,
        state=run.state,
        passed=_passed([test.outcome for test in tests.values()]) if done else None,
        total=len(tests or reference.names) if done or tests or reference.names else None,
        cause=run.cause,
        explanation=mask(run.explanation),
        requirements=[
            _requirement(name, [tests[each] for each in names], done)
            for name, names in groups.items()
        ],
        tests=list(tests.values()),
        output=mask(run.output),
        finished_at=run.finished_at,
        task_version=reference.version.number,
    )


def _outcomes(run: CheckRun | None) -> Callable[[str], str]:
    reported = {name: outcome for name, outcome, _ in run.tests} if run else {}
    absent = grading.MISSING if run and run.state == State.DONE else NOT_RUN
    return lambda name: reported.get(name, absent)


def _passed(outcomes: list[str]) -> int:
    return outcomes.count(grading.PASSED)


def _requirement(name: str, tests: list[Test], done: bool) -> Requirement:
    return Requirement(
        name=name,
        passed=_passed([test.outcome for test in tests]) if done else None,
        total=len(tests),
        starter_passed=_passed([test.starter for test in tests]),
        solution_passed=_passed([test.solution for test in tests]),
        tests=tests,
    )


def _trial_problem(reference: Reference) -> str:
    for run in reference.runs:
        is_solution = run.kind == CheckRun.Kind.SOLUTION
        if run.state == State.COULD_NOT_RUN or (is_solution and run.explanation):
            return f"The {run.get_kind_display().lower()}'s run gave no result. {run.explanation}"
    return grading.trial_problem(
        reference.starter_cases, reference.solution_cases, reference.version.requirements
    )
