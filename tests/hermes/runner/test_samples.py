"""Without a sandbox, the demo runs what shipped with it and nothing else."""

import pytest

from assessments.demo.task import sample_task, shipped_checks, shipped_files, texts
from assessments.lib.junit import read_reports
from hermes.runner.samples import SampleExecutor
from tests.support.sandboxes import tar_of


def run(files, **changes):
    task, checks = sample_task(), shipped_checks()
    executor = SampleExecutor(checks, shipped_files())
    project = tar_of(texts(task.starter) | texts(task.hidden) | files)
    return executor.run(checks.model_copy(update=changes), project, "1", bytes)


def test_the_sample_solution_passes_and_the_starter_does_not():
    for files, passed in ((texts(sample_task().solution), 20), ({}, 9)):
        outcomes = [case.outcome for case in read_reports(run(files).reports)]
        assert (outcomes.count("passed"), len(outcomes)) == (passed, 20)


@pytest.mark.parametrize("changed", ["kerbside/tariff.py", "tests/test_new.py", "command", "setup"])
def test_anything_else_is_not_run(tmp_path, changed):
    mark = tmp_path / "ran"
    if changed.endswith(".py"):
        result = run({changed: f"open({str(mark)!r}, 'w')"})
    else:
        result = run({}, **{changed: f"touch {mark}"})
    assert (result.ending, result.reports) == ("sandbox_fault", [])
    assert "only its own sample code" in result.detail
    assert not mark.exists()
