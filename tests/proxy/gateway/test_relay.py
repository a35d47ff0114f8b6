"""Bytes, streams and endings."""

import gzip
import itertools
import json
import socket
import threading
import time

import httpx
import pytest

from proxy.protocols.watching import StreamWatcher
from tests.support.gateway import PROVIDER_KEY, RunningGateway, provider_at
from tests.support.scripted import DROP, SSE, Script
from tests.support.services import eventually, free_port
from tests.support.wire import (
    CHAT,
    GEMINI,
    INPUT_TOKENS,
    MESSAGES,
    OUTPUT_TOKENS,
    chat_reply,
    encode,
    event,
)

NEVER = threading.Event()


def read_exactly(chunks, size):
    received = b""
    while len(received) < size:
        received += next(chunks)
    return received


def test_events_pass_as_they_arrive_and_the_request_is_recorded_first(ada, scripted, sample):
    first, second = threading.Event(), threading.Event()
    scripted.stream(first, sample.opening, second, sample.rest)

    reply = ada.post(*sample.call(stream=True), stream=True)
    assert reply.headers["x-accel-buffering"] == "no"
    assert [recorded.ended for recorded in ada.recorded] == [None]
    first.set()
    chunks = reply.iter_bytes()
    assert read_exactly(chunks, len(sample.opening)) == sample.opening
    second.set()
    assert b"".join(chunks) == sample.rest


def test_the_reply_is_recorded_before_its_last_event_is_sent(ada, scripted, sample):
    scripted.stream(*sample.events, NEVER)
    whole = b"".join(sample.events)

    reply = ada.post(*sample.call(stream=True), stream=True)
    assert read_exactly(reply.iter_bytes(), len(whole)) == whole

    [recorded] = ada.recorded
    assert (recorded.ended.outcome, recorded.reply) == ("completed", whole)


def test_events_that_need_no_reading_go_round_the_watcher_and_are_recorded(
    ada, scripted, monkeypatch
):
    fed, feed = [], StreamWatcher.feed
    monkeypatch.setattr(
        StreamWatcher, "feed", lambda it, chunk: fed.append(chunk) or feed(it, chunk)
    )
    words = [event({"choices": [{"index": 0, "delta": {"content": f"w{n} "}}]}) for n in range(5)]
    turns = [threading.Event() for _ in words]
    scripted.stream(CHAT.opening, *itertools.chain(*zip(turns, words, strict=True)), NEVER)

    reply = ada.post(*CHAT.call(stream=True), stream=True)
    chunks = reply.iter_bytes()
    read_exactly(chunks, len(CHAT.opening))
    for turn, word in zip(turns, words, strict=True):
        turn.set()
        assert read_exactly(chunks, len(word)) == word
    reply.close()

    assert ada.last.reply == CHAT.opening + b"".join(words)
    assert b"".join(fed) == CHAT.opening


def test_a_stream_whose_events_come_one_by_one_is_metered(ada, scripted, sample):
    scripted.script = Script((time.sleep(0.02) or one for one in sample.events), SSE)
    assert ada.post(*sample.call(stream=True)).content == b"".join(sample.events)
    assert (ada.last.ended.outcome, ada.last.reply) == ("completed", b"".join(sample.events))
    assert ada.spend.tokens == INPUT_TOKENS + OUTPUT_TOKENS


def test_a_stream_sent_a_byte_at_a_time_arrives_whole(ada, scripted, sample):
    whole = b"".join(sample.events)
    scripted.stream(*(whole[i : i + 1] for i in range(len(whole))))
    assert ada.post(*sample.call(stream=True)).content == whole
    assert ada.spend.tokens == INPUT_TOKENS + OUTPUT_TOKENS


@pytest.mark.parametrize("content_type", [SSE, "text/plain"])
def test_comments_and_very_long_events_are_relayed(ada, scripted, content_type):
    long = event({"choices": [{"index": 0, "delta": {"content": "x" * 3_000_000}}]})
    steps = [b": ping\n\n", CHAT.opening, long, b": ping\n\n", CHAT.rest]
    scripted.answer(*steps, content_type=content_type)
    assert ada.post(*CHAT.call(stream=True)).content == b"".join(steps)
    assert ada.last.ended.outcome == "completed"


