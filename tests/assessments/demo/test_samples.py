import re
import subprocess
import sys

import pytest

from assessments.demo.scripts import apply_edit, load_scripts
from assessments.demo.task import solution_diff, starter_project

SCRIPTS = [script for script in load_scripts() if script.steps]
each_script = pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.name)


def run(command, project, folder):
    for path, text in project.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(text)
    command = "export LC_ALL=C; exec 2>&1; " + command.replace("python3", f"{sys.executable} -B -S")
    return subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True)


def lasting(output):
    """Without timings and traceback frames, which vary by machine and by version of Python."""
    return re.sub(r"(?m) in [\d.]+s$|^  .*\n", "", output).strip()


@pytest.mark.slow
@each_script
def test_each_scripted_output_is_what_the_code_really_prints(script, tmp_path):
    project = starter_project()
    for step in script.steps:
        apply_edit(project, step)
        if step.run:
            real = run(step.run, project, tmp_path)
            assert lasting(real.stdout) == lasting(step.output)
            assert bool(real.returncode) == step.fails


@each_script
def test_the_submitted_diff_gives_the_edited_files(script, tmp_path):
    project = starter_project()
    for step in script.steps:
        apply_edit(project, step)

    diff = solution_diff(script).decode()

    applied = run("git apply solution", starter_project() | {"solution": diff}, tmp_path)

    assert applied.returncode == 0, applied.stdout
    assert {path: (tmp_path / path).read_text() for path in project} == project
