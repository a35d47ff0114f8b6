"""Without a sandbox, the demo runs what shipped with it and nothing else."""

import pytest

from assessments.demo.checks import shipped_checks, shipped_files
from assessments.demo.scripts import load_task
from assessments.lib.junit import read_reports
from hermes.runner.samples import SampleExecutor
from tests.support.sandboxes import tar_of


def run(files, **changes):
    task, checks = load_task(), shipped_checks()
    executor = SampleExecutor(checks, shipped_files())
    project = tar_of(task.files | task.hidden | files)
    return executor.run(checks.model_copy(update=changes), project, "1", bytes)


def test_the_sample_solution_passes_and_the_starter_does_not():
    for files, outcome in ((load_task().solution, "passed"), ({}, "failed")):
        assert [case.outcome for case in read_reports(run(files).reports)] == [outcome] * 13


@pytest.mark.parametrize("changed", ["tab.py", "test_more.py", "command", "setup"])
def test_anything_else_is_not_run(tmp_path, changed):
    mark = tmp_path / "ran"
    if changed.endswith(".py"):
        result = run({changed: f"open({str(mark)!r}, 'w')"})
    else:
        result = run({}, **{changed: f"touch {mark}"})
    assert (result.ending, result.reports) == ("sandbox_fault", [])
    assert "only its own sample code" in result.detail
    assert not mark.exists()