def test_usage_that_the_client_did_not_ask_for_is_metered_and_withheld(ada, scripted):
    scripted.stream(*CHAT.events)

    reply = ada.post(CHAT.path, CHAT.request | {"stream": True})

    assert scripted.seen[0].json["stream_options"] == {"include_usage": True}
    assert reply.content == b"".join(CHAT.events[:-2] + CHAT.events[-1:])
    assert b"stream_options" not in ada.last.request
    assert not ada.last.ended.usage_estimated


def test_geminis_array_stream_passes_as_it_arrives(ada, scripted):
    first, second = (one.removeprefix(b"data: ").strip() for one in GEMINI.events)
    resume = threading.Event()
    scripted.answer(b"[" + first, resume, b",\r\n" + second + b"]")
    path, body = GEMINI.call(stream=True)

    chunks = ada.post(path.removesuffix("?alt=sse"), body, stream=True).iter_bytes()

    assert read_exactly(chunks, len(first) + 1) == b"[" + first
    resume.set()
    assert b"".join(chunks) == b",\r\n" + second + b"]"
    assert ada.spend.tokens == INPUT_TOKENS + OUTPUT_TOKENS


def test_blank_lines_that_keep_a_plain_call_alive_pass_at_once(ada, scripted):
    resume = threading.Event()
    scripted.answer(b"\n \n", resume, CHAT.whole)
    chunks = ada.post(*CHAT.call(), stream=True).iter_bytes()
    assert next(chunks) == b"\n \n"
    resume.set()
    assert b"".join(chunks) == CHAT.whole


def test_hanging_up_on_a_stream_cancels_it_and_charges_an_estimate(ada, scripted, sample):
    scripted.stream(sample.opening, NEVER)
    reply = ada.post(*sample.call(stream=True), stream=True)
    read_exactly(reply.iter_bytes(), len(sample.opening))

    reply.close()

    assert scripted.seen[0].hung_up.wait(20)
    ended = ada.last.ended
    assert (ended.outcome, ended.usage_estimated) == ("cancelled", True)
    assert ada.last.reply == sample.opening
    assert ended.usage.output_tokens > 1
    assert ada.spend.micros == ended.cost_micros > 0
    assert ada.reserved == (0, 0)


def send_by_hand(holder, path, body):
    client = socket.socket()
    client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    client.connect(("127.0.0.1", holder.gateway.port))
    head = f"POST {path} HTTP/1.1\r\nhost: x\r\nx-api-key: {holder.key}\r\ncontent-length: "
    client.sendall(b"%s%d\r\n\r\n%s" % (head.encode(), len(encode(body)), encode(body)))
    return client


def test_hanging_up_before_the_first_byte_cancels_a_stream(ada, scripted):
    scripted.stream(*CHAT.events, gate=NEVER)
    with send_by_hand(ada, *CHAT.call(stream=True)):
        eventually(lambda: scripted.seen)
    assert scripted.seen[0].hung_up.wait(20)
    assert ada.last.ended.outcome == "cancelled"
    assert ada.spend.tokens > 0


def test_a_plain_call_whose_client_left_is_finished_and_charged_in_full(ada, scripted):
    resume = threading.Event()
    scripted.answer(CHAT.whole, gate=resume)
    with send_by_hand(ada, *CHAT.call()):
        eventually(lambda: scripted.seen)
    assert not scripted.seen[0].hung_up.wait(0.2)
    resume.set()
    assert (ada.last.reply, ada.last.ended.usage_estimated) == (CHAT.whole, False)


