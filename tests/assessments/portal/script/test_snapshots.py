"""`run`, `watch` and `test` against a server, read back through the staff API."""

import io
import os
import signal
import sys
import zipfile
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.enrollment import lifecycle
from assessments.enrollment.keys import replace_key
from assessments.models.enrollment import Enrollment
from assessments.portal.setup.script import recorder
from assessments.portal.setup.script.spool import read_journal
from assessments.snapshots import uploads
from assessments.snapshots.history import gaps
from assessments.snapshots.store import LEFT_OUT
from tests.support.cast import api_for, consent, started
from tests.support.project_folder import archive
from tests.support.services import eventually

slow = pytest.mark.slow
# Runs the script with a wall clock that is wrong by CLOCK_ERROR seconds.
WRONG_CLOCK = (
    "import os, runpy, sys, time; real = time.time; sys.argv.pop(0);"
    "time.time = lambda: real() + float(os.environ['CLOCK_ERROR']);"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


class Record:
    def __init__(self, admin, enrollment):
        self.api, self.url = api_for(admin), f"/api/v1/enrollments/{enrollment.pk}/snapshots/"

    def snapshots(self):
        return self.api.get(self.url).json()["results"]

    def steps(self):
        """Each snapshot's commit message, if it has one, and then its changed paths."""
        return [
            [*([s["commit"]["message"]] if s["commit"] else []), *(f["path"] for f in s["files"])]
            for s in self.snapshots()
        ]

    def project(self, number=-1):
        reply = self.api.get(f"{self.url}{self.snapshots()[number]['id']}/archive/")
        with zipfile.ZipFile(io.BytesIO(reply.getvalue())) as zipped:
            return {name: zipped.read(name) for name in zipped.namelist()}


@pytest.fixture
def recording(assessment):
    assessment.record_workspace = True
    assessment.save()
    return assessment


@pytest.fixture
def ada(recording, folder):
    """A started candidate whose folder holds one commit, and is set up."""
    enrollment = started(recording, "Ada Quillfeather", "ada@example.com")
    folder.commit({"bucket.py": b"tokens = 1\n", ".gitignore": b"*.log\n"})
    folder.set_up(enrollment.key)
    return enrollment


@pytest.fixture
def record(admin, ada):
    return Record(admin, ada)


@contextmanager
def watching(folder):
    with folder.spawn(folder.command("watch")) as process:
        try:
            assert process.stdout.readline().startswith("Watching")
            yield process
        finally:
            with suppress(ProcessLookupError):
                process.kill()


def repository_files(folder):
    files = (path for path in (folder.path / ".git").rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def test_run_records_the_work_in_silence_and_leaves_the_repository_alone(folder, ada, record):
    for hook in ("post-index-change", "reference-transaction"):
        folder.write(f".git/hooks/{hook}", b"#!/bin/sh\ntouch hook-ran\n")
        (folder.path / ".git/hooks" / hook).chmod(0o755)
    before = repository_files(folder)
    work = (
        'echo "rate = 2" >> bucket.py; echo noise > a.log; echo "$OPENAI_API_KEY" > "naïve a.txt"'
    )
    assert folder.run(f"{work}; echo hello") == "hello\n"
    assert record.project() == {
        ".gitignore": b"*.log\n",
        "bucket.py": b"tokens = 1\nrate = 2\n",
        "naïve a.txt": b"[key removed]\n",
    }
    assert repository_files(folder) == before


@slow
def test_each_commit_is_a_step_even_when_made_unwatched(folder, ada, record):
    folder.commit({"a.py": b"one\n"}, "First\n\nWith a naïve body")
    folder.commit({"a.py": b"two\n", "b.py": b"three\n"}, "Second")
    folder.write("c.py", b"four\n")
    folder.run("git add c.py; git commit -qm Third")
    folder.run("git switch -qc other; git switch -q main")
    assert record.steps() == [
        ["First\n\nWith a naïve body", "a.py"],
        ["Second", "a.py", "b.py"],
        ["c.py"],
        ["Third"],
    ]
    assert record.project(0)["a.py"] == b"one\n"


@pytest.mark.parametrize("place", [".claude/worktrees/fix", "../fix"])
@slow
def test_a_linked_worktree_is_recorded_beside_the_project(folder, ada, record, place):
    folder.run("echo mine > notes.md")
    folder.run(f"git worktree add -q {place}; cd {place}; echo x > fix.py")
    folder.run(f"cd {place}; git add .; git commit -qm Fix")
    folder.run(f"git merge -q fix; git worktree remove {place}")
    assert record.steps() == [["notes.md"], ["fix.py"], ["Fix"], ["fix.py"]]
    assert set(record.project()) == {".gitignore", "bucket.py", "notes.md", "fix.py"}


@slow
def test_what_is_left_out_is_told_to_both_sides_and_nothing_outside_is_read(folder, ada, record):
    folder.write("../secret/key.txt", b"Sample secret\n")
    folder.write("lib/key.txt", b"Sample\n")
    folder.write("data.csv", b"small\n")
    folder.run("git add lib")
    for name in ("node_modules/a/a.js", "dist/out.js", "package.json", "src/build/steps.js"):
        folder.write(name, b"{}\n")
    folder.write("data.csv", b"1,2\n" * 300_000)
    folder.write("back\\slash", b"")
    links = "rm -r lib; ln -s ../secret lib; ln -s bucket.py alias.py; mkfifo pipe"
    output = folder.run(links) + folder.script("status")
    assert output.count("data.csv (too large a file), dist/ (build output)") == 2
    latest = ada.snapshots.order_by("taken_at").last()
    reasons = {words: reason for reason, words in LEFT_OUT.items()}
    assert {item["path"]: reasons[item["reason"]] for item in latest.left_out} == {
        "back\\slash": "name",
        "data.csv": "large_file",
        "dist/": "build_output",
        "lib": "link",
        "node_modules/": "dependencies",
    }
    project = record.project()
    assert (project.pop("data.csv"), project.pop("alias.py")) == (b"small\n", b"bucket.py")
    assert set(project) == {".gitignore", "bucket.py", "package.json", "src/build/steps.js"}


@slow
def test_a_project_that_outgrows_the_limit_goes_on_being_recorded(folder, ada, record, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_PROJECT_BYTES", 1000)
    monkeypatch.setattr(uploads, "MAX_FILE_BYTES", 600)
    folder.script("status")
    folder.write("a.csv", b"a" * 500)
    folder.write("b.csv", b"b" * 450)
    folder.run("true")
    folder.write("b.csv", b"b" * 700)
    folder.write("a.py", b"c" * 100)
    assert "a.csv (the project is too large), b.csv (too large a file)" in folder.run("true")
    assert set(record.project()) == {".gitignore", "bucket.py", "a.py", "b.csv"}


@slow
def test_an_idle_look_sees_a_new_file_in_an_empty_folder_at_once(folder, ada, monkeypatch):
    monkeypatch.chdir(folder.path)
    (folder.path / "src/deep").mkdir(parents=True)
    watcher = recorder.Recorder()
    assert [watcher.look() for _ in range(3)] == [True, False, False]
    folder.write("debug.log", b"noise\n")
    assert not watcher.look()
    for change in ("echo a > src/deep/a.py", "echo b > src/deep/a.py", "rm bucket.py", "git stash"):
        folder.execute(["sh", "-c", change])
        assert [watcher.look() for _ in range(3)] == [True, False, False], change


@slow
def test_sleep_ends_one_time_of_watching_and_begins_another(folder, ada, monkeypatch):
    monkeypatch.chdir(folder.path)
    watcher, awake = recorder.Recorder(), recorder.uptime
    watcher.look()
    folder.write("a.py", b"one\n")
    monkeypatch.setattr(recorder, "uptime", lambda: awake() + 3600)
    watcher.look()
    records = [record for _, record in read_journal(0)]
    spans = {r["id"]: r["until"] - r["since"] for r in records if r["kind"] == "watching"}
    assert [seconds < 600 for seconds in spans.values()] == [True, True]
    assert [r["unchanged"] for r in records if r["kind"] == "snapshot"] == [None]


@slow
def test_a_file_stops_being_sent_once_git_ignores_it(folder, ada, record):
    folder.run("echo draft > notes.txt")
    folder.run("echo notes.txt >> .gitignore; echo private > notes.txt")
    assert "notes.txt" not in record.project()


@slow
def test_nothing_is_taken_without_a_notice_that_names_snapshots(folder, candidate):
    folder.set_up(candidate.key)
    assert folder.run("echo work > a.py") == ""
    assert "was not recorded" in folder.script("test", "true")
    assert "does not name them" in folder.script("watch", succeeds=False)
    assert not (folder.path / ".hermes/snapshots.git").exists()
    assert not candidate.snapshots.exists()


@slow
def test_only_the_time_between_start_and_the_deadline_is_sent(folder, recording, invited, admin):
    record = Record(admin, invited)
    folder.set_up(consent(invited))
    assert folder.run("echo practice > early.py") == ""
    folder.run("rm early.py")
    assert not invited.snapshots.exists()
    lifecycle.start(invited)
    folder.run("echo work > a.py")
    Enrollment.objects.update(deadline=timezone.now())
    folder.run("echo late > b.py")
    assert record.steps() == [["a.py"]]

    Enrollment.objects.update(deadline=timezone.now() + timedelta(hours=1))
    folder.run("true")
    assert record.steps() == [["a.py"], ["b.py"]]


@pytest.mark.parametrize("by_hand", [False, True])
@slow
def test_the_starter_is_the_starting_point_of_snapshots(folder, recording, invited, admin, by_hand):
    files = {"kit/bucket.py": b"tokens = 1\n", "kit/README.md": b"Sample\n"}
    set_starter(recording, "kit.zip", archive("zip", files), audit.SYSTEM)
    folder.set_up(consent(invited))
    lifecycle.start(invited)
    folder.run("true")
    if by_hand:
        zipfile.ZipFile(io.BytesIO(archive("zip", files))).extractall(folder.path)
    else:
        folder.script("starter")
    folder.run(f"echo more >> {'kit/' * by_hand}bucket.py")
    assert Record(admin, invited).steps() == [["bucket.py"]]


@slow
def test_an_outage_a_lost_reply_and_a_new_key_lose_and_double_nothing(folder, ada, record, network):
    for number, state in enumerate(["down", "sign-in page", "loses replies"]):
        network.state = state
        assert "not sent yet" in folder.run(f"echo {number} > {number}.py")
    network.state = "down"
    folder.execute(["sh", "-ec", "git add .; git commit -m Gone; git reset --hard HEAD~1"])
    folder.run("true")
    folder.git("reflog", "expire", "--expire=now", "--all")
    folder.git("gc", "--prune=now")
    assert "Waiting:    4 snapshots" in folder.script("status", succeeds=False)
    assert "Not sent yet: 4 snapshots" in folder.script("undo", typed="n\n", succeeds=False)

    network.state = "up"
    folder.set_up(replace_key(ada))
    assert "Waiting:    Nothing" in folder.script("status")
    assert record.steps() == [["0.py"], ["1.py"], ["2.py"], ["0.py", "1.py", "2.py"]]


@slow
def test_a_server_that_never_answers_does_not_hold_the_terminal(folder, ada, network):
    network.state = "silent"
    assert "1 snapshot not sent yet" in folder.run("echo work > a.py")


@slow
def test_a_server_that_has_lost_its_snapshots_gets_the_whole_project(folder, ada, record):
    folder.run("echo one > a.py")
    ada.snapshots.all().delete()
    folder.run("echo two > b.py")
    assert set(record.project()) == {".gitignore", "bucket.py", "a.py", "b.py"}


@slow
def test_times_are_the_servers_when_the_clock_is_wrong_and_then_reset(folder, ada, record, network):
    folder.launch += ["-c", WRONG_CLOCK]
    moments = [timezone.now()]
    for error, network.state in [(-7200, "down"), (900, "down"), (300, "up")]:
        folder.environment["CLOCK_ERROR"] = str(error)
        folder.run(f"echo {error} > a.py")
        moments.append(timezone.now())
    taken = [datetime.fromisoformat(snapshot["taken_at"]) for snapshot in record.snapshots()]
    assert len(taken) == 3
    assert all(moments[n] < at < moments[n + 1] for n, at in enumerate(taken))


@slow
def test_two_terminals_share_one_history_and_outlive_a_kill(folder, ada, record, network):
    with watching(folder) as first, watching(folder):
        folder.write("a.py", b"one\n")
        eventually(record.steps)
        assert "Watching:   Yes" in folder.script("status")
        first.kill()
        network.state = "down"
        folder.write("b.py", b"two\n")
        eventually(lambda: "1 snapshot" in folder.script("status", succeeds=False))
    # What a kill can leave behind: half a record, and git's lock on the spare index.
    with (folder.path / ".hermes/journal.jsonl").open("ab") as journal:
        journal.write(b'\n{"id": "')
    (index,) = (folder.path / ".hermes/snapshots.git").glob("index-*")
    index.with_suffix(".lock").touch()
    network.state = "up"
    folder.run("echo three > b.py")
    assert record.steps() == [["a.py"], ["b.py"], ["b.py"]]
    assert record.project(1)["b.py"] == b"two\n"
    assert "Watching:   No" in folder.script("status")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGHUP])
@slow
def test_watch_ends_with_a_last_snapshot_and_leaves_no_gap(folder, ada, record, ending):
    with watching(folder) as process:
        Enrollment.objects.update(started_at=timezone.now() - timedelta(minutes=10))
        folder.write("a.py", b"one\n")
        os.killpg(process.pid, ending)
        assert process.wait() == 0
    assert record.steps() == [["a.py"]]
    ada.refresh_from_db()
    (gap,) = gaps(ada)
    assert gap.end < datetime.fromisoformat(record.snapshots()[0]["taken_at"])


@slow
def test_run_passes_on_a_signal_and_the_exit_code(folder, ada, record):
    tool = "trap 'echo bye > a.py; exit 7' TERM; echo ready; while :; do sleep 0.1; done"
    with folder.spawn(folder.command("run", "sh", "-c", tool)) as process:
        assert process.stdout.readline() == "ready\n"
        process.terminate()
        assert process.wait() == 7
    assert record.steps() == [["a.py"]]


@slow
def test_undo_ends_a_watcher_in_another_terminal(folder, ada):
    with watching(folder) as process:
        folder.script("undo", "--yes")
        assert process.wait(60) == 0
    assert not (folder.path / ".hermes").exists()


@slow
def test_test_shows_and_records_a_run_with_its_exit_code(folder, ada, record):
    folder.write("tests/check.py", b"print('x' * 300_000); print('1 failed'); raise SystemExit(3)")
    command = folder.command("test", sys.executable, "-B", "check.py", below="tests")
    with folder.spawn(command, below="tests") as process:
        assert process.communicate()[0] == "x" * 300_000 + "\n1 failed\n"
    assert process.returncode == 3
    assert folder.script("test", "echo one && echo two") == "one\ntwo\n"
    assert "not installed" in folder.script("test", "no-such-runner", succeeds=False)

    failed, passed = ada.own_test_runs.order_by("started_at")
    assert (failed.exit_code, passed.exit_code) == (3, 0)
    assert failed.command.endswith("-B check.py")
    assert failed.output.endswith("x\n1 failed\n")
    assert (passed.command, passed.output) == ("echo one && echo two", "one\ntwo\n")
    assert record.steps() == [["tests/check.py"]]
