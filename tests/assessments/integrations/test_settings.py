"""Connecting a system, by the API and by the pages."""

import html

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from assessments.enrollment import lifecycle
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.integrations import ApplicationEvent, Integration, StageRule
from tests.assessments.integrations.test_enrolling import invitations, only
from tests.support.cast import pages_for
from tests.support.stand_ins import Ashby, Greenhouse

ROUTE = "/api/v1/integrations/"


@pytest.fixture
def pages(admin):
    return pages_for(admin)


def page_of(ats):
    return f"/admin/settings/integrations/{ats.id}/"


def test_the_reply_repeats_addresses_and_rules_and_no_secret(ats, api):
    given, reply = ats.settings("limiter"), api.get(f"{ROUTE}{ats.id}/")
    shown = given.keys() & reply.json().keys()
    assert {name: reply.json()[name] for name in shown} == {name: given[name] for name in shown}
    assert given.keys() - shown <= {"webhook_secret", "client_id", "client_secret", "api_key"}
    assert "sample-" not in reply.text + str(AuditEntry.objects.values())
    assert (
        AuditEntry.objects.filter(action__in=["integration_added", "stage_rule_added"]).count() == 2
    )


@only(Ashby)
def test_bad_settings_name_their_field_and_change_nothing(unconnected, api, assessment, settings):
    good = unconnected.settings("limiter")
    for change in (
        {"kind": "lever"},
        {"webhook_secret": ""},
        {"api_key": "two\nlines"},
        {"client_id": "of another system"},
        {"api_base_url": f"{unconnected.url}/v3"},
        {"api_base_url": "ftp://127.0.0.1"},
        {"rules": good["rules"] * 2},
        {"rules": [good["rules"][0] | {"assessment": "unknown"}]},
    ):
        reply = api.post(ROUTE, good | change)
        assert (reply.status_code, reply.json().keys()) == (400, change.keys())
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    assert "private address" in api.post(ROUTE, good).json()["api_base_url"][0]
    assert not Integration.objects.exists()


@only(Ashby)
def test_credentials_reach_neither_a_new_address_nor_a_private_one(ats, api, settings):
    moved = api.patch(
        f"{ROUTE}{ats.id}/", {"api_base_url": ats.url.replace("127.0.0.1", "localhost")}
    )
    assert "Give this again" in moved.json()["api_key"][0]
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    assert "private address" in api.post(f"{ROUTE}{ats.id}/test/").json()["message"]
    assert ats.calls == []


def test_the_test_tells_good_credentials_from_bad(ats, api):
    assert api.post(f"{ROUTE}{ats.id}/test/").json()["ok"] is True
    ats.api_key = ats.client_secret = "replaced"
    found = api.post(f"{ROUTE}{ats.id}/test/").json()
    assert (found["ok"], "does not accept the credentials" in found["message"]) == (False, True)


@only(Ashby)
def test_the_test_finds_a_missing_permission(ats, api):
    ats.scopes.remove("candidates:write")
    assert "cannot write notes" in api.post(f"{ROUTE}{ats.id}/test/").json()["message"]
    ats.scopes.remove("apiKeys:read")
    assert "did not say" in api.post(f"{ROUTE}{ats.id}/test/").json()["message"]


def test_an_unmatched_event_offers_its_rule_and_invites_those_still_there(ats, ada, pages, sweep):
    gone = ats.apply("Gus Sample", "gus@example.com")
    for applicant in (ada, gone):
        ats.move(applicant, ats.INTERVIEW)
    ats.reject(gone)
    offer = f"{page_of(ats)}rule/?job={ats.JOB}&stage={ats.INTERVIEW}"
    text = pages.get(page_of(ats)).text
    assert "Sample &lt;Engineer&gt;" in text
    assert html.escape(offer) in text
    pages.post(offer, {"assessment": "limiter", "invite_missed": "on"})
    sweep()
    assert invitations() == ["ada@example.com"]
    assert "already has a rule" in pages.post(offer, {"assessment": "limiter"}).text


@only(Greenhouse)
def test_an_admin_can_type_an_address_that_cannot_be_looked_up(ats, pages, sweep):
    ats.scopes.remove("harvest:candidates:list")
    ats.move(ats.apply("Noor Sample", ""))
    sweep()
    text = pages.get(page_of(ats)).text
    assert "no email address" in text
    assert "harvest:candidates:list" in ApplicationEvent.objects.get().last_error
    form = f"/admin/settings/integration-events/{ApplicationEvent.objects.get().pk}/"
    for address in ("noor@example.com", "twice@example.com"):
        pages.post(form, {"name": "Noor Sample", "email": address})
    assert invitations() == ["noor@example.com"]


@only(Ashby)
def test_the_pages_buttons_act_and_are_audited(ats, ada, pages, sweep):
    def press(button, **fields):
        return pages.post(f"{page_of(ats)}{button}/", fields, follow=True).text

    ats.move(ada)
    ats.move(ats.apply("Noor Sample", ""))
    lifecycle.decline(Enrollment.objects.get())
    ats.faults = [(503, "Busy")] * 2
    sweep()
    assert "Ashby answered 503: Busy" in pages.get(page_of(ats)).text
    waiting = ApplicationEvent.objects.get(outcome="waiting")
    assert "will not try that one again" in press("dismiss", id=waiting.pk)
    assert "Queued again: 1." in press("retry", all="on")
    sweep()
    assert len(ats.notes) == 1
    assert "The rule is removed" in press("remove-rule", id=StageRule.objects.get().pk)
    assert "Disconnected" in press("delete")
    assert Enrollment.objects.get().external_id == ada.id
    last = AuditEntry.objects.filter(channel="page").values_list("action", flat=True)[:4]
    assert list(last) == [
        "integration_deleted",
        "stage_rule_deleted",
        "application_note_retried",
        "application_event_dismissed",
    ]


@only(Greenhouse)
def test_connecting_again_invites_nobody_twice(ats, ada, api):
    ats.move(ada)
    Enrollment.objects.update(email="corrected@example.com")
    assert api.delete(f"{ROUTE}{ats.id}/").status_code == 204
    ats.webhook_url = api.post(ROUTE, ats.settings("limiter")).json()["webhook_url"]
    ats.move(ada)
    assert (Enrollment.objects.get().applications.count(), len(invitations())) == (1, 1)


@only(Ashby)
def test_the_page_makes_no_more_queries_for_more_rows(ats, pages):
    def queries_after(name):
        ats.move(ats.apply(name, f"{name}@example.com"))
        lifecycle.decline(Enrollment.objects.get(name=name))
        with CaptureQueriesContext(connection) as queries:
            assert name in pages.get(page_of(ats)).text
        return len(queries)

    assert queries_after("first") >= queries_after("second")
