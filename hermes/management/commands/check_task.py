from argparse import ArgumentParser
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from assessments.authoring.folder import Task, files_of, read_folder
from assessments.checks import grading
from assessments.checks.overlay import job_files
from assessments.checks.tar import as_tar
from assessments.lib.errors import Refused
from assessments.lib.job_protocol import Checks
from assessments.lib.junit import BadReport, Case, read_reports
from assessments.lib.trees import Tree
from assessments.management.base import HermesCommand
from hermes.runner.jobs import Executor
from hermes.runner.options import add_sandbox_options, executor_from
from hermes.runner.sandbox import SandboxError

MAX_FAILURES_SHOWN = 10


class Command(HermesCommand):
    help = "Run a task's checks on its starter and its solution, in the sandbox."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        add_sandbox_options(parser)

    def handle(self, *args: Any, folder: Path, **options: Any) -> None:
        task = read_folder(folder)
        if task.manifest.checks is None:
            raise Refused("task.toml: it has no [checks], so there is nothing to run.")
        options["image"] = task.manifest.checks.image or options["image"]
        with TemporaryDirectory(prefix="hermes-setup-") as cache:
            try:
                executor = executor_from(options, Path(cache))
            except SandboxError as error:
                raise Refused(str(error)) from None
            starter = _run(executor, task, Tree.of({}), "starter")
            solution = (
                _run(executor, task, task.solution, "solution") if task.solution.files else None
            )
        requirements = [each.model_dump() for each in task.manifest.requirements]
        if solution is not None:
            self._show(starter, solution, requirements)
        if problem := grading.trial_problem(starter, solution, requirements):
            raise Refused(problem)
        self.stdout.write("The solution passes every check, and the starter does not.")

    def _show(self, starter: list[Case], solution: list[Case], requirements: list[Any]) -> None:
        names = grading.counted(starter, solution)
        groups = [*grading.by_requirement(names, requirements).items(), ("All checks", names)]
        width = max(len(name) for name, _ in groups)
        self.stdout.write(f"{'':<{width}}  {'Starter':>10}  {'Solution':>10}")
        for name, tests in groups:
            counts = (f"{_passed(tests, run)} of {len(tests)}" for run in (starter, solution))
            self.stdout.write(f"{name:<{width}}" + "".join(f"{count:>12}" for count in counts))
        failed = [case for case in solution if case.outcome in ("failed", "error")]
        for case in failed[:MAX_FAILURES_SHOWN]:
            self.stdout.write(f"\nThe solution fails {case.name}:\n{case.message}")


def _passed(names: list[str], cases: list[Case]) -> int:
    return sum(outcome == grading.PASSED for _, outcome, _ in grading.graded(names, cases))


def _run(executor: Executor, task: Task, changes: Tree, subject: str) -> list[Case]:
    """The starter may crash or hang, as unfinished code does. The solution may not."""
    table = task.manifest.checks
    assert table
    tree = Tree.of(files_of(task.starter) | files_of(changes))
    project = as_tar(job_files(tree, task.starter, task.hidden, table.protect))
    checks = Checks.model_validate(table.model_dump())
    result = executor.run(checks, project, "trial", lambda: as_tar(task.starter))
    problem = result.detail or ("" if result.reports else f"The command wrote no {table.report}.")
    try:
        cases = read_reports(result.reports)
    except BadReport as error:
        cases, problem = [], str(error)
    if problem and (subject == "solution" or result.ending in ("setup_failed", "sandbox_fault")):
        what = "task's set-up" if result.ending == "setup_failed" else f"{subject}'s run"
        raise Refused(f"The {what} failed. {problem}\n{result.output[-2000:]}".strip())
    return cases
