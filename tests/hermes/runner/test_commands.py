import subprocess
import sys

import pytest

from tests.support.install import Install
from tests.support.sandboxes import MANIFEST, TASK, busybox_image, needs, write_task


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path / "install", "embedded")


def test_the_runner_imports_no_django():
    code = "import sys, hermes.cli, hermes.runner.command; sys.exit('django' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_without_a_sandbox_the_runner_refuses_and_says_how_to_get_one(install):
    install.environment |= {"PATH": "", "HERMES_RUNNER_TOKEN": "hr-sample"}
    done = install.run("runner", "--url", install.url, check=False)
    assert done.returncode == 1
    assert "bubblewrap: bwrap is not installed" in done.stderr
    assert "apt install bubblewrap" in done.stderr
    assert not install.data_dir.exists()


def test_the_runner_names_a_missing_token(install):
    assert (
        "set HERMES_RUNNER_TOKEN" in install.run("runner", "--url", install.url, check=False).stderr
    )


@pytest.mark.slow
@needs("bwrap")
def test_check_task_passes_only_checks_that_tell_the_solution_from_the_starter(install, tmp_path):
    done = install.run("check_task", write_task(tmp_path / "sound"))
    assert ["Refunds", "0", "of", "1", "1", "of", "1"] in map(str.split, done.stdout.splitlines())
    for name, changes, cause in [
        ("wrong", {"solution/tab.py": TASK["starter/tab.py"]}, "solution does not pass 1 of 2"),
        ("easy", {"starter/tab.py": TASK["solution/tab.py"]}, "starter already passes"),
    ]:
        done = install.run("check_task", write_task(tmp_path / name, changes), check=False)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


@pytest.mark.slow
@needs("podman", "busybox")
def test_check_task_runs_a_task_in_the_image_that_it_names(install, tmp_path):
    script = """grep -q zero tab.py || failure='<failure/>'
    echo "<testsuite><testcase name='refund'>$failure</testcase></testsuite>" > report.xml"""
    with busybox_image() as image:
        command = f'command = "sh check.sh"\nimage = "{image}"\n# '
        changes = {"task.toml": MANIFEST.replace("command", command), "hidden/check.sh": script}
        done = install.run("check_task", write_task(tmp_path / "task", changes), "--sandbox=podman")
    assert "The solution passes every check" in done.stdout


def test_serve_refuses_a_runner_that_would_have_no_sandbox(install):
    install.environment["PATH"] = ""
    done = install.run("serve", "--port", install.port, "--runner", check=False)
    assert (done.returncode, "No sandbox works here" in done.stderr) == (1, True)
