import json
from datetime import timedelta

import pytest
from django.utils import timezone

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment
from assessments.submission.submit import MAX_VERSIONS, submit
from tests.assessments.submission.samples import new_file
from tests.support.cast import api_for, api_with, consent
from tests.support.shared import SHARED, needs_shared

DIFF = new_file("bucket.py", "def allow(tokens):", "    return tokens >= 1")


def send(candidate, **body):
    sent = json.dumps({"diff": DIFF} | body)
    return api_with(candidate.key).post(
        "/api/v1/me/submission/", sent, content_type="application/json"
    )


def read(user, candidate, query=""):
    return api_for(user).get(f"/api/v1/enrollments/{candidate.pk}/submission/{query}")


def counts(reply):
    return [{key: f[key] for key in ("path", "added", "removed")} for f in reply.json()["files"]]


def test_a_submission_is_kept_and_moves_the_candidate_on(candidate, admin):
    assert read(admin, candidate).status_code == 404
    reply = send(candidate, reflection={"synthesis": " Floats drift. ", "next_steps": ""})
    assert (reply.status_code, reply.json()["late"]) == (201, False)
    candidate.refresh_from_db()
    assert candidate.state == "submitted"
    kept = read(admin, candidate)
    assert counts(kept) == counts(reply) == [{"path": "bucket.py", "added": 2, "removed": 0}]
    assert (kept.json()["diff"], kept.json()["reflection"]) == (
        DIFF,
        {"synthesis": "Floats drift."},
    )


@pytest.mark.parametrize("swept", [False, True])
def test_late_work_is_kept_and_marked(candidate, swept):
    Enrollment.objects.update(deadline=timezone.now() - timedelta(minutes=1))
    if swept:
        lifecycle.expire_overdue()
    assert send(candidate, reflection="Sorry.").json()["late"] is True
    assert Enrollment.objects.get().state == "submitted"


def test_a_late_version_leaves_the_punctual_one_and_a_retry_adds_nothing(candidate, admin):
    assert send(candidate).json()["id"] == send(candidate).json()["id"]
    Enrollment.objects.update(deadline=timezone.now() - timedelta(minutes=1))
    send(candidate, diff=new_file("other.py", "x = 1"))
    latest, first = read(admin, candidate).json(), read(admin, candidate, "?version=1").json()
    assert (latest["version"], latest["late"]) == (2, True)
    assert (first["diff"], first["late"]) == (DIFF, False)
    assert read(admin, candidate, "?version=x").status_code == 400


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"diff": ""}, "empty"),
        ({"diff": "print('hello')"}, "not a diff"),
        ({"diff": DIFF[:-25]}, "ends in the middle"),
        ({"diff": ["x"]}, "is text"),
        ({"diff": "x" * 5_000_001}, "5 MB"),
        ({"reflection": {"mood": "fine"}}, "no question 'mood'"),
        ({"reflection": {"synthesis": 3}}, "must be a text"),
        ({"reflection": [1]}, "must be a text"),
        ({"reflection": "x" * 20_001}, "20,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_and_the_clock_runs_on(candidate, body, cause):
    reply = send(candidate, **body)
    assert reply.status_code == 400
    assert cause in reply.text
    assert Enrollment.objects.get().state == "started"


def test_nothing_is_taken_before_start_after_withdrawal_or_once_reviewed(
    invited, candidate, other_candidate, admin
):
    invited.key = consent(invited)
    assert send(invited).status_code == 409
    lifecycle.withdraw(other_candidate)
    with pytest.raises(Conflict, match="left"):
        submit(other_candidate, DIFF)
    send(candidate)
    lifecycle.decide(candidate, audit.Actor("page", admin), decision="advance")
    assert send(candidate, reflection="More.").status_code == 409


def test_versions_are_limited(candidate):
    for number in range(MAX_VERSIONS):
        submit(candidate, DIFF, str(number))
    with pytest.raises(Conflict, match="limit"):
        submit(candidate, DIFF, "One more.")


def test_any_bytes_in_a_file_are_kept_but_the_key_is_not(candidate, admin):
    diff = new_file(".env", "caf\udce9 \0", f"KEY={candidate.key}")
    assert send(candidate, diff=diff).status_code == 201
    assert b"+caf\xe9 \0\n+KEY=[redacted: Hermes key]\n" in bytes(candidate.submissions.get().diff)
    assert "café" in read(admin, candidate).json()["diff"]


def test_only_assigned_staff_read_it_and_blind_review_hides_the_name(candidate, reviewer, outsider):
    send(candidate, diff=new_file("quillfeather.md", "By Ada <ada@example.com>"), reflection="Ada")
    assert read(outsider, candidate).status_code == 404
    assert "Ada" in read(reviewer, candidate).text
    candidate.assessment.blind_review = True
    candidate.assessment.save()
    blind = read(reviewer, candidate).text.lower()
    assert "quillfeather" not in blind
    assert "ada@" not in blind
    assert '"notes":"[candidate]"' in blind
    lifecycle.withdraw(candidate)
    assert read(reviewer, candidate).status_code == 404


@needs_shared
@pytest.mark.parametrize("as_json", [True, False])
def test_awkward_outputs_of_git_keep_their_counts_through_the_api(candidate, admin, as_json):
    staff, own = api_for(admin), api_with(candidate.key)
    for name, wanted in json.loads((SHARED / "diffs/expected.json").read_text()).items():
        raw = (SHARED / "diffs" / name).read_bytes()
        if as_json:
            send(candidate, diff=raw.decode(errors="surrogateescape"))
        else:
            own.post("/api/v1/me/submission/", raw, content_type="text/x-diff")
        kept = staff.get(f"/api/v1/enrollments/{candidate.pk}/submission/")
        assert counts(kept) == wanted["files"], name
        assert bytes(candidate.submissions.get().diff) == raw
        candidate.submissions.all().delete()
