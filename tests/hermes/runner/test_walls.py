"""Small submissions that overstep, in both real sandboxes, against our own files and port."""

import dataclasses
import socket
import threading
import time
import uuid

import psutil
import pytest

from assessments.lib.job_protocol import MAX_OUTPUT_CHARS, Checks
from hermes.runner.bubblewrap import Bubblewrap
from hermes.runner.container import Container
from hermes.runner.execution import Cancelled
from hermes.runner.jobs import Executor
from hermes.runner.proof import find_sandbox, prove
from hermes.runner.sandbox import Limits, SandboxError
from hermes.runner.setups import Setups
from tests.support.sandboxes import busybox_image, needs, tar_of
from tests.support.services import eventually

pytestmark = [pytest.mark.slow, needs("bwrap", "podman", "busybox")]

LIMITS = Limits(memory_mb=64, processes=32, disk_mb=8, output_mb=1)
REPORT = "echo '<testsuite/>' > report.xml"


@pytest.fixture(scope="module")
def image():
    with busybox_image() as name:
        yield name


@pytest.fixture(params=["bubblewrap", "podman"])
def executor(request, tmp_path):
    if request.param == "bubblewrap":
        sandbox = Bubblewrap()
    else:
        sandbox = Container("podman", request.getfixturevalue("image"))
    return Executor(sandbox, LIMITS, Setups(tmp_path / "setups"))


def run(executor, command, files=None, starter=None, version="1", cancelled=None, **more):
    checks = Checks(**{"command": command, "report": "report.xml", "timeout_seconds": 60} | more)
    project = tar_of(files or {"a.txt": "a"})
    return executor.run(
        checks, project, version, lambda: tar_of(starter or {"a.txt": ""}), cancelled
    )


def sleeping(seconds):
    processes = psutil.process_iter(["cmdline"])
    return [each for each in processes if each.info["cmdline"] == ["sleep", seconds]]


def unique_seconds():
    return str(1000 + uuid.uuid4().int % 10**6)


def test_the_proof_refuses_a_sandbox_with_a_wall_or_a_limit_missing():
    class Networked(Bubblewrap):
        def start(self, request):
            return super().start(request._replace(network=True))

    class Roomy(Bubblewrap):
        def start(self, request):
            limits = dataclasses.replace(request.limits, disk_mb=32)
            return super().start(request._replace(limits=limits))

    with pytest.raises(SandboxError, match="shares the host's network"):
        prove(Networked())
    with pytest.raises(SandboxError, match="limit on disk"):
        prove(Roomy())


def test_a_runner_without_a_default_image_takes_only_tasks_that_name_one(image, monkeypatch):
    monkeypatch.setattr(Container, "local_images", lambda self: [image])
    sandbox = find_sandbox(["podman"], "", [], [])
    assert (sandbox.images, sandbox.host) == (True, False)


def test_the_hosts_files_token_and_port_are_out_of_reach(executor, tmp_path, monkeypatch):
    monkeypatch.setenv("HERMES_RUNNER_TOKEN", "hr-sample-token")
    (tmp_path / "secret").write_text("sample-secret")
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        result = run(
            executor,
            f"cat {tmp_path}/secret; env; cat /proc/[0-9]*/environ;"
            f"for to in {tmp_path}/made /made /bin/made /dev/made; do"
            ' touch $to 2>/dev/null && echo "wrote $to"; done;'
            f"busybox nc 127.0.0.1 {server.getsockname()[1]}; {REPORT}",
        )
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (result.ending, result.reports) == ("finished", [b"<testsuite/>\n"])
    assert "Connection refused" in result.output
    assert "HOME=/work/home" in result.output
    for leaked in ("sample-secret", "hr-sample-token", "wrote"):
        assert leaked not in result.output


def test_a_data_folder_inside_a_toolchain_stays_hidden(tmp_path):
    tools = tmp_path / "tools"
    (tools / "data").mkdir(parents=True)
    (tools / "data/secret").write_text("sample-secret")
    (tools / "version").write_text("sample-tool")
    executor = Executor(Bubblewrap([tools], [tools / "data"]), LIMITS, Setups(tmp_path))
    output = run(executor, f"cat {tools}/version {tools}/data/secret; touch {tools}/made").output
    assert "sample-tool" in output
    assert "sample-secret" not in output
    assert not (tools / "made").exists()


