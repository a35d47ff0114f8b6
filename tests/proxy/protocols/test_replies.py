"""Replies read the same wherever the network splits them, and no bytes make a reader raise."""

import json
import random
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from proxy.protocols import routes
from proxy.protocols.events import EventBuffer, split_events
from proxy.protocols.inspection import inspect_request
from proxy.protocols.reading import read_reply, read_request
from proxy.protocols.watching import watch
from tests.support.mutations import mutated
from tests.support.shared import needs_shared, shared_files
from tests.support.wire import (
    CHAT,
    GEMINI,
    INPUT_TOKENS,
    MESSAGES,
    OUTPUT_TOKENS,
    RESPONSES,
    SAMPLES,
    TEXT,
    encode,
    event,
)

SSE = "text/event-stream"
BY_NAME = {sample.name: sample for sample in SAMPLES}
each_protocol = pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)


def inspection_for(sample, *, stream=True):
    path, body = sample.call(stream=stream)
    return inspect_request(routes.match("POST", path.partition("?")[0]), encode(body))


def watched(inspection, content_type, body, cuts=()):
    """The watcher, and all that it let through."""
    watcher, edges = watch(inspection, content_type), [0, *sorted(cuts), len(body)]
    passed = b"".join(watcher.feed(body[a:b]) for a, b in pairwise(edges))
    return watcher, passed + watcher.close()


@needs_shared
@pytest.mark.parametrize("file", shared_files("traffic/*.jsonl"), ids=lambda path: path.stem)
def test_recorded_replies_read_as_expected_at_any_split(file):
    chance = random.Random(1)
    for case in map(json.loads, file.read_bytes().splitlines()):
        if case["status"] != 200:
            continue
        body, content_type = case["response_body"].encode(), case["content_type"]
        reply, expected = read_reply(file.stem, body, content_type), case["expected"]
        calls = [{"name": call.name, "arguments": call.arguments} for call in reply.tool_calls]
        assert (reply.model or None, reply.text) == (expected["model"], expected["text"]), case[
            "id"
        ]
        assert calls == expected["tool_calls"], case["id"]
        for count in ("input_tokens", "cached_input_tokens", "output_tokens"):
            assert getattr(reply.usage, count, 0) == (expected[count] or 0), case["id"]

        streamed = SSE in content_type or ":stream" in case["path"]
        inspection = inspection_for(BY_NAME[file.stem], stream=streamed)
        splits = [chance.sample(range(len(body)), min(n, len(body))) for n in (0, 1, 5, 50, 500)]
        for cuts in [*splits, range(min(len(body), 8000))]:
            watcher, passed = watched(inspection, content_type, body, cuts)
            assert passed == body, case["id"]
            assert (watcher.usage, watcher.model) == (reply.usage, reply.model), case["id"]
            assert (watcher.error, watcher.finished) == (reply.error, reply.finished), case["id"]


@each_protocol
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_a_stream_is_metered_at_every_split(sample, line_end):
    body = b"".join(sample.events).replace(b"\r\n", b"\n").replace(b"\n", line_end)
    inspection = inspection_for(sample)
    assert read_reply(sample.name, body, SSE).text == TEXT
    for cut in range(len(body)):
        watcher, passed = watched(inspection, SSE, body, [cut])
        usage = watcher.usage
        assert (passed, watcher.finished) == (body, True)
        assert (usage.input_tokens, usage.output_tokens) == (INPUT_TOKENS, OUTPUT_TOKENS)


@each_protocol
def test_a_stream_cut_before_its_last_word_is_never_finished(sample):
    for end in range(len(sample.opening) + 20):
        body = b"".join(sample.events)[:end]
        watcher, passed = watched(inspection_for(sample), SSE, body)
        assert not watcher.finished
        assert not read_reply(sample.name, body, SSE).finished
        assert body.startswith(passed)


