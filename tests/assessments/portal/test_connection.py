from datetime import timedelta

import pytest
from django.utils import timezone

from assessments.enrollment.keys import replace_key
from proxy.connection import live
from proxy.live.store import Spend
from proxy.models import Exchange
from tests.assessments.portal.visiting import visit
from tests.support.recording import chat_request, record, record_chat


def test_the_check_waits_for_this_candidates_own_first_request(candidate, other_candidate):
    record_chat(other_candidate, "Hello", "Hi")
    assert "Waiting for your first request" in visit(candidate, "status/").text
    record_chat(candidate, "Hello", "Hi")
    assert "We received your first request" in visit(candidate, "status/").text


def test_an_answer_counts_while_only_its_request_is_stored(candidate):
    record(candidate, chat_request("Hello"))
    assert "No answer has been completed yet" in visit(candidate, "status/").text
    live().raise_spend(candidate.pk, Spend(6000, 100))
    assert "We received your first request" in visit(candidate, "status/").text


@pytest.mark.parametrize(
    ("outcome", "status", "words"),
    [
        ("provider_error", 404, "does not know the model"),
        ("provider_error", 429, "limiting requests"),
        ("provider_error", 400, "could not accept"),
        ("provider_error", 529, "had a fault"),
        ("upstream_failed", 502, "could not be reached"),
        ("interrupted", None, "was interrupted"),
    ],
)
def test_failed_calls_are_explained_once_and_for_an_hour(candidate, outcome, status, words):
    for _ in range(2):
        record_chat(candidate, "Hello", "")
    Exchange.objects.update(outcome=outcome, status=status, error="<b>Sample</b> cause")
    page = visit(candidate, "status/").text
    assert page.count(words) == 1
    assert "&lt;b&gt;Sample" in page
    assert "is connected" not in page

    Exchange.objects.update(started_at=timezone.now() - timedelta(hours=2))
    assert words not in visit(candidate, "status/").text


def test_a_replaced_key_has_to_connect_again(candidate):
    record_chat(candidate, "Hello", "Hi")
    live().raise_spend(candidate.pk, Spend(6000, 100))
    replace_key(candidate)
    page = visit(candidate, "status/").text
    assert "Waiting for a request with your new key" in page
    assert "is connected" not in page
    record_chat(candidate, "Hello again", "Hi")
    Exchange.objects.filter(pk=Exchange.objects.latest("started_at").pk).update(
        started_at=timezone.now()
    )
    assert "is connected" in visit(candidate, "status/").text


def test_the_scripts_own_trial_call_is_not_the_tool(candidate):
    record_chat(candidate, "Reply with OK.", "OK")
    live().raise_spend(candidate.pk, Spend(6000, 100))
    Exchange.objects.update(request_headers={"user-agent": "hermes-setup"})
    assert "Waiting for your first request" in visit(candidate, "status/").text
