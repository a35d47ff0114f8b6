"""Hermes's own calls to the newest models, whose stand-in refuses what they refuse."""

import json
from dataclasses import replace

import pytest
from django.urls import reverse

from assessments.llm import calls, ledger
from assessments.llm.errors import CallFailed, UnusableReply
from assessments.llm.trial import try_role
from assessments.models.llm import ModelCall
from proxy import health
from proxy.models import Upstream
from tests.assessments.llm.scripted import Chunks, Fail, Raw, UseTool
from tests.assessments.llm.test_calls import CALL, LOOKUP, Verdict
from tests.support.cast import pages_for

pytestmark = pytest.mark.django_db

WITH_TOOLS = replace(CALL, tools=[LOOKUP], keep=False)
MODELS = [
    ("anthropic", "", "claude-opus-5-5", '"signature": "c2VhbGVk"'),
    ("openai", "foundry", "gpt-5.6", '"encrypted_content": "c2VhbGVk"'),
    ("openai", "openrouter", "vendor/thinker", '[{"type": "reasoning.text", "text": "Hmm."}]'),
    ("gemini", "", "gemini-3.5-flash", '"functionResponse": {"name": "lookup", "id": "c1"'),
]


def assign(model, kind, service, name):
    model.assign("ask", kind=kind, name=name)
    Upstream.objects.update(service=service)


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("kind", "service", "name", "echo"), MODELS)
def test_tools_work_and_reasoning_goes_back(model, kind, service, name, echo, streamed):
    assign(model, kind, service, name)
    model.say(UseTool("lookup", {"word": "ja"}), {"choice": "b"})
    if streamed:
        assert "".join(calls.stream(WITH_TOOLS)) == '{"choice": "b"}'
    else:
        assert calls.structured(WITH_TOOLS, Verdict).value.choice == "b"
    _, second = model.seen
    assert echo in json.dumps(second.body)
    assert (second.tool_names, "<ja means yes>" in second.text) == (["lookup"], True)


def test_claude_is_told_bounds_in_words(model):
    assign(model, *MODELS[0][:3])
    model.say({"choice": "b"})
    calls.structured(CALL, Verdict)
    assert model.seen[0].schema["properties"]["reasons"]["description"] == "(maxItems: 2)"


def test_an_address_that_asks_for_responses_gets_them_from_then_on(model):
    model.assign("ask", name="gpt-5.6")
    model.always = "Hi"
    calls.complete(WITH_TOOLS), calls.complete(WITH_TOOLS)
    assert [seen.protocol for seen in model.seen] == ["chat", "responses", "responses"]
    assert model.seen[2].tool_names == ["lookup"]


def test_a_downgrade_is_remembered_shown_and_can_be_undone(model, admin):
    model.assign("ask")
    model.say(Fail(400, "sample does not support tools"), {"choice": "a"}, {"choice": "a"})
    calls.structured(WITH_TOOLS, Verdict), calls.structured(WITH_TOOLS, Verdict)
    assert [(bool(s.tool_names), bool(s.schema)) for s in model.seen[1:]] == [(False, True)] * 2
    page = pages_for(admin).get(reverse("llm-roles")).text
    assert "It works without tools" in page
    assert "sample does not support tools" in page

    model.say({"total": 4})
    try_role("ask")
    assert model.seen[-1].tool_names
    assert Upstream.objects.get().refused_options == {}


@pytest.mark.parametrize(
    "said", ["The prompt triggered our content management policy (tools)", "No"]
)
def test_an_error_that_names_no_option_is_reported_as_it_came(model, said):
    model.assign("ask")
    model.say(Fail(400, said))
    with pytest.raises(CallFailed) as raised:
        calls.structured(WITH_TOOLS, Verdict)
    assert (said in str(raised.value), len(model.seen)) == (True, 1)


@pytest.mark.parametrize(("kind", "service", "name"), [row[:3] for row in MODELS])
def test_a_cut_reply_is_asked_for_once_more_with_more_room(model, kind, service, name):
    assign(model, kind, service, name)
    model.say(Chunks(['{"cho'], cut=True), {"choice": "a"})
    assert calls.structured(WITH_TOOLS, Verdict).value.choice == "a"
    assert [": 32000" in json.dumps(seen.body) for seen in model.seen] == [False, True]

    model.always = Chunks([], cut=True)
    with pytest.raises(UnusableReply, match="32,000 tokens"):
        calls.structured(WITH_TOOLS, Verdict)
    assert len(model.seen) == 4


def test_a_local_server_gets_max_tokens_and_is_watched_for_dropping_text(model):
    assign(model, "openai", "local", "gpt-4o")
    model.say("Hi")
    calls.complete(replace(CALL, messages="word " * 5000))
    assert ("max_tokens" in model.seen[0].body, ledger.spent("test").micros) == (True, 0)
    assert "1,000 tokens" in Upstream.objects.get().refused_options["gpt-4o"]["context"]


@pytest.mark.parametrize(
    "refusal",
    [
        Fail(429, "Your project has exceeded its monthly spending cap."),
        Raw(b'data: {"error": {"type": "insufficient_quota"}}\n\n', "text/event-stream"),
    ],
)
def test_a_spent_account_is_not_retried_or_charged_and_alerts_until_it_answers(model, refusal):
    model.assign("ask")
    model.say(refusal, "Hi")
    with pytest.raises(CallFailed):
        calls.complete(CALL)
    assert ModelCall.objects.get().cost_micros == 0
    assert [failing.problem for failing in health.failing_upstreams()] == ["out_of_credit"]
    calls.complete(CALL)
    assert not health.failing_upstreams()