@pytest.mark.parametrize(
    ("command", "ending"),
    [
        ("while :; do :; done", "timed_out"),
        ("text=$(head -c 200000000 /dev/zero | tr '\\0' x); sleep 5", "memory"),
        ("(for n in $(seq 200); do sleep 9 & done); sleep 1; exit 1", "processes"),
        ("yes", "output"),
        ("head -c 50000000 /dev/zero > /tmp/big", "disk"),
        ("ln -s /etc/passwd report.xml", "bad_report"),
        ("mkfifo report.xml", "bad_report"),
        ("head -c 6000000 /dev/zero > report.xml", "bad_report"),
        ("truncate -s 7999999 report.xml", "bad_report"),
    ],
)
def test_a_job_past_a_limit_ends_and_says_which(executor, command, ending):
    result = run(executor, command, timeout_seconds=1 if ending == "timed_out" else 60)
    assert (result.ending, result.reports) == (ending, [])
    assert result.detail
    assert len(result.output) <= MAX_OUTPUT_CHARS


def test_nothing_outlives_a_job_or_passes_to_the_next(executor):
    seconds = unique_seconds()
    first = run(executor, f"setsid sleep {seconds} & echo x > /tmp/left; echo x > ~/left; exit 3")
    assert (first.ending, first.exit_code) == ("finished", 3)
    eventually(lambda: not sleeping(seconds))
    assert run(executor, "ls -A /tmp/left ~/left 2>/dev/null").output == ""


def test_a_job_that_is_no_longer_wanted_is_stopped(executor):
    seconds, cancelled = unique_seconds(), threading.Event()
    threading.Thread(
        target=lambda: eventually(lambda: sleeping(seconds)) and cancelled.set()
    ).start()
    with pytest.raises(Cancelled):
        run(executor, f"sleep {seconds}", cancelled=cancelled)
    eventually(lambda: not sleeping(seconds))


def test_only_reports_of_this_run_are_read(executor):
    command = "echo one > 'out put/T-1.xml'; echo two > 'out put/T-2.xml'"
    files = {"out put/T-forged.xml": "<testsuite/>", "out put/keep": ""}
    assert run(executor, command, files, report="out put/T-*.xml").reports == [b"one\n", b"two\n"]
    assert run(executor, "exit 1", {"report.xml": "<testsuite/>"}).reports == []


def test_set_up_runs_once_for_a_version_on_the_starter_alone(executor):
    setup = "mkdir lib; ls > lib/saw; cat /proc/sys/kernel/random/uuid > ~/run; ln gone lib/kept"
    starter, files = {"gone": "old\n", "a.txt": "starter"}, {"a.txt": "theirs\n", "new": ""}

    def job(version):
        command = "cat ~/run a.txt lib/saw lib/kept; echo changed > lib/saw; ls"
        return run(executor, command, files, starter, version, setup=setup).output.split()

    first, second, other_version = job("1"), job("1"), job("2")
    assert first[1:] == ["theirs", "a.txt", "gone", "lib", "old", "a.txt", "lib", "new"]
    assert second == first
    assert other_version[0] != first[0]


def test_dependencies_that_came_with_the_project_do_not_replace_those_of_set_up(tmp_path):
    executor = Executor(Bubblewrap(), LIMITS, Setups(tmp_path))
    setup = "mkdir .venv; echo ours > .venv/tool"
    assert (
        run(executor, "cat .venv/*", {".venv/tool": "theirs", "a": ""}, setup=setup).output
        == "ours\n"
    )


def test_set_up_has_the_network_and_the_job_does_not(tmp_path):
    executor = Executor(Bubblewrap(), LIMITS, Setups(tmp_path))
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"import socket; socket.create_connection({server.getsockname()})"
        command = f'python3 -c "{connect}"'
        result = run(executor, command, setup=command)
    assert (result.ending, result.exit_code) == ("finished", 1)
    assert "ConnectionRefusedError" in result.output


def test_a_failed_set_up_is_the_tasks_fault_and_is_tried_again_later(executor, monkeypatch):
    setup = "cat /proc/sys/kernel/random/uuid; exit 7"
    first = run(executor, REPORT, setup=setup)
    assert (first.ending, first.reports) == ("setup_failed", [])
    assert first.detail == "It ended with status 7."
    assert run(executor, REPORT, setup=setup).output == first.output
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 100)
    assert run(executor, REPORT, setup=setup).output != first.output


def test_a_project_that_does_not_fit_is_not_the_candidates_failure(executor):
    result = run(executor, REPORT, {"big": "x" * 9_000_000})
    assert result.ending == "sandbox_fault"
    assert "tar: " in result.detail