@given(st.lists(st.sampled_from([b"\n", b"\r", b"\r\n", b"\n\n", b"data: 1", b":", b"\xe5"])))
def test_cutting_into_events_loses_no_byte(chunks):
    buffer = EventBuffer()
    events = [one for chunk in chunks for one in split_events(buffer.feed(chunk))]
    assert b"".join(events) + buffer.rest() == b"".join(chunks)


@each_protocol
@settings(max_examples=60)
@given(data=st.data())
def test_no_value_of_the_wrong_type_makes_a_reader_raise(sample, data):
    documents = [json.loads(one.partition(b"data: ")[2]) for one in sample.events if b"{" in one]
    stream = b"".join(b"data: %s\n\n" % data.draw(mutated(one)) for one in documents)
    whole = data.draw(mutated(json.loads(sample.whole)))
    inspections = [inspection_for(sample)]
    if sample is RESPONSES:
        inspections.append(inspect_request(routes.CHAT, encode(sample.call(stream=True)[1])))

    for body, content_type in ((stream, SSE), (whole, "application/json")):
        assert isinstance(read_reply(sample.name, body, content_type).text, str)
        for inspection in inspections:
            watcher, _ = watched(inspection, content_type, body)
            assert watcher.usage is None or watcher.usage.output_tokens >= 0
    assert isinstance(read_request(sample.name, data.draw(mutated(sample.request))).model, str)


def test_cumulative_cache_counts_are_not_added_twice():
    usage = {"input_tokens": 2, "cache_read_input_tokens": 1}
    start = event({"type": "message_start", "message": {"usage": usage}})
    delta = event({"type": "message_delta", "usage": usage | {"output_tokens": 5}})
    read = read_reply("messages", start + delta, SSE).usage
    assert (read.input_tokens, read.cached_input_tokens, read.output_tokens) == (3, 1, 5)


def usage_in(sample, usage, field="usage"):
    return read_reply(sample.name, encode(json.loads(sample.whole) | {field: usage})).usage


def test_cached_chat_input_is_already_in_the_count():
    details = {"cached_tokens": 80, "cache_write_tokens": 15}
    usage = usage_in(CHAT, {"prompt_tokens": 100, "prompt_tokens_details": details})
    assert (usage.input_tokens, usage.cached_input_tokens, usage.cache_write_tokens) == (
        100,
        80,
        15,
    )


def test_cache_writes_keep_their_lifetime():
    lifetimes = {"ephemeral_5m_input_tokens": 4, "ephemeral_1h_input_tokens": 6}
    usage = usage_in(MESSAGES, {"cache_creation_input_tokens": 10, "cache_creation": lifetimes})
    assert (usage.input_tokens, usage.cache_write_1h_tokens) == (10, 6)


def test_thinking_counts_as_output():
    counts = {"promptTokenCount": 1, "candidatesTokenCount": 2, "thoughtsTokenCount": 40}
    assert usage_in(GEMINI, counts, "usageMetadata").output_tokens == 42


def test_compaction_counts_although_the_totals_omit_it():
    steps = [{"type": "compaction", "input_tokens": 5000}, {"type": "message", "input_tokens": 20}]
    assert usage_in(MESSAGES, {"input_tokens": 20, "iterations": steps}).input_tokens == 5020


@pytest.mark.parametrize(
    ("sample", "failure"),
    [
        (CHAT, event({"error": {"message": "No capacity"}})),
        (RESPONSES, event({"type": "error", "message": "No capacity"})),
        (RESPONSES, event({"type": "response.failed", "response": {"error": "No capacity"}})),
        (MESSAGES, event({"type": "error", "error": {"message": "No capacity"}})),
        (GEMINI, encode({"error": {"code": 503, "message": "No capacity"}})),
    ],
)
def test_an_error_inside_a_stream_is_noticed_and_passed_on(sample, failure):
    watcher, passed = watched(inspection_for(sample), SSE, sample.opening + failure)
    assert (watcher.error, watcher.finished) == ("No capacity", False)
    assert passed == sample.opening + failure
