"""Scheduling, through the real job routes, with a runner that answers at once."""

import random
import time
from datetime import timedelta

import pytest

from assessments.checks.curve import curve
from assessments.models.checks import CheckRun
from tests.support.checks import ScriptedRunner, code, give_task, hand_in
from tests.support.snapshots import snap, watched_candidate

pytestmark = pytest.mark.benchmark

TESTS = [f"split_{number}" for number in range(14)]


def record_session(enrollment, snapshots, changes, after_each=lambda: None):
    for number in range(1, snapshots + 1):
        passing = TESTS[: sum(change <= number for change in changes)]
        at = enrollment.started_at + timedelta(seconds=number)
        snap(enrollment, {"tab.py": code(*passing, more=f"# {number}")}, at)
        after_each()


def cpu_seconds(action):
    began = time.process_time()
    action()
    return time.process_time() - began


@pytest.mark.parametrize("live", [False, True], ids=["afterwards", "as they arrive"])
def test_ten_changes_in_200_snapshots(assessment, live):
    give_task(assessment, TESTS)
    ada, runner = watched_candidate(assessment), ScriptedRunner()
    changes = sorted(random.Random(17).sample(range(1, 201), 10))
    runs, found_after = CheckRun.objects.filter(kind=CheckRun.Kind.SNAPSHOT), None
    record_session(ada, 200, changes, runner.drain if live else lambda: None)
    hand_in(ada, *TESTS[:10])
    while job := runner.next_job():
        runner.finish(job)
        if not found_after and [s.number for s in curve(ada).steps if s.exact] == changes:
            found_after = runs.exclude(finished_at=None).count()
    print(f"\nAll 10 were found after {found_after} runs; {runs.count()} were made in all")
    assert found_after <= runs.count() <= 70


def test_a_submission_waits_behind_at_most_one_snapshot_job(assessment):
    give_task(assessment, TESTS)
    runner, waits = ScriptedRunner(), []
    people = [watched_candidate(assessment, email=f"{n}@example.com") for n in range(6)]
    for person in people:
        record_session(person, 4, [2, 3])
    while CheckRun.objects.filter(enrollment=None, state="done").count() < 2:
        runner.finish(runner.next_job())
    for person in people:
        job, ahead = runner.next_job(), 0
        # No worker hears of it.
        submission = hand_in(person, *TESTS)
        while not submission.check_runs.filter(pk=job["id"]).exists():
            runner.finish(job)
            job, ahead = runner.claim(), ahead + 1
        runner.finish(job)
        waits.append(ahead)
    print(f"\nWith {len(people)} sessions queued, a submission waited behind {max(waits)} job")
    assert max(waits) == 1


def test_the_servers_part_of_a_job_grows_with_the_project_and_no_faster(assessment):
    seconds = {}
    for files in (1000, 10_000):
        draw = random.Random(files)
        starter = {f"src/{n // 50}/m{n}.py": draw.randbytes(500).hex() for n in range(files)}
        give_task(assessment, TESTS, starter=starter)
        runner = ScriptedRunner()
        runner.drain()
        hand_in(watched_candidate(assessment, email=f"{files}@example.com"), *TESTS[:5])

        def one_job(runner=runner):
            job = runner.next_job()
            assert runner.call(job, "project").status_code == 200
            runner.finish(job, {"output": "SyntaxError"})

        seconds[files] = cpu_seconds(one_job)
        print(
            f"\nTo queue, send and record a job of {files:,} files: {seconds[files]:.2f} s of CPU"
        )
    assert seconds[10_000] < 15 * seconds[1000]
