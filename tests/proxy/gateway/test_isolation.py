"""One provider account serves everybody, so what crosses the gateway is checked."""

import gzip
import threading
import zlib

import pytest
import zstandard

from tests.support.gateway import PROVIDER_KEY
from tests.support.wire import CHAT, GEMINI, MESSAGES, RESPONSES, encode


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("GET", "/v1/responses/resp_1"),
        ("DELETE", "/v1/responses/resp_1"),
        ("GET", "/v1/chat/completions"),
        ("POST", "/v1/files"),
        ("POST", "/v1/messages/batches"),
        ("POST", "/api/openai-proxy/v1/conversations"),
        ("POST", "/v1/responses/%2e%2e/files"),
        ("POST", "/v1beta/cachedContents"),
        ("POST", "/v1beta/models/..%2Ffiles%2Fx:generateContent"),
        ("POST", "/v1beta/models/gemini:batchGenerateContent"),
        ("POST", "/chat/completions"),
    ],
)
def test_unlisted_routes_are_not_forwarded(ada, scripted, method, path):
    reply = ada.gateway.http.request(method, path, json={}, headers={"x-api-key": ada.key})
    assert reply.status_code == 404
    assert "base URL" in reply.json()["error"]["message"]
    assert not scripted.seen


def test_a_websocket_is_told_to_use_http(ada):
    upgrade = {"connection": "Upgrade", "upgrade": "websocket"}
    assert ada.get("/v1/responses", upgrade).status_code == 426


@pytest.mark.parametrize("key", ["hk-unknown", "sk-personal", ""])
def test_an_unknown_key_gets_401_in_the_protocols_shape(ada, scripted, sample, key):
    reply = ada.gateway.http.post(sample.path, json=sample.request, headers={"x-api-key": key})
    error = reply.json()["error"]
    assert reply.status_code == 401
    assert error.get("type", error.get("status")) in ("authentication_error", "UNAUTHENTICATED")
    assert (reply.json().get("type") == "error") == (sample is MESSAGES)
    assert not scripted.seen


def test_account_headers_cross_in_neither_direction_and_protocol_headers_do(ada, scripted):
    private = ("cookie", "set-cookie", "openai-organization", "openai-project")
    private += ("anthropic-organization-id", "anthropic-workspace-id", "anthropic-user-profile-id")
    private += ("x-goog-user-project", "anthropic-ratelimit-tokens-remaining", "x-ratelimit-limit")
    private = dict.fromkeys(private, "private=1")
    scripted.answer(MESSAGES.whole, headers=private | {"request-id": "req_1"})
    protocol = {"anthropic-beta": "context-management-1,x", "anthropic-version": "2099-01-01"}
    sent = private | protocol | {"x-api-key": "sk-ant-private"}

    for _ in range(2):
        reply = ada.post("/v1/messages?beta=true&private=1", MESSAGES.request, sent)

    seen = scripted.seen[-1]
    assert "private" not in f"{seen.path}{seen.headers}{reply.headers}{ada.recorded}"
    assert ada.key not in f"{seen.headers}{ada.recorded}"
    assert seen.path == "/v1/messages?beta=true"
    assert seen.headers.get_all("x-api-key") == [PROVIDER_KEY]
    assert {name: seen.headers[name] for name in protocol} == protocol
    assert reply.headers["request-id"] == "req_1"


def test_a_key_in_the_query_goes_no_further(ada, scripted):
    scripted.answer(GEMINI.whole)
    path = GEMINI.path.replace("v1beta", "v1")
    assert ada.gateway.http.post(f"{path}?key={ada.key}", json=GEMINI.request).status_code == 200
    assert scripted.seen[0].path == ada.last.began.path == path


