"""Replies and refusals that real providers are documented to give."""

import json
import threading

import pytest

from proxy.protocols.edits import without_member
from tests.support.gateway import provider_at
from tests.support.services import eventually
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES, chat_reply, encode, event

LONG_PROMPT = "x" * 400_000


def failed(code):
    error = {"code": code, "message": "Said by the provider about org-sample."}
    events = [
        {"type": "error", "error": error},
        {"type": "response.failed", "response": {"error": error}},
    ]
    return RESPONSES.events[0] + b"".join(event(one, named=True) for one in events)


def test_a_rate_limit_inside_a_stream_is_free_and_passed_on(ada, scripted):
    scripted.stream(failed("rate_limit_exceeded"))
    assert ada.post(*RESPONSES.call(stream=True, input=LONG_PROMPT)).content == failed(
        "rate_limit_exceeded"
    )
    assert (ada.last.ended.fault, ada.spend) == ("rate", (0, 0))


def test_a_spent_account_inside_a_stream_is_reworded_and_reported(ada, scripted):
    scripted.stream(failed("insufficient_quota"))
    text = ada.post(*RESPONSES.call(stream=True)).text
    assert "org-sample" not in text
    assert text.startswith(RESPONSES.events[0].decode())
    assert (text.count("event: response.failed"), "not your fault" in text) == (1, True)
    assert b"out_of_credit" in ada.registry.live.get("health", "openai")


def test_openrouters_passing_402_is_a_429(ada, scripted):
    error = {"message": "Too much in flight.", "metadata": {"reason": "in_flight_budget_exhausted"}}
    scripted.answer(encode({"error": error}), status=402, headers={"Retry-After": "7"})
    reply = ada.post(*CHAT.call())
    assert (reply.status_code, reply.headers["retry-after"]) == (429, "7")


def test_a_cancelled_call_is_estimated_with_its_own_conversations_cache_share(ada, scripted):
    usage = {
        "input_tokens": 1000,
        "output_tokens": 1,
        "input_tokens_details": {"cached_tokens": 900},
    }
    scripted.answer(encode({"model": "gpt-4o", "output": [], "usage": usage}))
    ada.post(*RESPONSES.call(prompt_cache_key="first"))
    scripted.stream(RESPONSES.opening, threading.Event())
    shares = []
    for conversation in ("first", "first", "second"):
        call = RESPONSES.call(stream=True, input=LONG_PROMPT, prompt_cache_key=conversation)
        ada.post(*call, stream=True).close()
        usage = ada.last.ended.usage
        shares.append(round(usage.cached_input_tokens / usage.input_tokens, 2))
    assert shares == [0.9, 0.9, 0]


@pytest.mark.parametrize(("service", "micros"), [("openrouter", 128_000), ("", 6000), ("local", 0)])
def test_the_service_decides_what_is_charged(registry, gateway, scripted, service, micros):
    registry.publish_providers(provider_at(scripted.url, "openai", service=service))
    holder = registry.holder(gateway, budget_micros=10**6)
    scripted.answer(chat_reply(cost=0.128))
    holder.post(*CHAT.call())
    assert (holder.spend.micros, holder.last.ended.price_assumed) == (micros, False)


@pytest.mark.parametrize(("agent", "status"), [("codex_exec/0.177.3", 400), ("OpenAI/Python", 403)])
def test_codex_gets_a_final_refusal_as_400(ada, agent, status):
    ada.change(closed_reason="You have submitted.")
    assert ada.post(*RESPONSES.call(), {"user-agent": agent}).status_code == status


def test_auto_modes_safety_check_crosses_in_both_directions(ada, scripted):
    verdicts = event({"type": "message_delta", "delta": {"safeguard_results": [{"id": "t1"}]}})
    scripted.stream(*MESSAGES.events[:-1], verdicts, MESSAGES.events[-1])
    asked, beta = [{"type": "dangerous_tool_use"}], "dangerous-tool-use-2026-09-03"
    reply = ada.post(*MESSAGES.call(stream=True, safeguards=asked), {"anthropic-beta": beta})
    [seen] = scripted.seen
    assert (seen.json["safeguards"], seen.headers["anthropic-beta"]) == (asked, beta)
    assert verdicts in reply.content


def test_the_workspace_is_the_admins_to_name(registry, gateway, scripted):
    registry.publish_providers(provider_at(scripted.url, "anthropic", workspace_id="wrkspc_ours"))
    registry.holder(gateway).post(*MESSAGES.call(), {"anthropic-workspace-id": "wrkspc_theirs"})
    assert scripted.seen[0].headers.get_all("anthropic-workspace-id") == ["wrkspc_ours"]


@pytest.mark.parametrize(
    ("wire", "tool", "status_without_web"),
    [
        (GEMINI, {"urlContext": {}}, 400),
        (RESPONSES, {"type": "tool_search"}, 200),
        (MESSAGES, {"type": "tool_search_tool_regex_20251119", "name": "search"}, 200),
    ],
)
def test_hosted_tools_without_shared_state_pass(ada, scripted, wire, tool, status_without_web):
    scripted.answer(wire.whole)
    assert ada.post(*wire.call(tools=[tool])).status_code == 200
    ada.change(allow_web_search=False)
    assert ada.post(*wire.call(tools=[tool])).status_code == status_without_web


def test_embeddings_are_forwarded_and_charged(ada, scripted):
    body = {"model": "text-embedding-3-small", "input": ["a"]}
    vectors = encode({"data": [{"embedding": [1.0]}], "usage": {"prompt_tokens": 1000}})
    scripted.answer(vectors)
    assert ada.post("/v1/embeddings", body).content == vectors
    assert (scripted.seen[0].path, scripted.seen[0].json) == ("/v1/embeddings", body)
    assert (ada.last.began.operation, ada.spend) == ("embed", (20, 1000))
    assert "Interactions API" in ada.post("/v1beta/interactions", {}).text


def test_the_listing_is_the_providers_own(registry, gateway, scripted):
    fetched = ("qwen3-coder:30b", "nomic-embed-text")
    registry.publish_providers(provider_at(scripted.url, "openai", fetched_models=fetched))
    listed = registry.holder(gateway).get("/v1/models").json()["data"]
    assert [model["id"] for model in listed] == ["qwen3-coder:30b"]


@pytest.mark.parametrize(("seconds", "connections"), [(1, 2), (60, 1)])
def test_a_connection_is_not_reused_past_the_providers_timeout(ada, scripted, seconds, connections):
    accepted = []
    scripted.verify_request = lambda *arrival: not accepted.append(arrival)
    scripted.answer(CHAT.whole, headers={"Keep-Alive": f"timeout={seconds}, max=100"})
    for _ in range(2):
        assert ada.post(*CHAT.call()).status_code == 200
    assert eventually(lambda: len(accepted)) == connections


@pytest.mark.parametrize(
    "text", ['{"a":1}', '{ "a" : [1] , "b":{"a":2} }', '{"b":"é,",\n"a":null\n}', '{"b":1}']
)
def test_a_member_is_removed_wherever_it_stands(text):
    expected = {name: value for name, value in json.loads(text).items() if name != "a"}
    assert json.loads(without_member(text.encode(), "a")) == expected
