import subprocess
import sys

import pytest

from assessments.demo.scripts import apply_edit, load_scripts, load_task, solution_diff
from assessments.transcript.test_runs import read_run

SCRIPTS = [script for script in load_scripts() if script.steps]
each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)


def run(command, project, folder):
    for path, text in project.items():
        (folder / path).write_text(text)
    command = command.replace("python", f"{sys.executable} -B -S", 1)
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
@each_script
def test_each_scripted_output_is_what_the_code_really_prints(script, tmp_path):
    project = dict(load_task().files)
    for step in script.steps:
        apply_edit(project, step)
        command = step.run or step.typed
        if "unittest" in command:
            real = run(command, project, tmp_path)
            verdicts = [read_run(command, t) for t in (real.stderr, step.output)]
            assert verdicts[0] == verdicts[1]
            assert bool(real.returncode) == step.fails
        elif "python -c" in command:
            assert run(command, project, tmp_path).stdout.strip() == step.output


@each_script
def test_the_submitted_diff_gives_the_edited_files(script, tmp_path):
    task = load_task()
    project = dict(task.files)
    for step in script.steps:
        apply_edit(project, step)

    applied = run(
        "git apply solution", task.files | {"solution": solution_diff(task, script)}, tmp_path
    )

    assert applied.returncode == 0, applied.stderr
    assert {path: (tmp_path / path).read_text() for path in project} == project
