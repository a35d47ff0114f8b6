"""The tasks that ship, each proved in a real sandbox.

Beside this file, `library/NAME/second/` is another design laid over the starter, and `wrong.toml`
has, for each trap in the guide, the replacements that turn the reference solution into it.
"""

import re
import tomllib
from argparse import ArgumentParser
from io import StringIO
from pathlib import Path

import pytest
from django.core.management import CommandError, call_command

from assessments.authoring.folder import files_of, read_folder
from assessments.authoring.task_library import library_tasks
from assessments.checks import grading
from assessments.checks.overlay import job_files
from assessments.checks.tar import as_tar
from assessments.lib.job_protocol import Checks
from assessments.lib.junit import read_reports
from assessments.lib.trees import Tree
from assessments.models.assessment import Assessment
from hermes.runner.options import add_sandbox_options, executor_from
from tests.support.sandboxes import needs

TASKS = library_tasks()
PROOFS = Path(__file__).with_name("library")
each_task = pytest.mark.parametrize("name", TASKS)


def traps(name):
    """The requirement that each wrong solution fails, as the guide's table says."""
    table = TASKS[name].guide.partition("## Traps")[2].partition("\n## ")[0]
    return dict(re.findall(r"^\| (.+?) \| (.+?) \|", table, re.MULTILINE)[1:])


def wrong_solutions(name):
    return tomllib.loads((PROOFS / name / "wrong.toml").read_text())


def contents(tree):
    return {path: content for path, (content, _) in files_of(tree).items()}


@each_task
def test_a_task_has_every_part(name):
    task = TASKS[name]
    assert 60 <= task.manifest.duration_minutes <= 150
    assert len(task.manifest.clarifications) >= 5
    assert "result" in [criterion.key for criterion in task.manifest.rubric]
    assert not task.manifest.checks.setup
    headings = re.findall(r"^## (.+)", task.guide, re.MULTILINE)
    assert {"Strong and weak work", "Traps", "Interview questions", "Varying it"} <= set(headings)
    assert list(traps(name)) == list(wrong_solutions(name))
    assert set(traps(name).values()) <= {each.name for each in task.manifest.requirements}


@pytest.mark.django_db
def test_exported_tasks_are_whole_and_can_be_imported(tmp_path):
    said = StringIO()
    call_command("export_library", tmp_path / "tasks", stdout=said)
    assert "public" in said.getvalue()
    for name, task in TASKS.items():
        exported = read_folder(tmp_path / "tasks" / name)
        assert (exported.manifest, exported.guide) == (task.manifest, task.guide)
        for part in ("starter", "hidden", "solution"):
            assert getattr(exported, part).hash == getattr(task, part).hash
        call_command("import_task", tmp_path / "tasks" / name, slug=name, stdout=said)
        assert Assessment.objects.get(slug=name).title == task.manifest.title


def test_an_export_replaces_nothing(tmp_path):
    last = tmp_path / list(TASKS)[-1]
    last.write_text("mine")
    with pytest.raises(CommandError, match="exists"):
        call_command("export_library", tmp_path)
    assert (list(tmp_path.iterdir()), last.read_text()) == ([last], "mine")


@pytest.fixture(scope="module")
def executor(tmp_path_factory):
    parser = ArgumentParser()
    add_sandbox_options(parser)
    options = vars(parser.parse_args(["--sandbox=bubblewrap"]))
    return executor_from(options, tmp_path_factory.mktemp("setups"))


@pytest.mark.slow
@needs("bwrap", "node")
@each_task
def test_the_checks_pass_two_designs_and_fail_each_trap(name, executor):
    task = TASKS[name]
    starter, solution = contents(task.starter), contents(task.starter) | contents(task.solution)
    requirements = [each.model_dump() for each in task.manifest.requirements]

    def run(files, hidden=task.hidden):
        project = as_tar(job_files(Tree.of(files), task.starter, hidden))
        checks = Checks.model_validate(task.manifest.checks.model_dump())
        result = executor.run(checks, project, name, bytes)
        assert result.reports, result.output
        return read_reports(result.reports)

    reference = run(solution)
    assert grading.trial_problem(run(starter), reference, requirements) == ""
    names = [case.name for case in reference]
    groups = grading.by_requirement(names, requirements)
    assert grading.OTHER not in groups

    def failed(files):
        return {test for test, how, _ in grading.graded(names, run(files)) if how != "passed"}

    folder = PROOFS / name / "second"
    second = {
        str(path.relative_to(folder)): path.read_bytes()
        for path in folder.rglob("*")
        if path.suffix in (".py", ".js")
    }
    assert second and not failed(starter | second)

    for title, changes in wrong_solutions(name).items():
        files = dict(solution)
        for path, replacements in changes.items():
            for old, new in replacements:
                assert files[path].count(old.encode()) == 1, (title, old)
                files[path] = files[path].replace(old.encode(), new.encode())
        wrong = failed(files)
        assert wrong & set(groups[traps(name)[title]]), title
        # A solution that is plausible gets most things right.
        assert len(wrong) < len(names) / 2, (title, wrong)
