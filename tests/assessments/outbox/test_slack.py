"""Webhooks in Slack's format, against a stand-in with its rate limit."""

from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.enrollment import lifecycle
from assessments.lib.errors import Refused
from assessments.models.outbox import Delivery, Mail, Webhook
from assessments.outbox.slack import check_url, message
from assessments.outbox.webhooks import send_due_deliveries
from tests.support.cast import api_for, pages_for, started
from tests.support.stand_ins import Slack


@pytest.fixture
def api(admin):
    return api_for(admin)


@pytest.fixture
def slack(api, settings):
    settings.ALLOW_PRIVATE_WEBHOOKS = settings.MAIL_ENABLED = True
    with Slack() as channel:
        events = ["enrollment.submitted", "enrollment.withdrawn"]
        given = {"url": channel.hook_url, "format": "slack", "events": events}
        channel.route = f"/api/v1/webhooks/{api.post('/api/v1/webhooks/', given).json()['id']}/"
        yield channel


def test_chosen_events_arrive_a_second_apart_nameless_and_as_text(slack, assessment):
    assessment.title = "<!channel> *R&D* <https://example.com|x>"
    assessment.save()
    candidate = started(assessment, "Ada Quillfeather", "ada@example.com")
    lifecycle.mark_submitted(candidate)
    lifecycle.withdraw(candidate)
    send_due_deliveries()
    assert len(slack.calls) == 2
    submitted, withdrew = slack.messages
    words, _, link = submitted["text"].partition(" <")
    title = "&lt;!channel&gt; *R&amp;D* &lt;https://example.com|x&gt;"
    assert (words, submitted["mrkdwn"]) == (f"{candidate} submitted “{title}”.", False)
    assert link.endswith(f"/admin/review/{candidate.pk}/summary/|Open in Hermes>")
    assert "withdrew" in withdrew["text"]


def test_the_url_is_kept_secret_and_survives_a_save(slack, api, admin):
    shown = api.get(slack.route).json()
    page = pages_for(admin).get(f"/admin/assessments/webhook/{shown['id']}/change/").text
    assert "sample-slack-secret" not in f"{shown} {page} {Webhook.objects.values()}"
    assert api.patch(slack.route, shown | {"description": "Hiring"}).status_code == 200
    assert api.patch(slack.route, {"format": "standard"}).status_code == 400
    api.post(f"{slack.route}ping/")
    send_due_deliveries()
    assert "a test from Hermes" in slack.messages[0]["text"]


@pytest.mark.parametrize(("path", "takes_slack"), [("services", True), ("triggers", False)])
def test_an_address_at_slack_needs_its_own_format(path, takes_slack):
    url = f"https://hooks.slack.com/{path}/sample"
    check_url(url, is_slack_format=takes_slack)
    with pytest.raises(Refused):
        check_url(url, is_slack_format=not takes_slack)


def test_a_rate_limit_holds_later_messages_too(slack, api):
    slack.faults = [(429, "rate_limited", {"Retry-After": "90"})]
    for _ in range(2):
        api.post(f"{slack.route}ping/")
        send_due_deliveries()
    assert len(slack.calls) == 1
    soon = timezone.now() + timedelta(seconds=60)
    assert Delivery.objects.filter(status="pending", attempts=0, due_at__gt=soon).count() == 2


@pytest.mark.parametrize(
    ("fault", "status", "stays_on"),
    [
        ((503, "Busy"), "pending", True),
        ((400, "invalid_payload"), "failed", True),
        ((400, "invalid_token"), "failed", False),
        ((404, "no_service"), "failed", False),
        ((410, "channel_is_archived"), "failed", False),
    ],
)
def test_final_errors_are_not_sent_again(slack, api, admin, fault, status, stays_on):
    slack.faults = [fault]
    api.post(f"{slack.route}ping/")
    send_due_deliveries()
    assert (Delivery.objects.get().status, Webhook.objects.get().is_active) == (status, stays_on)
    assert Mail.objects.filter(text__contains=fault[1]).exists() != stays_on
    assert (fault[1] in pages_for(admin).get("/admin/settings/").text) != stays_on


def test_nothing_is_said_to_be_queued_for_a_webhook_that_is_off(slack, api, candidate):
    lifecycle.mark_submitted(candidate)
    api.patch(slack.route, {"is_active": False})
    retried = api.post(f"/api/v1/webhook-deliveries/{Delivery.objects.get().pk}/retry/")
    assert (retried.status_code, "switched off" in retried.text) == (409, True)
    api.post(f"{slack.route}ping/")
    send_due_deliveries()
    assert ["a test" in message["text"] for message in slack.messages] == [True]


def test_someone_whose_access_was_revoked_is_not_said_to_have_run_out_of_time(candidate):
    candidate.state, candidate.revoked_at = "expired", timezone.now()
    assert "access was revoked" in message(candidate)["text"]
