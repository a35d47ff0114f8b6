"""Short-lived tokens, from each cloud's own library and a token service on loopback."""

import base64
import json
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl

import jwt
import pytest
import trustme
from aws_bedrock_token_generator import provide_token
from botocore.credentials import Credentials

from assessments.providers.connection_test import check_endpoint
from proxy import credentials
from tests.support.gateway import provider_at
from tests.support.services import eventually, free_port
from tests.support.wire import MESSAGES


class TokenService(BaseHTTPRequestHandler):
    def do_GET(self):
        tenant = f"{self.server.url}/sample-tenant"
        endpoints = {
            f"{name}_endpoint": f"{tenant}/oauth2/v2.0/{name}"
            for name in ("token", "authorization")
        }
        self.reply(200, {"issuer": f"{tenant}/v2.0", **endpoints})

    def do_POST(self):
        service = self.server
        service.forms.append(
            dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        )
        service.may_answer.wait()
        token = {
            "access_token": f"sample-token-{len(service.forms)}",
            "expires_in": 3600,
            "token_type": "Bearer",
        }
        refusal = {"error": "invalid_grant", "error_description": "No sample-robot here."}
        self.reply(*((400, refusal) if service.refuses else (200, token)))

    def reply(self, status, body):
        text = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *arguments):
        pass


@pytest.fixture(autouse=True)
def service(monkeypatch, tmp_path, registry, scripted):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("localhost").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "ca.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), TokenService) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.url = f"https://localhost:{server.server_port}"
        server.forms, server.refuses, server.may_answer = [], False, threading.Event()
        server.may_answer.set()
        monkeypatch.setattr(credentials, "GOOGLE_TOKEN_URL", f"{server.url}/token")
        monkeypatch.setattr(credentials, "ENTRA_AUTHORITY", server.url)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        scripted.answer(MESSAGES.whole)
        yield server
        # Before the addresses are put back, so that nothing is left to renew.
        registry.publish_providers(provider_at(scripted.url, "openai"))
        time.sleep(0.15)
        server.may_answer.set()
        server.shutdown()
    credentials._source.cache_clear()


@pytest.fixture
def add(registry, gateway, scripted):
    def publish(name, given):
        settings = {"service": name, "region": "eu-west-1", "project": "sample-project"}
        provider = provider_at(scripted.url, "anthropic", api_key=json.dumps(given), **settings)
        registry.publish_providers(provider)
        holder = registry.holder(gateway)
        holder.test_connection = lambda: check_endpoint(provider, json.dumps(given), "claude-x")
        return holder

    return publish


def service_account(**fields):
    key = trustme.CA(key_type=trustme.KeyType.RSA).private_key_pem.bytes().decode()
    return {"client_email": "robot@sample.invalid", "private_key": key, **fields}


PRINCIPAL = {"tenant": "sample-tenant", "appId": "sample-app", "password": "sample-secret"}


def sent(scripted, header="authorization"):
    return [seen.headers[header] for seen in scripted.seen]


def test_a_bedrock_key_is_made_from_aws_credentials(add, scripted):
    holder = add(
        "bedrock", {"AccessKeyId": "SAMPLE", "SecretAccessKey": "secret", "SessionToken": "t"}
    )
    assert holder.post(*MESSAGES.call()).status_code == 200
    explicit = SimpleNamespace(load=lambda: Credentials("SAMPLE", "secret", "t"))
    ours, theirs = (
        dict(parse_qsl(base64.b64decode(key.partition("bedrock-api-key-")[2]).decode()))
        for key in (*sent(scripted), provide_token("eu-west-1", explicit))
    )
    # The time, and so the signature, may differ by a second.
    of_the_moment = {"X-Amz-Date": "", "X-Amz-Signature": "", "X-Amz-Credential": ""}
    assert ours | of_the_moment == theirs | of_the_moment
    assert ours["X-Amz-Credential"].endswith("/eu-west-1/bedrock/aws4_request")


def test_a_service_account_signs_in_once_and_not_where_its_file_says(add, scripted, service):
    holder = add("vertex", service_account(token_uri=f"{scripted.url}/elsewhere"))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: holder.post(*MESSAGES.call()), range(8)))
    assert sent(scripted) == ["Bearer sample-token-1"] * 8
    [form] = service.forms
    claims = jwt.decode(form["assertion"], options={"verify_signature": False})
    assert (claims["iss"], claims["scope"]) == ("robot@sample.invalid", credentials.GOOGLE_SCOPE)


def test_a_service_principal_signs_in(add, scripted, service):
    add("foundry", PRINCIPAL).post(*MESSAGES.call())
    assert (sent(scripted), sent(scripted, "x-api-key")) == (["Bearer sample-token-1"], [None])
    asked = {"client_secret": "sample-secret", "scope": "https://ai.azure.com/.default"}
    assert asked.items() <= service.forms[0].items()


def test_a_token_is_got_and_renewed_with_no_call_waiting(add, scripted, service, monkeypatch):
    holder = add("vertex", service_account())
    eventually(lambda: service.forms)
    holder.post(*MESSAGES.call())

    service.may_answer.clear()
    monkeypatch.setattr(credentials, "time", SimpleNamespace(time=lambda: time.time() + 2000))
    eventually(lambda: len(service.forms) == 2)
    holder.post(*MESSAGES.call())
    assert sent(scripted) == ["Bearer sample-token-1"] * 2

    service.may_answer.set()
    eventually(lambda: holder.post(*MESSAGES.call()) and "token-1" not in sent(scripted)[-1])


def test_a_token_that_the_cloud_refuses_is_replaced(add, scripted, monkeypatch):
    monkeypatch.setattr(credentials, "RETRY_SECONDS", 0)
    holder = add("foundry", PRINCIPAL)
    scripted.answer(b'{"error": {"message": "Expired"}}', status=401)
    eventually(lambda: holder.post(*MESSAGES.call()) and "token-1" not in sent(scripted)[-1])


@pytest.mark.parametrize("name", ["vertex", "foundry"])
def test_refused_credentials_are_the_admins_to_hear_of(add, scripted, service, name):
    service.refuses = True
    holder = add(name, PRINCIPAL if name == "foundry" else service_account())
    reply = holder.post(*MESSAGES.call())
    assert (reply.status_code, "sample-robot" in reply.text + holder.last.ended.error) == (
        403,
        False,
    )
    assert (scripted.seen, holder.spend) == ([], (0, 0))
    assert b"key_refused" in holder.registry.live.get("health", "anthropic")
    assert "sample-robot" in holder.test_connection().message


@pytest.mark.parametrize("name", ["vertex", "foundry"])
def test_a_token_service_that_is_down_is_worth_a_retry(add, monkeypatch, name):
    for address in ("GOOGLE_TOKEN_URL", "ENTRA_AUTHORITY"):
        monkeypatch.setattr(credentials, address, f"https://localhost:{free_port()}")
    holder = add(name, PRINCIPAL if name == "foundry" else service_account())
    assert holder.post(*MESSAGES.call()).status_code == 502
