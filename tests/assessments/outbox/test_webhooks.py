"""Webhooks, from the API that sets them up to a real receiver."""

import pytest
from django.utils import timezone
from standardwebhooks import Webhook as Verifier

from assessments import audit
from assessments.enrollment import lifecycle
from assessments.enrollment.enrol import enrol
from assessments.models.outbox import Delivery, Webhook
from tests.assessments.outbox.receivers import http_receiver
from tests.support.cast import api_for, pages_for, started

SEND = "hermes.outbox.webhooks"


@pytest.fixture
def receiver(settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = True
    with http_receiver() as server:
        yield server


@pytest.fixture
def api(work, admin):
    return api_for(admin)


def test_each_change_of_state_arrives_signed_and_nameless(work, api, receiver, assessment):
    made = api.post("/api/v1/webhooks/", {"url": receiver.url}).json()
    assert made["secret"] not in api.get("/api/v1/webhooks/").text + str(Webhook.objects.values())
    candidate = started(assessment, "Ada", "ada@example.com")
    lifecycle.mark_submitted(candidate)
    work(SEND)
    events = [Verifier(made["secret"]).verify(r.body, r.headers) for r in receiver.requests]
    assert [event["data"] for event in events] == [
        {"id": str(candidate.pk), "assessment": "limiter", "state": state}
        for state in ("invited", "consented", "started", "submitted")
    ]


def test_a_webhook_made_in_the_admin_hears_only_its_events(work, admin, receiver, assessment):
    given = {"url": receiver.url, "events": "enrollment.declined", "is_active": "on"}
    secret = pages_for(admin).post("/admin/assessments/webhook/add/", given).context["secret"]
    lifecycle.decline(enrol(assessment, name="Al", email="al@example.com", actor=audit.SYSTEM))
    work(SEND)
    (request,) = receiver.requests
    assert Verifier(secret).verify(request.body, request.headers)["type"] == "enrollment.declined"


def test_a_failed_delivery_is_logged_and_retried_under_the_same_id(work, api, receiver):
    made = api.post("/api/v1/webhooks/", {"url": receiver.url}).json()
    api.post(f"/api/v1/webhooks/{made['id']}/ping/")
    receiver.answer(503)
    work(SEND, SEND)
    (logged,) = api.get("/api/v1/webhook-deliveries/?status=pending").json()["results"]
    assert (logged["response_status"], logged["attempts"]) == (503, 1)
    receiver.answer(204)
    Delivery.objects.update(due_at=timezone.now())
    work(SEND)
    assert [request.headers["webhook-id"] for request in receiver.requests] == [logged["id"]] * 2
    assert Delivery.objects.get().status == "sent"


def test_a_private_target_is_refused_when_saved_and_when_sent(work, api, receiver, settings):
    made = api.post("/api/v1/webhooks/", {"url": receiver.url}).json()
    settings.ALLOW_PRIVATE_WEBHOOKS = False
    assert (
        "private address" in api.post("/api/v1/webhooks/", {"url": receiver.url}).json()["url"][0]
    )
    api.post(f"/api/v1/webhooks/{made['id']}/ping/")
    work(SEND)
    assert (receiver.requests, Delivery.objects.get().status) == ([], "failed")


def test_gone_switches_a_webhook_off(work, api, receiver):
    made = api.post("/api/v1/webhooks/", {"url": receiver.url}).json()
    api.post(f"/api/v1/webhooks/{made['id']}/ping/")
    receiver.answer(410)
    work(SEND)
    assert api.get(f"/api/v1/webhooks/{made['id']}/").json()["is_active"] is False
