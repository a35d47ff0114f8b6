import json

import pytest

from assessments.workspace import bodies
from proxy.models import Body
from tests.assessments.review.arranging import url
from tests.support.cast import pages_for
from tests.support.recording import chat_request, record, record_chat
from tests.support.words import one_line


def test_the_list_shows_each_call_and_can_keep_to_failures(candidate, reviewer):
    headers = {"user-agent": "OpenAI/Python 2.0.0"}
    fine = record_chat(candidate, "Which algorithm?", "A token bucket.", headers=headers)
    record_chat(candidate, "And now?", status=529, outcome="provider_error")
    record(candidate, chat_request("Still waiting"))
    pages = pages_for(reviewer)

    page = pages.get(url("exchanges", candidate)).text
    failures = pages.get(url("exchanges", candidate), {"failed": 1}).text

    for expected in ("Which algorithm?", "A token bucket.", "gpt-4o", fine.tool, "1,200", "300"):
        assert expected and expected in page
    assert "$0.0060" in page and "1,500 ms" in page and "Pending" in page
    assert "Provider error 529" in one_line(failures) and "Which algorithm?" not in failures
    assert pages.post(url("exchange", candidate, fine)).status_code == 405


def test_bodies_are_readable_and_download_byte_for_byte(candidate, other_candidate, reviewer):
    sent = json.dumps(chat_request("First line\nSecond é line"), indent=3).encode()
    exchange = record(candidate, sent, b"<html>Bad gateway \xff</html>")
    pages = pages_for(reviewer)

    page = pages.get(url("exchange", candidate, exchange)).text

    assert "First line\nSecond é line" in page and "&lt;html&gt;Bad gateway" in page
    assert pages.get(url("exchange-request", candidate, exchange)).content == sent
    assert candidate.audit_entries.filter(action="exported", user=reviewer).count() == 1
    assert pages.get(url("exchange", other_candidate, exchange)).status_code == 404


def test_a_damaged_body_is_reported(candidate, reviewer):
    exchange = record_chat(candidate, "Hello")
    Body.objects.update(data=b"rot")

    page = pages_for(reviewer).get(url("exchange", candidate, exchange))

    assert "no longer matches its hash" in page.text


@pytest.mark.parametrize(
    "body",
    [
        b"[" * 200 + b"]" * 200,
        json.dumps([[n] for n in range(100_000)]).encode(),
        json.dumps(["x" * 300_000] * 30).encode(),
        b"x" * 5_000_000,
    ],
    ids=["deep", "wide", "long strings", "not JSON"],
)
def test_an_outsize_body_is_cut_and_says_so(body):
    shown = bodies.readable(body, str)

    assert bodies.LEFT_OUT in shown and len(shown) < 2_500_000


def test_half_an_emoji_can_be_sent_to_the_browser():
    assert "\ufffd".encode() in bodies.readable(b'{"text": "\\ud83d"}', str).encode()
