import json
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from proxy.rates import ASSUMED_PRICE, Override, Rates
from tests.support.gateway import RunningGateway, provider_at
from tests.support.services import eventually
from tests.support.wire import CHAT, MESSAGES, chat_reply, encode

# What the sample reply costs at the sample rates of $2.50 and $10 for a million tokens.
CALL_MICROS, CALL_TOKENS = 6000, 1500


def at_once(count, call):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


@pytest.mark.parametrize(
    ("budget", "cap"),
    [
        ({"budget_micros": CALL_MICROS * 9 + 1}, {"max_tokens": 300}),
        ({"budget_micros": CALL_MICROS * 9 + 1}, {"max_tokens": 10**12}),
        ({"budget_tokens": CALL_TOKENS * 9 + 1}, {"max_tokens": 300}),
        ({"budget_tokens": CALL_TOKENS * 9 + 1}, {}),
    ],
    ids=str,
)
def test_a_hundred_calls_at_once_spend_the_budget_and_one_call_more_at_most(
    ada, scripted, budget, cap
):
    ada.change(**budget)
    scripted.answer(CHAT.whole)

    replies = at_once(100, lambda _: ada.post(*CHAT.call(**cap)))

    assert Counter(reply.status_code for reply in replies) == {200: 10, 402: 90}
    assert len(scripted.seen) == len(ada.recorded) == 10
    assert (ada.spend, ada.reserved) == ((10 * CALL_MICROS, 10 * CALL_TOKENS), (0, 0))
    refused = next(reply for reply in replies if reply.status_code == 402)
    assert "budget" in refused.json()["error"]["message"]
    assert refused.headers["x-should-retry"] == "false"


def test_two_gateways_share_one_budget(ada, live_url, scripted):
    ada.change(budget_micros=CALL_MICROS * 10)
    scripted.answer(CHAT.whole)
    path, body = CHAT.call(max_tokens=300)

    with RunningGateway(live_url) as second:
        clients, key = [ada.gateway.http, second.http], {"x-api-key": ada.key}
        replies = at_once(40, lambda n: clients[n % 2].post(path, json=body, headers=key))

    assert Counter(reply.status_code for reply in replies) == {200: 10, 402: 30}
    assert ada.spend.micros == sum(recorded.ended.cost_micros for recorded in ada.recorded)


def test_nobody_with_money_left_is_refused_under_load(ada, scripted):
    ada.change(budget_micros=CALL_MICROS * 61)
    scripted.stream(*CHAT.events)
    replies = at_once(60, lambda _: ada.post(*CHAT.call(stream=True, max_tokens=4000)))
    assert {reply.status_code for reply in replies} == {200}
    assert (ada.spend.micros, ada.reserved) == (CALL_MICROS * 60, (0, 0))


@pytest.mark.parametrize(
    ("limit", "reason"),
    [({"budget_micros": 10_000}, "reserved"), ({"max_concurrent": 1}, "concurrency")],
)
def test_a_call_blocked_only_by_others_gets_429(registry, live_url, scripted, limit, reason):
    resume = threading.Event()
    scripted.stream(CHAT.opening, resume, CHAT.rest)
    patience = {"reservation_wait_seconds": 0.05, "slot_wait_seconds": 0.05}
    with RunningGateway(live_url, **patience) as gateway:
        ada = registry.holder(gateway, **limit)
        first = ada.post(*CHAT.call(stream=True), stream=True)

        second = ada.post(*CHAT.call(stream=True))

        assert (second.status_code, second.json()["error"]["code"]) == (429, reason)
        assert int(second.headers["retry-after"]) >= 1
        resume.set()
        first.read()
        assert ada.post(*CHAT.call(stream=True)).status_code == 200


def test_the_rate_holds_at_once_and_token_counts_have_their_own(ada, bruno, scripted):
    ada.change(requests_per_minute=5)
    scripted.answer(MESSAGES.whole)

    replies = at_once(20, lambda _: ada.post(*MESSAGES.call()))
    counts = at_once(28, lambda _: ada.post("/v1/messages/count_tokens", MESSAGES.request))

    assert Counter(reply.status_code for reply in replies) == {200: 5, 429: 15}
    refused = next(reply for reply in replies if reply.status_code == 429)
    assert refused.json()["error"]["type"] == "rate_limit_error"
    assert 1 <= int(refused.headers["retry-after"]) <= 61
    assert {reply.status_code for reply in counts} == {200}
    assert bruno.post(*MESSAGES.call()).status_code == 200


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"closed_reason": "You withdrew."}, 403, "You withdrew."),
        ({"deadline": time.time() - 1}, 403, "deadline passed"),
        ({"allowed_models": ("o3",)}, 403, "Set your tool to one of: o3"),
        ({"budget_tokens": 1}, 402, "budget"),
        ({"upstream_ids": ()}, 403, "not your fault"),
        ({"key_hash": "replaced"}, 401, "does not know this key"),
    ],
)
def test_a_change_applies_to_the_very_next_call_and_so_does_undoing_it(
    ada, scripted, change, status, words
):
    scripted.answer(CHAT.whole)
    before = {name: getattr(ada.grant, name) for name in change}
    assert ada.post(*CHAT.call()).status_code == 200

    reply = ada.change(**change).post(*CHAT.call())

    assert (reply.status_code, reply.headers["x-should-retry"]) == (status, "false")
    assert words in reply.json()["error"]["message"]
    assert len(scripted.seen) == 1
    assert ada.change(**before).post(*CHAT.call()).status_code == 200


