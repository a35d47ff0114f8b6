"""The routes that runners use."""

import json
from datetime import timedelta

import pytest
from django.utils import timezone

from assessments import audit
from assessments.checks import jobs, runners, scheduling
from assessments.enrollment import lifecycle
from assessments.models.checks import CheckRun, Runner
from tests.assessments.submission.samples import edited_file, new_file
from tests.support.cast import api_for, api_with, consent, started
from tests.support.checks import (
    HIDDEN_CLASS,
    STARTER_TEST,
    TESTS,
    ScriptedRunner,
    code,
    give_task,
    hand_in,
    report,
)
from tests.support.snapshots import snap


def let_leases_run_out():
    CheckRun.objects.update(leased_until=timezone.now() - timedelta(seconds=1))


def test_a_job_has_their_code_under_our_tests_and_nothing_about_them(ada, runner):
    meddling = edited_file("tests/test_tab.py", STARTER_TEST, "pass") + new_file("conftest.py", "x")
    submission = hand_in(ada, "split_even", diff=meddling)
    job = runner.next_job()
    assert runner.files(job) == {
        "tab.py": code("split_even", more="# Submitted."),
        "tests/test_tab.py": STARTER_TEST,
        f"{HIDDEN_CLASS}.py": "\n".join(TESTS),
    }
    assert runner.files(job, "starter") == {"tab.py": code(), "tests/test_tab.py": STARTER_TEST}
    for known in (ada.name, ada.email, ada.pk, submission.pk):
        assert str(known) not in json.dumps(job)


def test_a_runners_token_opens_nothing_else_and_no_other_token_takes_jobs(ada, admin, runner):
    for route in ("enrollments/", f"enrollments/{ada.pk}/checks/", "me/"):
        assert runner.api.get(f"/api/v1/{route}").status_code == 401
    for client in (api_for(admin), api_with(ada.key), api_with("")):
        assert client.post("/api/v1/runner/claim/").status_code == 401


def test_a_killed_runners_job_goes_to_another_and_is_recorded_once(ada, runner, read):
    hand_in(ada, "split_even")
    lost, second = runner.next_job(), ScriptedRunner("second")
    assert read(ada)[0]["state"] == "running"
    assert second.claim() is None
    let_leases_run_out()
    job = second.claim()
    assert job["id"] == lost["id"]

    all_pass = report(dict.fromkeys(TESTS, True))
    for step in ("project", "starter", "renew"):
        assert runner.call(lost, step).status_code == 409
    assert runner.call(lost, "result", all_pass).status_code == 409
    assert runner.call(job, "result", all_pass).status_code == 409
    second.finish(job)
    # Sent again, as after a lost reply.
    second.finish(job, all_pass)
    assert [(row["state"], row["passed"]) for row in read(ada)] == [("done", 1)]


def test_renewing_keeps_a_job(ada, runner):
    hand_in(ada)
    job = runner.next_job()
    let_leases_run_out()
    assert runner.call(job, "renew").status_code == 204
    assert ScriptedRunner("second").claim() is None


@pytest.mark.parametrize("fault", [None, {"ending": "sandbox_fault", "detail": "No namespaces."}])
def test_a_job_that_no_runner_can_finish_is_tried_again_and_then_could_not_run(
    ada, runner, read, fault
):
    hand_in(ada)
    for _ in range(jobs.MAX_ATTEMPTS):
        job = runner.next_job()
        if fault:
            runner.finish(job, fault)
            runner.finish(job, fault)
        assert runner.claim() is None
        let_leases_run_out()
    assert runner.claim() is None
    [row] = read(ada)
    assert (row["state"], row["cause"], row["passed"]) == ("could_not_run", "sandbox", None)


def test_revoking_a_token_frees_its_job_at_once(ada, runner):
    hand_in(ada)
    job = runner.next_job()
    runners.revoke(Runner.objects.get(), audit.SYSTEM)
    assert runner.call(job, "project").status_code == 401
    assert ScriptedRunner("second").claim()["id"] == job["id"]


def test_the_code_of_someone_who_withdrew_is_not_given_out(ada, runner):
    hand_in(ada)
    job = runner.next_job()
    lifecycle.withdraw(ada)
    assert runner.call(job, "project").status_code == 409
    assert runner.call(job, "result", report({})).status_code == 409
    let_leases_run_out()
    assert runner.next_job() is None


def test_nothing_is_run_under_a_notice_that_did_not_say_so(assessment, invited, read):
    consent(invited)
    give_task(assessment)
    lifecycle.start(invited)
    hand_in(invited)
    assert ScriptedRunner().drain() == 2
    assert read(invited) == []


def test_a_candidates_job_waits_for_the_trial(ada):
    hand_in(ada)
    first, second = ScriptedRunner(), ScriptedRunner("second")
    trial = [first.next_job(), first.claim()]
    assert second.claim() is None
    for job in trial:
        first.finish(job)
    assert second.claim()


def test_a_submission_goes_before_snapshots_even_if_the_worker_is_behind(ada, assessment, runner):
    others = [started(assessment, "Sample", f"{n}@example.com") for n in range(3)]
    for other in others:
        snap(other, {"tab.py": code("split_odd")})
    scheduling.sweep()
    under_way = runner.claim()
    submission = hand_in(ada, "split_even")
    runner.finish(under_way)
    assert runner.claim()["id"] == str(submission.check_runs.get().pk)


def test_one_candidates_damaged_data_holds_up_nobody_else(ada, assessment, runner, caplog):
    hand_in(ada)
    ada.submissions.update(diff=b"damaged")
    hand_in(started(assessment, "Bruno Sample", "bruno@example.com"))
    assert runner.drain() == 1
    assert f"The checks of {ada} could not be queued" in caplog.text


def test_a_runner_gets_only_what_its_sandbox_can_run(assessment):
    give_task(assessment, image="python:3.12")
    runner = ScriptedRunner()
    assert runner.claim(images=False) is None
    assert runner.claim(host=False)["image"] == "python:3.12"


def test_output_may_hold_anything_and_secrets_are_not_stored(ada, runner):
    hand_in(ada)
    job = runner.next_job()
    body = report(dict.fromkeys(TESTS, False), f"key {ada.key}")
    body["output"] = "x" * 50_000 + f" \0 \ud800 {ada.key} end"
    address = f"/api/v1/runner/jobs/{job['id']}/result/?lease={job['lease']}"
    assert (
        runner.api.generic("POST", address, json.dumps(body), "application/json").status_code == 204
    )
    run = CheckRun.objects.get(pk=job["id"])
    assert run.output.endswith(" end")
    assert len(run.output) < 17_000
    assert ada.key not in f"{run.output} {run.tests}"


def test_a_bad_request_names_its_fault_and_keeps_the_job(ada, runner):
    hand_in(ada)
    job = runner.next_job()
    assert "ending" in runner.call(job, "result", {"ending": "won"}).json()
    assert "reports" in runner.call(job, "result", {"reports": ["a"]}).json()
    assert "?lease=" in runner.call(job | {"lease": "x"}, "renew").json()["detail"]
    runner.finish(job)