def test_a_slow_client_pauses_the_provider(ada, scripted):
    filler = event({"model": "gpt-4o", "choices": [{"delta": {"content": "x" * 60_000}}]})
    scripted.script = Script(itertools.repeat(filler), SSE)

    def has_stalled():
        before = scripted.seen[0].sent_bytes
        time.sleep(0.3)
        return before and scripted.seen[0].sent_bytes == before

    with send_by_hand(ada, *CHAT.call(stream=True)):
        eventually(has_stalled, tolerating=IndexError)
        assert ada.recorded[0].ended is None

    assert ada.last.ended.outcome == "cancelled"
    # Most of this sat in the kernel's buffers, not the gateway's.
    assert len(ada.last.reply) < 16 * 2**20


def test_a_plain_reply_that_breaks_off_is_a_502(ada, scripted, sample):
    scripted.answer(sample.whole[:80], DROP)
    reply = ada.post(*sample.call())
    assert reply.status_code == 502
    assert (ada.last.ended.outcome, ada.last.reply) == ("truncated", sample.whole[:80])


def test_an_array_stream_that_breaks_off_aborts_the_connection(ada, scripted):
    scripted.answer(b'[{"candidates":[]}')
    with pytest.raises(httpx.RemoteProtocolError):
        ada.post(GEMINI.path.replace(":generate", ":streamGenerate"), GEMINI.request)
    assert ada.last.ended.outcome == "truncated"


def test_an_error_inside_a_stream_is_relayed_and_recorded_with_the_usage_seen(ada, scripted):
    error = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    scripted.stream(MESSAGES.opening, event(error, named=True))

    reply = ada.post(*MESSAGES.call(stream=True))

    assert reply.content == MESSAGES.opening + event(error, named=True)
    ended = ada.last.ended
    assert (ended.outcome, ended.error) == ("provider_error", "Overloaded")
    assert ended.usage.input_tokens == INPUT_TOKENS


def test_a_providers_error_passes_with_its_wait_and_costs_nothing(ada, scripted):
    body = b'{"error": {"message": "Slow down"}}'
    scripted.answer(body, status=429, headers={"Retry-After": "7"})
    reply = ada.post(*CHAT.call(stream=True))
    assert (reply.status_code, reply.content, reply.headers["retry-after"]) == (429, body, "7")
    assert (ada.last.ended.status, ada.last.ended.error) == (429, "Slow down")
    assert ada.spend == ada.reserved == (0, 0)


@pytest.mark.parametrize("status", [200, 404])
def test_a_compressed_reply_loses_its_encoding_header(ada, scripted, status):
    scripted.answer(gzip.compress(CHAT.whole), status=status, headers={"Content-Encoding": "gzip"})
    reply = ada.post(*CHAT.call())
    assert "content-encoding" not in reply.headers
    assert reply.content == ada.last.reply == CHAT.whole


@pytest.mark.parametrize(("status", "stream"), [(400, False), (200, False), (200, True)])
def test_an_error_that_quotes_the_providers_key_is_scrubbed(ada, scripted, status, stream):
    masked = f"{PROVIDER_KEY[:8]}****{PROVIDER_KEY[-4:]}"
    error = {"error": {"message": f"Bad header {PROVIDER_KEY}, also {masked}"}}
    body = event(error) if stream else encode(error)
    options = {"content_type": SSE} if stream else {}
    scripted.answer(body[:45], body[45:], status=status, **options)

    reply = ada.post(*CHAT.call(stream=stream))

    for text in (reply.text, ada.last.reply.decode(), ada.last.ended.error):
        assert "Bad header [provider key], also [provider key]" in text


