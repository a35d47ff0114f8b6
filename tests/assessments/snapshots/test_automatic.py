from datetime import timedelta

import pytest
from django.db import OperationalError
from django.utils import timezone

from assessments import audit
from assessments.authoring.editing import set_starter
from assessments.enrollment import lifecycle
from assessments.judge.entries import submitters
from assessments.models.enrollment import Enrollment
from assessments.snapshots.automatic import submit_due, will_submit_automatically
from assessments.snapshots.projects import submission_tree
from assessments.submission import submit as submitting
from tests.support.cast import api_for, api_with
from tests.support.repositories import zipped
from tests.support.snapshots import send, snap

DIFF = "--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-zero\n+mine\n"
LEFT_OUT = {"left_out": [{"path": "big.csv", "reason": "large_file"}]}


@pytest.fixture(autouse=True)
def work_so_far(watched, agent):
    starter = {"a.py": "zero\n", "big.csv": "1\n"}
    set_starter(watched.assessment, "starter.zip", zipped(starter), audit.SYSTEM)
    snap(watched, {"a.py": "zero\n"}, agent.at(1), start=True, **LEFT_OUT)


def write(watched, text, at):
    return snap(watched, {"a.py": text}, at, **LEFT_OUT)


def run_out(enrollment, at=None):
    Enrollment.objects.filter(pk=enrollment.pk).update(deadline=at or timezone.now())
    lifecycle.expire_overdue()
    submit_due()
    enrollment.refresh_from_db()


@pytest.fixture
def read(watched, reviewer):
    return lambda: api_for(reviewer).get(f"/api/v1/enrollments/{watched.pk}/submission/")


def test_the_last_snapshot_before_the_deadline_is_submitted_once(watched, agent, read):
    write(watched, "one\n", agent.at(10))
    last = write(watched, "two\n", agent.at(20))
    write(watched, "after\n", agent.at(40))
    assert will_submit_automatically(watched)
    run_out(watched, agent.at(30))
    submit_due()

    shown = read().data
    assert (shown["version"], shown["automatic"], shown["late"]) == (1, True, False)
    assert shown["snapshot"] == str(last.pk)
    assert shown["diff"].endswith("@@ -1,1 +1,1 @@\n-zero\n+two\n")
    assert [file["path"] for file in shown["files"]] == ["a.py"]
    assert submission_tree(watched.submissions.get()).read("big.csv") == b"1\n"
    assert (watched.state, watched.submitted_at) == ("expired", None)
    assert not watched.audit_entries.filter(action="submitted").exists()
    assert send(watched).status_code == 403


def test_work_that_is_only_in_another_folder_is_named(watched, agent, read):
    snap(watched, {}, agent.at(5), worktree="fix", start=True, **LEFT_OUT)
    in_worktree = {"merged.py": "1\n", "unmerged.py": "2\n", "a.py": "tried\n"}
    snap(watched, in_worktree, agent.at(10), worktree="fix", **LEFT_OUT)
    snap(watched, {"a.py": "zero\n"}, agent.at(15), worktree="fix", **LEFT_OUT)
    snap(watched, {"merged.py": "1\nand more\n"}, agent.at(20), **LEFT_OUT)
    run_out(watched, agent.at(30))

    altered = read().data["altered"]
    assert altered.keys() - {"big.csv"} == {"unmerged.py"}
    assert "the worktree fix" in altered["unmerged.py"]


def test_a_version_without_a_reflection_keeps_the_last_one(watched):
    submitting.submit(watched, DIFF, "I would add a test.")
    kept = submitting.submit(watched, DIFF.replace("mine", "second"), "")
    cleared = submitting.submit(watched, DIFF.replace("mine", "third"), {"notes": ""})

    assert (kept.reflection, cleared.reflection) == ({"notes": "I would add a test."}, {})


def test_nothing_is_submitted_for_someone_who_changed_nothing(watched, agent, read):
    write(watched, "one\n", agent.at(10))
    write(watched, "zero\n", agent.at(20))
    run_out(watched)

    assert read().status_code == 404


def test_a_snapshot_that_arrives_late_replaces_it(watched, agent, read):
    write(watched, "one\n", agent.at(10))
    run_out(watched, agent.at(30))
    late = write(watched, "two\n", agent.at(29))
    submit_due()

    shown = read().data
    assert (shown["snapshot"], shown["late"]) == (str(late.pk), False)
    assert late.received_at > watched.deadline
    assert shown["snapshot_received_at"][:19] == late.received_at.isoformat()[:19]
    assert watched.submissions.standing().count() == 1


def test_a_late_version_follows_it_and_is_never_replaced(watched, agent, read):
    write(watched, "one\n", agent.at(10))
    run_out(watched, agent.at(30))
    submitting.submit(watched, DIFF)
    write(watched, "two\n", agent.at(29))
    submit_due()

    shown = read().data
    assert (shown["version"], shown["automatic"], shown["late"]) == (2, False, True)
    assert watched.state == "submitted"


def test_extra_time_supersedes_it_until_the_next_deadline(watched, agent, read):
    write(watched, "one\n", agent.at(10))
    run_out(watched, agent.at(30))
    lifecycle.extend_time(watched, 30, audit.SYSTEM)
    submit_due()
    assert (watched.state, read().status_code) == ("started", 404)
    assert submitters(watched.assessment) == ([], [])

    write(watched, "two\n", timezone.now())
    run_out(watched)
    assert (read().data["version"], read().data["diff"][-5:]) == (2, "+two\n")


def test_a_decision_or_a_withdrawal_leaves_things_as_they_are(watched, agent, admin):
    write(watched, "one\n", agent.at(10))
    lifecycle.withdraw(watched)
    run_out(watched, agent.at(30))
    assert not watched.submissions.exists()

    lifecycle.undo_withdrawal(watched)
    run_out(watched, agent.at(30))
    lifecycle.decide(watched, audit.Actor("page", admin), decision="advance")
    write(watched, "two\n", agent.at(29))
    submit_due()
    assert bytes(watched.submissions.get().diff).endswith(b"+one\n")


def test_a_submission_that_waited_for_the_database_is_on_time(watched, agent, monkeypatch, read):
    write(watched, "one\n", agent.at(10))
    filtering = submitting.intake_for

    def slowly(enrollment):
        run_out(Enrollment.objects.get(pk=enrollment.pk))
        return filtering(enrollment)

    monkeypatch.setattr(submitting, "intake_for", slowly)
    submitting.submit(watched, DIFF)

    assert (read().data["automatic"], read().data["late"]) == (False, False)
    assert watched.submitted_at < watched.deadline


def test_after_a_full_disk_the_first_attempts_time_counts(watched, monkeypatch):
    def post(diff=DIFF):
        return api_with(watched.key).post("/api/v1/me/submission/", {"diff": diff}, format="json")

    def full(*_, **__):
        raise OperationalError("database or disk is full")

    with monkeypatch.context() as patch:
        patch.setattr("assessments.models.submission.Submission.save", full)
        refused = post()
    assert (refused.status_code, "again" in refused.data["detail"]) == (503, True)
    run_out(watched, timezone.now() - timedelta(microseconds=1))

    assert post().data["late"] is False
    assert post(DIFF.replace("mine", "later")).data["late"] is True
