"""Real providers' replies and real tools' requests, through the gateway."""

import json

import pytest

from tests.support.shared import needs_shared, shared_files

pytestmark = needs_shared

CONNECTION_HEADERS = {"host", "content-length", "connection", "transfer-encoding"}


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def pieces(body, count=7):
    size = len(body) // count + 1
    return [body[start : start + size] for start in range(0, len(body), size)]


def asks_for_no_usage(path, request):
    options = request.get("stream_options") or {}
    return "/chat/" in path and request.get("stream") and not options.get("include_usage")


def check_passed_through(path, sent, answered, seen, reply):
    if asks_for_no_usage(path, request := json.loads(sent)):
        assert seen.json == request | {"stream_options": {"include_usage": True}}
        events = answered.split(b"\n\n")
        kept = [e for e in events if not (b'"choices":[]' in e and b'"prompt_tokens"' in e)]
        assert reply.content == b"\n\n".join(kept)
    else:
        assert seen.body == sent
        assert reply.content == answered


@pytest.mark.parametrize("file", shared_files("traffic/*.jsonl"), ids=lambda path: path.stem)
def test_plain_requests_pass_unchanged_and_are_metered(file, ada, scripted, subtests):
    for case in filter(lambda case: case["plain"], lines(file)):
        with subtests.test(case["id"]):
            sent, answered = case["request_body"].encode(), case["response_body"].encode()
            options = {"content_type": case["content_type"], "status": case["status"]}
            scripted.answer(*pieces(answered), **options)

            reply = ada.post(case["path"], sent)

            if case["status"] == 401:
                assert "not your fault" in reply.text
                continue
            assert reply.status_code == case["status"], reply.text
            check_passed_through(case["path"], sent, answered, scripted.seen[-1], reply)
            recorded, expected = ada.last, case["expected"]
            assert (recorded.request, recorded.reply) == (sent, answered)
            if expected["input_tokens"] is not None:
                usage = recorded.ended.usage
                assert not recorded.ended.usage_estimated
                assert usage.input_tokens == expected["input_tokens"]
                assert usage.output_tokens == (expected["output_tokens"] or 0)
                assert usage.cached_input_tokens == (expected["cached_input_tokens"] or 0)
                assert recorded.ended.model == (expected["model"] or "")


@pytest.mark.parametrize("file", shared_files("captures/*.jsonl"), ids=lambda path: path.stem)
def test_every_call_of_a_real_tool_is_admitted(file, ada, scripted):
    ada.change(budget_micros=20_000_000, requests_per_minute=600, max_concurrent=32)
    calls = [call for call in lines(file) if call["method"] == "POST"]
    for call in calls:
        sent, answered = call["request_body"].encode(), call["response_body"].encode()
        content_type = call["response_headers"]["content-type"]
        scripted.answer(*pieces(answered), content_type=content_type, status=call["status"])
        headers = {
            name.lower(): value.replace("hk-sample" + "0" * 28, ada.key)
            for name, value in call["request_headers"].items()
            if name.lower() not in CONNECTION_HEADERS
        }

        reply = ada.gateway.http.post(call["path"], content=sent, headers=headers)

        assert reply.status_code == call["status"], reply.text
        seen = scripted.seen[-1]
        check_passed_through(call["path"], sent, answered, seen, reply)
        assert seen.path == call["path"]
        for name in headers.keys() & {"user-agent", "anthropic-beta", "anthropic-version"}:
            assert seen.headers[name] == headers[name]
    assert [e.ended.outcome == "completed" for e in ada.recorded] == [
        call["status"] == 200 for call in calls
    ]