@pytest.mark.parametrize(
    ("status", "message", "problem"),
    [
        (401, f"Incorrect API key: {PROVIDER_KEY}", "key_refused"),
        (400, "API key not valid. Please pass a valid API key.", "key_refused"),
        (429, "insufficient_quota", "out_of_credit"),
        (400, "Your credit balance is too low", "out_of_credit"),
        (402, "Add credit", "out_of_credit"),
    ],
)
def test_a_failing_account_raises_an_alert_until_a_call_succeeds(
    registry, gateway, scripted, status, message, problem
):
    name = f"account-{status}-{problem}"
    registry.publish_providers(provider_at(scripted.url, "openai", name))
    ada = registry.holder(gateway)
    scripted.answer(encode({"error": {"message": message}}), status=status)

    reply = ada.post(*CHAT.call())

    assert (reply.status_code, reply.headers["x-should-retry"]) == (403, "false")
    assert "not your fault" in reply.text
    assert PROVIDER_KEY not in f"{reply.text}{ada.last}"
    assert json.loads(registry.live.get("health", name))["problem"] == problem
    scripted.answer(CHAT.whole)
    ada.post(*CHAT.call())
    assert registry.live.get("health", name) is None


def test_an_error_that_quotes_the_candidates_code_raises_no_alert(registry, gateway, scripted):
    registry.publish_providers(provider_at(scripted.url, "openai", "quoting"))
    error = {"message": "Bad tool call", "failed_generation": "raise Error('Insufficient funds')"}
    scripted.answer(body := encode({"error": error}), status=400)

    reply = registry.holder(gateway).post(*CHAT.call())

    assert (reply.status_code, reply.content) == (400, body)
    assert registry.live.get("health", "quoting") is None


def test_only_a_run_of_dropped_connections_raises_an_alert(registry, gateway, scripted):
    registry.publish_providers(provider_at(scripted.url, "openai", "dropping"))
    ada = registry.holder(gateway)
    scripted.answer(gate=DROP)

    for calls in (1, 2, 3):
        assert ada.post(*CHAT.call()).status_code == 502
        assert len(scripted.seen) == calls
        assert bool(registry.live.get("health", "dropping")) == (calls == 3)


def test_an_unreachable_provider_is_named_without_its_address(registry, gateway):
    port = free_port()
    registry.publish_providers(provider_at(f"http://127.0.0.1:{port}", "gemini"))
    ada = registry.holder(gateway, budget_micros=1_000_000)

    reply = ada.post(*GEMINI.call())

    assert reply.status_code == 502
    assert "could not be reached" in reply.json()["error"]["message"]
    assert PROVIDER_KEY not in reply.text
    assert str(port) not in reply.text
    assert ada.last.ended.outcome == "unreachable"
    assert ada.spend == ada.reserved == (0, 0)


def test_a_redirect_is_not_followed(ada, scripted):
    scripted.answer(status=307, headers={"Location": f"{scripted.url}/elsewhere"})
    assert ada.post(*CHAT.call()).status_code == 502
    assert len(scripted.seen) == 1


@pytest.mark.parametrize("content", [rb"\u0000", rb"\ud83d"])
def test_nul_and_half_an_emoji_are_forwarded_and_recorded(ada, scripted, content):
    body = encode(CHAT.request).replace(b"How?", content)
    answer = chat_reply(model="MODEL").replace(b"MODEL", content)
    scripted.answer(answer)
    assert ada.post(CHAT.path, body).content == answer
    assert (scripted.seen[0].body, ada.last.request, ada.last.reply) == (body, body, answer)


def test_only_silence_beyond_the_limit_ends_a_call(registry, live_url, scripted):
    resume = threading.Event()
    with RunningGateway(live_url, silence_seconds=1, beat_seconds=0.05) as impatient:
        ada = registry.holder(impatient)
        scripted.stream(CHAT.opening, resume, CHAT.events[2], NEVER)
        reply = ada.post(*CHAT.call(stream=True), stream=True)
        threading.Timer(0.2, resume.set).start()

        assert reply.read().startswith(CHAT.opening + CHAT.events[2])
        assert "stalled" in reply.text
        assert ada.last.ended.outcome == "truncated"


def test_an_endless_reply_is_cut_at_the_limit(registry, live_url, scripted):
    scripted.script = Script(itertools.repeat(b"data: " + b"x" * 10_000), SSE)
    with RunningGateway(live_url, max_reply_bytes=100_000) as strict:
        assert "too large" in registry.holder(strict).post(*CHAT.call(stream=True)).text
