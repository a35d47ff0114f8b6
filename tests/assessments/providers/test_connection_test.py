import json
import socket
from contextlib import closing

import pytest

from assessments.providers import connection_test
from assessments.providers.connection_test import check_endpoint
from proxy.protocols.endpoints import Endpoint
from tests.assessments.llm.scripted import ScriptedModel
from tests.assessments.outbox.receivers import closed_port, http_receiver

KEY = "sk-sample-0123456789wxyz"


def check_provider(kind, base_url, *key_and_model):
    return check_endpoint(Endpoint(kind=kind, base_url=base_url), *key_and_model)


@pytest.fixture
def provider():
    with http_receiver() as server:
        yield server


@pytest.mark.parametrize(
    ("kind", "reply", "path", "header"),
    [
        ("openai", {"data": [{"id": "m"}]}, "/models", "authorization"),
        ("anthropic", {"data": [{"id": "m"}]}, "/v1/models", "x-api-key"),
        ("gemini", {"models": [{"name": "models/m"}]}, "/v1beta/models", "x-goog-api-key"),
    ],
)
def test_each_kind_lists_its_models(provider, kind, reply, path, header):
    provider.answer(200, reply)
    found = check_provider(kind, provider.url + "/", KEY)
    assert (found.ok, found.models) == (True, ["m"])
    assert provider.requests[0].path.partition("?")[0] == path
    assert provider.requests[0].headers[header].endswith(KEY)


def test_a_named_model_is_asked_for_a_few_tokens(provider):
    provider.answer(200, {"content": []})
    assert check_provider("anthropic", provider.url, KEY, "small").ok
    assert json.loads(provider.requests[0].body)["model"] == "small"


@pytest.mark.parametrize(
    ("status", "reply", "cause"),
    [
        (401, {"error": {"message": f"Incorrect API key provided: {KEY}."}}, "key"),
        (401, {"error": {"message": "Incorrect API key provided: sk-sa***wxyz."}}, "key"),
        (400, {"error": {"message": "API key not valid. Please pass a valid API key."}}, "key"),
        (403, {"error": "region"}, "forbidden"),
        (429, {"error": {"code": "insufficient_quota", "message": "No quota"}}, "credit"),
        (400, {"error": {"message": "Your credit balance is too low"}}, "credit"),
        (429, {"error": {"message": "Slow down"}}, "rate"),
        (404, {"error": {"message": "The model `small` does not exist"}}, "model"),
        (
            429,
            {"error": {"message": "Quota exceeded: check your plan and billing details"}},
            "rate",
        ),
        (404, {"error": {"code": "DeploymentNotFound", "message": "No such thing"}}, "model"),
        (400, {"error": {"message": "API key expired. Please renew the API key."}}, "key"),
        (200, {"Output": {"__type": "UnknownOperationException"}}, "url"),
        (404, b"Not found", "url"),
        (200, b"<html>Welcome</html>", "url"),
        (301, b"", "url"),
        (503, b"\xff", "provider"),
    ],
)
def test_the_cause_is_named_and_the_key_is_not(provider, status, reply, cause):
    provider.answer(status, reply)
    found = check_provider("openai", provider.url, KEY, "small")
    assert found.cause == cause
    assert "wxyz" not in found.message


@pytest.mark.parametrize(("name", "protocol"), [("gpt-5.6", "chat"), ("gpt-5.5-pro", "responses")])
def test_reasoning_and_responses_only_models_pass(name, protocol):
    with closing(ScriptedModel()) as model:
        model.say("OK")
        assert check_provider("openai", f"{model.url}/v1", KEY, name).ok
    assert model.seen[-1].protocol == protocol


def test_failures_before_any_answer(provider, monkeypatch):
    with closed_port() as port:
        assert check_provider("openai", f"http://127.0.0.1:{port}", KEY).cause == "unreachable"
    assert check_provider("openai", "no scheme", KEY).cause == "url"
    assert check_provider("openai", provider.url, "sk-é\n").cause == "key"
    with socket.create_server(("127.0.0.1", 0)) as silent:
        monkeypatch.setattr(connection_test, "TIMEOUT_SECONDS", 0.05)
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        assert check_provider("openai", url, KEY).cause == "timeout"

    def unknown(*args, **kwargs):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", unknown)
    assert check_provider("openai", "http://provider.test", KEY).cause == "dns"
