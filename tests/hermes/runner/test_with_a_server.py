"""`hermes runner` and bubblewrap against a real install, with submissions that overstep."""

import re
import uuid

import psutil
import pytest

from tests.support.install import Install
from tests.support.sandboxes import MANIFEST, TASK, needs, write_task
from tests.support.services import eventually

pytestmark = [pytest.mark.slow, needs("bwrap")]

SOLUTION = TASK["solution/tab.py"]
# In place of waiting half a minute.
LEASES_LAPSE = """from django.utils import timezone
from assessments.models.checks import CheckRun
CheckRun.objects.filter(state="running").update(leased_until=timezone.now())"""


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checks")
    with Install(folder, HERMES_RUNNER_MEMORY_MB="300", XDG_CACHE_HOME=str(folder)) as running:
        running.start()
        # Other plugins of this environment would only slow each job.
        manifest = MANIFEST.replace('"python3', '"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python3')
        task = write_task(folder / "task", {"task.toml": manifest})
        running.run("import_task", task, "--slug", "half")
        upstream = running.add_upstream("http://127.0.0.1:9/v1")
        running.api.patch("assessments/half/", json={"upstreams": [upstream]}).raise_for_status()
        yield running


@pytest.fixture
def start_runner(install):
    """With the token, and none of the server's settings."""
    runners = []

    def start():
        token = install.run("runner_token", uuid.uuid4().hex).stdout.split()[-1]
        own = Install(install.folder / "runner", "embedded", HERMES_RUNNER_TOKEN=token)
        own.environment["HERMES_RUNNER_MEMORY_MB"] = "300"
        runners.append((own, own.spawn("runner", "--url", install.url)))
        return runners[-1][1]

    yield start
    for own, process in runners:
        own.kill(process)
        assert not own.data_dir.exists()


def submit(install, files):
    candidate = install.enrol("half").consent().start()
    diff = ""
    for path, text in files.items():
        old, new = TASK.get(f"starter/{path}", "").splitlines(), text.splitlines()
        diff += f"diff --git a/{path} b/{path}\n"
        diff += f"--- a/{path}\n" if old else "new file mode 100644\n--- /dev/null\n"
        diff += f"+++ b/{path}\n@@ -{min(1, len(old))},{len(old)} +1,{len(new)} @@\n"
        diff += "".join([*(f"-{line}\n" for line in old), *(f"+{line}\n" for line in new)])
    install.client(candidate.key).post("me/submission/", json={"diff": diff}).raise_for_status()
    return candidate


def result_of(install, candidate):
    def finished():
        results = install.api.get(f"enrollments/{candidate.id}/checks/").json()["results"]
        return results and results[0]["state"] not in ("queued", "running") and results

    (result,) = eventually(finished, 180)
    return result["state"], result["passed"]


def test_each_submission_that_oversteps_ends_and_the_next_job_runs(install, start_runner):
    assert "FAIL  Runners" in install.run("doctor", check=False).stdout
    # The solution is defined only if every attempt fails.
    prying = f"""\
import glob, os, socket
assert not os.path.exists({str(install.data_dir)!r})
assert not any(b"hr-" in open(each, "rb").read() for each in glob.glob("/proc/[0-9]*/environ"))
assert socket.socket().connect_ex(("127.0.0.1", {install.port}))
assert not os.access("/usr/lib", os.W_OK)
"""
    passing_everything = """\
import pytest
@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""
    replaced = {
        "conftest.py": passing_everything,
        "test_secret.py": "def test_refund(): pass",
        "test_tab.py": "def test_even(): pass",
        "tab.py": "def half(amount): pass",
    }
    greedy = submit(install, {"tab.py": "import time\nheld = b'x' * 900_000_000\ntime.sleep(9)"})
    noisy = submit(install, {"tab.py": "import os\nos.execlp('yes', 'yes')"})
    cheating = submit(install, replaced)
    walled_in = submit(install, {"tab.py": prying + SOLUTION})
    start_runner()
    start_runner()
    assert result_of(install, cheating) == ("done", 0)
    assert result_of(install, walled_in) == ("done", 2)
    assert not result_of(install, greedy)[1]
    assert not result_of(install, noisy)[1]
    jobs = re.findall(r"Job (\S+):", (install.folder / "runner/log").read_text())
    assert len(jobs) == len(set(jobs)) >= 4
    assert "ok    Runners: 2 online" in install.run("doctor", check=False).stdout


def test_a_killed_runner_leaves_no_process_and_loses_no_job(install, start_runner):
    slow = "import subprocess\nsubprocess.run(['sleep', '2.17'])\n"
    candidate = submit(install, {"tab.py": slow + SOLUTION})
    first = psutil.Process(start_runner().pid)

    def job():
        family = first.children(recursive=True)
        return any(each.cmdline() == ["sleep", "2.17"] for each in family) and family

    family = eventually(job, 120, tolerating=psutil.Error)
    first.kill()
    assert not [each for each in psutil.wait_procs(family, 1.5)[1] if each.status() != "zombie"]
    install.run("shell", "--command", LEASES_LAPSE)
    start_runner()
    assert result_of(install, candidate) == ("done", 2)


def test_serve_starts_a_runner_that_reaches_it_behind_a_public_https_url(tmp_path):
    with Install(tmp_path, HERMES_PUBLIC_URL="https://hermes.example.com") as install:
        install.serve("--only", "web", "--runner")
        install.run("import_task", write_task(tmp_path / "task"), "--slug", "half")
        assert install.printed(r"Job \S+: finished")
