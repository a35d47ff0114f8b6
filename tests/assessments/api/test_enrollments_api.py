"""Candidates through the staff API."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments import audit
from assessments.enrollment import lifecycle, links
from assessments.enrollment.enrol import enrol_many
from assessments.models.enrollment import Enrollment
from proxy.models import Account
from tests.support.cast import api_for

NEW = {"assessment": "limiter", "name": "Nia Sample", "email": "nia@example.com"}


@pytest.fixture
def api(admin):
    return api_for(admin)


def route(enrollment, tail=""):
    return f"/api/v1/enrollments/{enrollment.pk}/{tail}"


def holder_of(url):
    return links.enrollment_for_link(url.split("/")[-2])


def test_enrolling_gives_a_link_and_notes_that_it_was_shown(api, assessment):
    made = api.post("/api/v1/enrollments/", NEW).json()
    enrollment = holder_of(made["portal_url"])
    assert (str(enrollment.pk), bool(enrollment.link_copied_at)) == (made["id"], True)
    shown = api.get(route(enrollment)).json()
    assert (shown["state"], shown["consent"], shown["summary"]) == ("invited", None, None)
    assert (shown["usage"]["stored_bytes"], shown["usage"]["budget_usd"]) == (0, 20)
    assert api.post("/api/v1/enrollments/", NEW | {"email": "NIA@example.com"}).status_code == 409


@pytest.mark.parametrize("wrong", [{"assessment": "other"}, {"name": " "}, {"email": "nia"}])
def test_a_bad_candidate_is_refused_by_field(api, assessment, wrong):
    reply = api.post("/api/v1/enrollments/", NEW | wrong)
    assert (reply.status_code, list(reply.json())) == (400, list(wrong))


def test_the_list_filters_and_pages(api, invited, candidate, other_candidate):
    first = api.get("/api/v1/enrollments/?assessment=limiter&state=started&limit=1").json()
    second = api.get(first["next"]).json()
    assert [e["name"] for e in first["results"] + second["results"]] == [
        candidate.name,
        other_candidate.name,
    ]
    assert second["next"] is None
    assert first["results"][0]["consent"]["notice_sha256"] == candidate.consent.notice_sha256
    assert api.get("/api/v1/enrollments/?assessment=other").json()["results"] == []


def test_the_lists_query_count_is_flat(api, assessment, candidate):
    def queries():
        with CaptureQueriesContext(connection) as seen:
            assert api.get("/api/v1/enrollments/").status_code == 200
        return len(seen)

    few = queries()
    enrol_many(assessment, [("P", f"p{n}@example.com") for n in range(30)], actor=audit.SYSTEM)
    assert queries() == few


def test_a_legal_hold_is_audited_without_its_reason(api, candidate):
    held = api.patch(route(candidate), {"legal_hold": True, "legal_hold_reason": "Ada's claim"})
    assert (held.json()["legal_hold"], held.json()["legal_hold_reason"]) == (True, "Ada's claim")
    assert api.patch(route(candidate), {"legal_hold": False}).json()["legal_hold_reason"] == ""
    entries = list(candidate.audit_entries.values_list("action", "detail")[:2])
    assert entries == [("legal_hold_lifted", ""), ("legal_hold_set", "")]


def test_own_limits_reach_the_account_and_null_takes_the_assessments_again(api, candidate):
    api.patch(route(candidate), {"budget_usd": 1.5, "models": ["small-*"]})
    account = Account.objects.get()
    assert (account.budget_micros, account.allowed_models) == (1_500_000, ["small-*"])
    api.patch(route(candidate), {"budget_usd": None})
    assert Account.objects.get().budget_micros == 20_000_000


def test_a_state_cannot_be_set(api, candidate):
    assert api.patch(route(candidate), {"state": "reviewed", "name": "New"}).status_code == 400
    assert api.patch(route(candidate), api.get(route(candidate)).json()).status_code == 200
    assert api.delete(route(candidate)).status_code == 405
    assert Enrollment.objects.values_list("state", "name").get() == ("started", candidate.name)


def test_correcting_an_address_stops_the_link_that_went_astray(api, invited, candidate):
    old = api.post(route(invited, "link/")).json()["portal_url"]
    assert api.patch(route(invited), {"email": "ADA@example.com"}).status_code == 409
    assert holder_of(old) == invited
    invited.mails.create(kind="receipt", recipient=invited.email)
    api.patch(route(invited), {"email": "iris@example.org"})
    assert holder_of(old) is None
    assert invited.mails.get(kind="receipt").status == "cancelled"


def test_reviewers_read_only_whom_they_are_assigned(reviewer, outsider, candidate):
    theirs = api_for(reviewer)
    assert theirs.get(route(candidate)).json()["name"] == candidate.name
    assert theirs.patch(route(candidate), {"legal_hold": True}).status_code == 403
    assert theirs.post(route(candidate, "link/")).status_code == 403
    assert api_for(outsider).get(route(candidate)).status_code == 404
    assert api_for(outsider).get("/api/v1/enrollments/").json()["results"] == []
    lifecycle.withdraw(candidate)
    assert theirs.get(route(candidate)).status_code == 404


def test_blind_review_hides_name_and_address(reviewer, assessment, candidate):
    assessment.blind_review = True
    assessment.save()
    theirs = api_for(reviewer)
    seen = theirs.get(route(candidate)).content + theirs.get("/api/v1/enrollments/").content
    assert str(candidate).encode() in seen
    assert b"Quillfeather" not in seen
    assert b"ada@" not in seen
    assert theirs.get("/api/v1/enrollments/?email=ada@example.com").status_code == 403
