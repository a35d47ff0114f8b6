import pytest
from django.test import Client

from assessments import access, audit
from assessments.enrollment import lifecycle
from assessments.enrollment.adjustments import set_legal_hold
from assessments.enrollment.links import portal_url
from assessments.models.retention import ErasureReceipt, RightsRequest
from proxy.archive.bodies import read_body
from proxy.archive.passages import REMOVED_MARK
from proxy.models import Account, Exchange
from tests.assessments.portal.visiting import post, visit
from tests.assessments.privacy.populating import age
from tests.assessments.privacy.searching import traces
from tests.support.cast import api_for, api_with, pages_for, started
from tests.support.recording import chat_reply, chat_request, journal


def test_a_candidate_sees_what_goes_erases_it_and_gets_a_receipt(ada):
    assert "Scorecards" in visit(ada, "erase/").text
    page = post(ada, {}, "erase/")
    assert ada.state == "erased"
    assert str(ErasureReceipt.objects.get(cause="request").pk) in page.text


def test_under_a_hold_the_request_waits_and_the_candidate_is_told(ada, admin, work):
    set_legal_hold(ada, True, audit.SYSTEM, "Sample v. Example")
    page = post(ada, {}, "erase/").text
    assert ("legal hold" in page, "Sample v. Example" in page) == (True, False)
    work("hermes.retention.requests")
    assert ada.turns.exists()
    assert not access.readable_enrollments(admin)

    pages, link = pages_for(admin), portal_url(ada)
    for shown in (page, pages.get(f"/admin/privacy/{ada.pk}/").text):
        assert "Kept until the legal hold is lifted" in shown
        assert "Due to be erased" not in shown

    set_legal_hold(ada, False, audit.SYSTEM)
    assert "carried out within minutes" in pages.get("/admin/privacy/").text
    work("hermes.retention.requests")
    receipt = ErasureReceipt.objects.get()
    assert receipt.finished_at
    assert str(receipt.pk) in Client().get(link).text


def test_the_key_of_one_who_asked_for_erasure_offers_no_undoing(candidate):
    lifecycle.withdraw(candidate)
    set_legal_hold(candidate, True, audit.SYSTEM)
    post(candidate, {}, "erase/")
    told = Account.objects.get().closed_reason
    assert ("to be erased" in told, "undo" in told) == (True, False)


def test_inside_a_minimum_access_is_restricted_and_erasure_follows(
    assessment, reviewer, admin, work
):
    assessment.minimum_retention_days = 90
    assessment.save()
    mina = started(assessment, "Mina Sample", "mina@example.com")

    assert api_for(admin).post(f"/api/v1/enrollments/{mina.pk}/erase/").status_code == 202
    assert "have to be kept until" in visit(mina, "data/").text
    assert not access.visible_enrollments(reviewer)
    assert api_with(mina.key).get("/api/v1/me/").status_code == 401
    for days, state in ((89, "started"), (2, "erased")):
        age(mina, days)
        work("hermes.retention.requests")
        mina.refresh_from_db()
        assert mina.state == state


def test_a_correction_waits_in_the_queue_until_a_person_answers(candidate, admin):
    post(candidate, {"kind": "correction", "text": "It is <b>Ada</b>."}, "data/")
    asked, pages = RightsRequest.objects.get(), pages_for(admin)
    queue = pages.get("/admin/privacy/").text
    assert "It is &lt;b&gt;Ada" in queue
    assert f"Due {asked.due_at.day} {asked.due_at:%b %Y}" in queue

    pages.post(f"/admin/privacy/requests/{asked.pk}/answer/", {"answer": "Corrected, thanks."})
    assert "Corrected, thanks." in visit(candidate, "data/").text
    again = api_for(admin).post(f"/api/v1/requests/{asked.pk}/answer/", {"answer": "Other."})
    assert again.status_code == 409


@pytest.mark.parametrize(
    ("kind", "text", "cause"),
    [("review", "x" * 5001, "5,000"), ("passage", "abc", "from 4"), ("erasure", "hello", "Choose")],
)
def test_a_bad_request_is_explained_and_its_text_kept(candidate, kind, text, cause):
    page = post(candidate, {"kind": kind, "text": text}, "data/")
    assert (page.status_code, cause in page.text) == (400, True)
    assert kind == "erasure" or text in page.text
    assert not RightsRequest.objects.exists()


def test_a_passage_goes_from_every_copy_and_leaves_a_mark(ada, bruno, work):
    journal(ada, chat_request("Once more: zebra-lantern"), chat_reply("Noted."))
    work("hermes.records.persist")
    post(ada, {"kind": "passage", "text": "zebra-lantern"}, "data/")
    work()

    assert traces("zebra-lantern") == []
    for exchange in Exchange.objects.filter(account=ada.pk):
        assert REMOVED_MARK.encode() in read_body(exchange, "request")
    assert ada.turns.first().text == f"Please keep {REMOVED_MARK} in mind."
    assert ada.comments.get().turn_id == ada.turns.first().pk
    assert ada.scorecards.get().ratings["framing"]["level"] == "strong"
    assert "removed from every copy" in visit(ada, "data/").text
    assert traces("walrus-compass")


def test_a_passage_that_is_not_there_changes_nothing(ada, work):
    post(ada, {"kind": "passage", "text": "never said this"}, "data/")
    work()
    assert "was not found" in visit(ada, "data/").text
    assert ada.observations.exists()


def test_a_hold_keeps_a_passage(ada, work):
    set_legal_hold(ada, True, audit.SYSTEM)
    post(ada, {"kind": "passage", "text": "zebra-lantern"}, "data/")
    work()
    assert "zebra-lantern" in ada.turns.first().text
