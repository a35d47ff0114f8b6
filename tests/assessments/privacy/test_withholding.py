"""From the moment that it is asked for, nobody sees what the worker has yet to take out."""

from assessments import access, audit
from assessments.enrollment import terms
from assessments.enrollment.adjustments import set_legal_hold
from assessments.models.retention import ErasureReceipt
from assessments.privacy import erasure, requests
from tests.assessments.portal.visiting import post, visit
from tests.assessments.privacy.searching import traces
from tests.support.cast import api_for, pages_for


def all_that_shows_content(enrollment, admin):
    api, pages, turn = api_for(admin), pages_for(admin), enrollment.turns.first()
    routes = ("transcript", "exchanges", "submission", "snapshots", "comments", "export")
    return [
        *(api.get(f"/api/v1/enrollments/{enrollment.pk}/{route}/") for route in routes),
        api.get(f"/api/v1/exchanges/{turn.exchange_id}/request/"),
        pages.get(f"/admin/review/{enrollment.pk}/"),
        pages.get(f"/admin/privacy/{enrollment.pk}/export/"),
        *(visit(enrollment, page) for page in ("transcript/", f"transcript/{turn.pk}/")),
        *(visit(enrollment, page) for page in ("code/", "export/")),
    ]


def test_a_session_is_closed_until_its_passage_has_gone(ada, admin, work):
    post(ada, {"kind": "passage", "text": "zebra-lantern"}, "data/")

    replies = all_that_shows_content(ada, admin)
    assert {reply.status_code for reply in replies} == {404, 409}
    assert "A passage is being removed" in replies[0].text
    assert "zebra-lantern" not in api_for(admin).get(f"/api/v1/enrollments/{ada.pk}/").text
    assert "zebra-lantern" not in str(list(ada.scorecards.values()))
    assert "zebra-lantern" not in visit(ada, "submit/").text
    ada.refresh_from_db()
    assert not terms.may_analyse(ada)

    work()
    assert access.readable_enrollments(admin).get() == ada


def test_a_hold_that_comes_first_opens_the_session_again(ada, admin, work):
    requests.ask_for_removal(ada, "zebra-lantern")
    set_legal_hold(ada, True, audit.SYSTEM)
    work()
    assert "zebra-lantern" in access.readable_enrollments(admin).get().turns.first().text


def test_a_large_erasure_closes_everything_and_is_left_to_the_worker(ada, admin, work, monkeypatch):
    monkeypatch.setattr(erasure, "MAX_SMALL_ROWS", 1)
    reply = api_for(admin).post(f"/api/v1/enrollments/{ada.pk}/erase/")

    assert (reply.status_code, reply.json()["deleted_at"]) == (200, None)
    replies = all_that_shows_content(ada, admin)
    assert {reply.status_code for reply in replies} == {200, 404, 409}
    assert [reply.json()["results"] for reply in replies if reply.status_code == 200] == [[]]

    work()
    assert ErasureReceipt.objects.get().finished_at
    assert traces("zebra-lantern", "Quillfeather") == []