def test_litellm_is_refused_in_ways_that_it_does_not_retry(ada):
    ada.change(budget_micros=0)
    litellm = {"user-agent": "litellm/1.81.0"}
    chat, messages = ada.post(*CHAT.call(), litellm), ada.post(*MESSAGES.call(), litellm)
    assert (chat.status_code, chat.json()["error"]["type"]) == (402, "invalid_request_error")
    assert (messages.status_code, ada.post(*MESSAGES.call()).status_code) == (400, 402)
    assert "budget" in messages.text


def test_a_refusal_is_kept_for_the_candidates_page(ada):
    ada.change(allowed_models=("o3",)).post(*CHAT.call())
    [note] = ada.registry.live.refusal_notes(ada.grant.account_id)
    assert json.loads(note)["reason"] == "model_not_allowed"


def test_spend_outlives_a_restart(registry, live_url, scripted):
    scripted.answer(CHAT.whole)
    with RunningGateway(live_url) as first:
        ada = registry.holder(first, budget_micros=CALL_MICROS)
        assert ada.post(*CHAT.call()).status_code == 200
    with RunningGateway(live_url) as ada.gateway:
        assert ada.post(*CHAT.call()).status_code == 402


def test_an_unpriced_model_is_charged_under_a_budget_until_it_has_a_price(ada, bruno, scripted):
    scripted.answer(chat_reply("home-made"))
    call = CHAT.call(model="home-made")

    ada.change(budget_micros=10**7).post(*call)
    bruno.post(*call)

    assert ada.last.ended.price_assumed
    assert ada.spend.micros == ASSUMED_PRICE.cost_micros(ada.last.ended.usage)
    assert "home-made" in ada.registry.live.shelf("unpriced")
    assert bruno.last.ended.cost_micros is None
    ada.registry.publish_providers(overrides=(Override("home-*", Rates(*[1_000_000] * 5)),))
    ada.post(*call)
    assert (ada.last.ended.cost_micros, ada.last.ended.price_assumed) == (CALL_TOKENS, False)


def test_a_reported_zero_stays_zero_and_missing_usage_is_estimated(ada, scripted):
    scripted.answer(chat_reply(prompt_tokens=0, completion_tokens=0))
    ada.post(*CHAT.call())
    assert (ada.spend, ada.last.ended.usage_estimated) == ((0, 0), False)

    scripted.answer(encode(json.loads(CHAT.whole) | {"usage": None}))
    ada.post(*CHAT.call())
    assert ada.last.ended.usage_estimated
    assert ada.spend.micros > 0


def test_the_model_chooses_among_providers_of_one_kind(registry, gateway, scripted):
    registry.publish_providers(
        provider_at(f"{scripted.url}/any", "openai", "any"),
        provider_at(f"{scripted.url}/local", "openai", "local", "", served_models=("llama*",)),
    )
    ada = registry.holder(gateway)
    scripted.answer(CHAT.whole)

    ada.post(*CHAT.call(model="llama3"))
    ada.post(*CHAT.call())

    assert [seen.path.split("/")[1] for seen in scripted.seen] == ["local", "any"]
    assert "authorization" not in scripted.seen[0].headers
    assert "for the OpenAI API" in ada.post(*MESSAGES.call()).text


def test_a_waiting_call_whose_client_leaves_is_never_forwarded(ada, scripted):
    resume = threading.Event()
    scripted.stream(CHAT.opening, resume, CHAT.rest)
    ada.change(budget_micros=CALL_MICROS * 5)
    path, body = CHAT.call(stream=True)
    first = ada.post(path, body, stream=True)

    with pytest.raises(Exception, match="timed out"):
        ada.gateway.http.post(path, json=body, headers={"x-api-key": ada.key}, timeout=0.3)
    resume.set()
    first.read()

    assert ada.post(path, body).status_code == 200
    eventually(lambda: ada.reserved == (0, 0))
    assert len(scripted.seen) == 2
