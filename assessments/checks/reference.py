"""What a candidate's runs are measured against: a task's version, and its trial."""

from dataclasses import dataclass
from functools import cached_property

from django.db.models import QuerySet

from assessments.checks import grading
from assessments.enrollment.terms import runs_checks
from assessments.lib.junit import Case
from assessments.models.checks import TRIAL_KINDS, CheckPlan, CheckRun
from assessments.models.enrollment import Enrollment
from assessments.models.task import TaskVersion


@dataclass(frozen=True)
class Reference:
    """A run is None until it is queued, and the solution's also if the task has no solution."""

    version: TaskVersion
    starter: CheckRun | None
    solution: CheckRun | None

    @property
    def runs(self) -> list[CheckRun]:
        return [run for run in (self.solution, self.starter) if run]

    @property
    def finished(self) -> bool:
        return bool(self.runs) and all(run.is_finished for run in self.runs)

    @cached_property
    def starter_cases(self) -> list[Case]:
        return [Case(*test) for test in self.starter.tests] if self.starter else []

    @cached_property
    def solution_cases(self) -> list[Case] | None:
        return [Case(*test) for test in self.solution.tests] if self.solution else None

    @cached_property
    def names(self) -> list[str]:
        """The tests that count. None do if the solution passed nothing, as when it crashed."""
        solution = self.solution_cases
        crashed = solution is not None and all(c.outcome != grading.PASSED for c in solution)
        return [] if crashed or not self.finished else grading.counted(self.starter_cases, solution)

    @cached_property
    def requirements(self) -> dict[str, list[str]]:
        return grading.by_requirement(self.names, self.version.requirements)

    @cached_property
    def starter_passing(self) -> str:
        """As `CheckRun.passing`: empty unless the starter's run is done."""
        done = self.starter and self.starter.state == CheckRun.State.DONE
        return grading.passing(grading.graded(self.names, self.starter_cases)) if done else ""

    def passed(self, passing: str) -> set[str]:
        return {name for name, mark in zip(self.names, passing, strict=False) if mark == "1"}

    def met_by(self, passed: set[str]) -> list[str]:
        groups = self.requirements.items()
        return [requirement for requirement, names in groups if names and passed.issuperset(names)]


def reference_for(version: TaskVersion) -> Reference:
    trial = version.check_runs.filter(kind__in=TRIAL_KINDS).order_by("-round")
    latest = {run.kind: run for run in trial[: 2 if version.solution_id else 1]}
    return Reference(version, latest.get(CheckRun.Kind.STARTER), latest.get(CheckRun.Kind.SOLUTION))


def plan_of(enrollment: Enrollment) -> CheckPlan | None:
    """None if their work gets no checks. It is unsaved until something has been queued."""
    if enrollment.task_version_id is None:
        return None
    stored = CheckPlan.objects.filter(pk=enrollment.pk).select_related("task_version").first()
    if stored:
        return stored
    version = enrollment.task_version
    if not (version and version.has_checks and runs_checks(enrollment)):
        return None
    return CheckPlan(enrollment_id=enrollment.pk, task_version=version)


def current_runs(plan: CheckPlan) -> QuerySet[CheckRun]:
    return CheckRun.objects.filter(enrollment=plan.enrollment_id, round=plan.round)


def runs_by_tree(plan: CheckPlan) -> dict[str, CheckRun]:
    """Identical trees share a result: of several, the most telling. Their texts are not loaded."""
    runs = current_runs(plan).only("kind", "state", "passing", "tree_hash", "snapshot_id")
    ranked = sorted(runs, key=lambda run: (run.state == CheckRun.State.DONE, run.is_finished))
    return {run.tree_hash: run for run in ranked}