@pytest.mark.parametrize(
    ("path", "fields"),
    [
        ("/v1/responses", {"previous_response_id": "resp_1"}),
        ("/v1/responses", {"input": [{"id": "msg_1"}]}),
        ("/v1/responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}),
        ("/v1/responses/compact", {"previous_response_id": "resp_1"}),
        ("/v1/responses/input_tokens", {"previous_response_id": "resp_1"}),
        ("/api/openai-proxy/v1/responses", {"previous_response_id": "resp_1"}),
        ("/v1/chat/completions", {"previous_response_id": "resp_1"}),
    ],
)
def test_stored_state_is_open_only_to_the_key_that_made_it(ada, bruno, scripted, path, fields):
    scripted.answer(RESPONSES.whole)
    ada.post(*RESPONSES.call())

    refused = bruno.post(path, RESPONSES.request | fields)

    assert (refused.status_code, len(scripted.seen)) == (403, 1)
    assert ada.post(path, RESPONSES.request | fields).status_code == 200


def test_an_id_can_be_used_as_soon_as_it_is_seen(ada, scripted):
    scripted.stream(RESPONSES.opening, threading.Event())
    first = ada.post(*RESPONSES.call(stream=True), stream=True)
    chunks = first.iter_bytes()
    assert b"resp_1" in next(chunks)
    scripted.answer(RESPONSES.whole)
    assert ada.post(*RESPONSES.call(previous_response_id="resp_1")).status_code == 200
    first.close()


@pytest.mark.parametrize(
    "body",
    [
        b'{"model":"openai/gpt-4o"}',
        b'{"model":"GPT-4O"}',
        b'{"model":"o1","model":"gpt-4o"}',
        b'{"model":"gpt-4o","mod\\u0065l":"o1"}',
        b'{"model":"gpt-4o","Model":"o1"}',
        b'{"model":"gpt-4o","models":["o1"]}',
        b'{"model":"gpt-4o","fallbacks":[{"model":"o1"}]}',
        b'{"model":"dear"}',
    ],
)
def test_nothing_gets_round_the_allowlist(ada, scripted, body):
    ada.change(allowed_models=("gpt-4o",), model_aliases={"dear": "o1"})
    assert ada.post(CHAT.path, body).status_code in (400, 403)
    assert not scripted.seen


def test_an_alias_changes_the_model_and_no_other_byte(ada, scripted):
    ada.change(allowed_models=("gpt-4o",), model_aliases={"hermes": "gpt-4o"})
    body = '{ "messages":[{"model":"hermes","content":"é\\u00e9"}],\n"model" : "%s", "x":1.50}'
    ada.post(CHAT.path, (body % "hermes").encode())
    assert scripted.seen[0].body == (body % "gpt-4o").encode()
    assert (ada.last.began.model_requested, ada.last.began.model_sent) == ("hermes", "gpt-4o")


def test_web_search_is_allowed_unless_switched_off(ada, scripted):
    scripted.answer(RESPONSES.whole)
    call = RESPONSES.call(tools=[{"type": "web_search"}])
    assert ada.post(*call).status_code == 200
    message = ada.change(allow_web_search=False).post(*call).json()["error"]["message"]
    assert 'web_search = "disabled"' in message


PACKERS = {"gzip": gzip.compress, "deflate": zlib.compress, "zstd": zstandard.compress}


@pytest.mark.parametrize("encoding", PACKERS)
def test_compressed_requests_are_read_under_the_size_limit(ada, scripted, encoding):
    pack, headers, body = PACKERS[encoding], {"content-encoding": encoding}, encode(CHAT.request)
    scripted.answer(CHAT.whole)

    assert ada.post(CHAT.path, pack(body), headers).status_code == 200
    assert ada.post(CHAT.path, pack(b" " * (32 * 2**20 + 1)), headers).status_code == 413
    assert ada.post(CHAT.path, b"not compressed", headers).status_code == 400

    [seen] = scripted.seen
    assert seen.body == ada.last.request == body
    assert "content-encoding" not in seen.headers


def test_the_size_limit_is_exact_with_or_without_a_declared_length(ada, scripted):
    scripted.answer(CHAT.whole)
    largest = encode(CHAT.request).ljust(32 * 2**20)
    key = {"x-api-key": ada.key}

    assert ada.post(CHAT.path, largest).status_code == 200
    assert ada.post(CHAT.path, largest + b" ").status_code == 413
    unsized = ada.gateway.http.post(CHAT.path, content=iter([largest, b" "]), headers=key)
    assert "larger than 32 MB" in unsized.text


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"", "not valid JSON"),
        (b'{"model":', "not valid JSON"),
        (b"\xff\xfe{}", "not valid JSON"),
        (b"[]", "JSON object"),
        (b'{"messages":[]}', "names no model"),
        (b'{"model":["gpt-4o"]}', "model's name"),
        (b'{"model":"gpt-4o","stream":"yes"}', "true or false"),
        (b'{"model":"gpt-4o","x":' + b"[" * 100_000 + b"]" * 100_000 + b"}", "nested"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_body_is_refused_with_its_cause(ada, scripted, body, words):
    reply = ada.post(CHAT.path, body)
    assert reply.status_code == 400
    assert words in reply.json()["error"]["message"]
    assert not scripted.seen
