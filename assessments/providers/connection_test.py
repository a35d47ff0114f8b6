"""“Test connection”: calls a provider as the gateway would, and says what is wrong."""

import socket
import ssl
from dataclasses import dataclass, field
from typing import Any

import httpx

from assessments.lib import http
from assessments.llm import options, transport
from assessments.llm.wire import Outgoing, Said
from proxy.credentials import CredentialError, credential_for
from proxy.gateway.tunnels import NoTunnel
from proxy.protocols.endpoints import Credential, Endpoint, Prepared, account_headers
from proxy.protocols.faults import Cause, Fault, classify, classify_embedded
from proxy.protocols.values import as_dict, load

TIMEOUT_SECONDS = 30
# Reasoning counts towards it, and some models answer 400 if that leaves no room for a word.
PROBE_OUTPUT_TOKENS = 1024

_MAX_REPLY_BYTES = 8 * 1024 * 1024
# For each cause: what the API calls it, and what the admin reads.
_FINDINGS: dict[Cause, tuple[str, str]] = {
    "key": ("key", "The provider rejected the key."),
    "workspace": ("key", "This key spans workspaces. Enter the workspace ID."),
    "suspended": ("forbidden", "The provider has disabled the account, or put it on hold."),
    "denied": ("forbidden", "The cloud denies access. Check the credentials and their role."),
    "forbidden": ("forbidden", "The key is not permitted to do this."),
    "credit": ("credit", "The provider account is out of credit, or at its spending limit."),
    "rate": ("rate", "The provider is rate-limiting this key."),
    "provider": ("provider", "The provider is failing. Try again later."),
}
_ANSWERS = {"choices", "output", "content", "candidates", "promptFeedback"}
_BASE_URL_HINTS = {
    "openai": "An OpenAI-compatible base URL usually ends in /v1.",
    "anthropic": "Anthropic's base URL has no /v1 at its end.",
    "gemini": "Gemini's base URL has no /v1beta at its end.",
}


@dataclass(frozen=True)
class Diagnosis:
    #: ok, url, dns, tls, unreachable, timeout, key, forbidden, credit, rate, model or provider;
    #: or untested.
    cause: str
    message: str
    models: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.cause == "ok"


def check_endpoint(endpoint: Endpoint, secret: str, model: str = "") -> Diagnosis:
    """Lists the provider's models or, given a model, asks it for a few tokens.

    Only the second shows that the account has credit, and some providers list models to anyone.
    """
    if not (secret.isascii() and secret.isprintable()) or secret != secret.strip():
        return Diagnosis("key", "The key holds a space or an unusual character. Paste it again.")
    if endpoint.is_cloud and not (model := model or next(iter(endpoint.model_map), "")):
        return Diagnosis("untested", "A cloud does not list its models. Name one to try.")
    try:
        credential = credential_for(endpoint, secret)
        return _ask(endpoint, credential, model) if model else _list(endpoint, credential)
    except CredentialError as error:
        return Diagnosis("unreachable" if error.transient else "key", str(error))
    except (NoTunnel, httpx.ProxyError) as error:
        return Diagnosis("unreachable", f"This server's proxy made no connection: {error}")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        return _explain_failure(error, endpoint.base_url)


def _list(endpoint: Endpoint, credential: Credential) -> Diagnosis:
    paths = {"anthropic": "/v1/models?limit=1000", "gemini": "/v1beta/models?pageSize=1000"}
    url = endpoint.base_url.rstrip("/") + paths.get(endpoint.kind, "/models")
    headers = transport.version_header(endpoint) + account_headers(endpoint, credential)
    reply = _call(endpoint, Prepared(url, headers, b""))
    if isinstance(reply, Fault):
        return _explain_fault(reply, endpoint, credential.secret, "")
    models = [_without(credential.secret, name) for name in _model_names(reply)]
    return Diagnosis("ok", f"Connected. Models on offer: {len(models)}.", models)


def _ask(endpoint: Endpoint, credential: Credential, model: str) -> Diagnosis:
    without: frozenset[str] = frozenset()
    while True:
        asked = [Said("user", "Say OK.")]
        outgoing = Outgoing(model, "Be brief.", asked, PROBE_OUTPUT_TOKENS, without=without)
        post = options.build(endpoint, outgoing)
        reply = _call(endpoint, transport.request_for(endpoint, credential, post))
        if not isinstance(reply, Fault):
            if _ANSWERS.isdisjoint(as_dict(reply)):
                return _explain_fault(Fault("route", 200, ""), endpoint, "", "")
            return Diagnosis("ok", f"Connected: {model} answered.", [model])
        if not (option := options.refused(reply, post, without)):
            return _explain_fault(reply, endpoint, credential.secret, post.model)
        without |= {option}


def _call(endpoint: Endpoint, request: Prepared) -> Any:
    """The reply's JSON, or a `Fault`."""
    method = "POST" if request.body else "GET"
    with (
        http.client(request.url, timeout=TIMEOUT_SECONDS) as client,
        client.stream(method, request.url, headers=request.headers, content=request.body) as reply,
    ):
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            if len(content) > _MAX_REPLY_BYTES:
                break
    if 300 <= reply.status_code < 400:
        return Fault("redirect", reply.status_code, reply.headers.get("location", ""))
    if not reply.is_success:
        return classify(reply.status_code, bytes(content), cloud=endpoint.is_cloud)
    document = load(bytes(content))
    if error := as_dict(document).get("error"):
        return classify_embedded(error)
    return document if isinstance(document, dict | list) else Fault("route", reply.status_code, "")


def _explain_failure(error: BaseException, base_url: str) -> Diagnosis:
    if isinstance(error, httpx.TimeoutException):
        return Diagnosis("timeout", f"{base_url} did not answer in {TIMEOUT_SECONDS} seconds.")
    cause: BaseException | None = error
    while cause is not None:
        if isinstance(cause, socket.gaierror):
            return Diagnosis("dns", f"The host name in {base_url} does not resolve.")
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Diagnosis("tls", f"The certificate is not trusted: {cause.verify_message}.")
        if isinstance(cause, ssl.SSLError):
            return Diagnosis("tls", f"{base_url} does not speak HTTPS. Should it be http://?")
        cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.UnsupportedProtocol) or not isinstance(error, httpx.HTTPError):
        return Diagnosis("url", "The base URL is not a valid https:// or http:// address.")
    return Diagnosis(
        "unreachable",
        f"Nothing answers at {base_url}. Check the port, and that this server can reach it.",
    )


def _explain_fault(fault: Fault, endpoint: Endpoint, secret: str, model: str) -> Diagnosis:
    said = _without(secret, fault.message)[:300]
    if fault.cause == "redirect":
        return Diagnosis("url", f"The base URL redirects to {said}. Use the final address.")
    if fault.cause in _FINDINGS:
        cause, message = _FINDINGS[fault.cause]
    elif model and fault.cause != "route":
        cause, message = "model", f"The provider did not accept the call to the model {model}."
    else:
        hint = "" if endpoint.is_cloud else f" {_BASE_URL_HINTS[endpoint.kind]}"
        cause, message = "url", f"No model API was found there.{hint}"
    quoted = f": “{said}”" if said else ""
    return Diagnosis(cause, f"{message} (It answered {fault.status}{quoted}.)")


def _without(api_key: str, text: str) -> str:
    """Drops each word that quotes the key, whole or masked as in sk-ab***wxyz."""
    marks = {api_key, api_key[:8], api_key[-6:], f"*{api_key[-4:]}"} if api_key else set()
    words = ("[key]" if any(mark in word for mark in marks) else word for word in text.split())
    return "".join(char for char in " ".join(words) if char.isprintable())


def _model_names(reply: Any) -> list[str]:
    entries = reply if isinstance(reply, list) else reply.get("data") or reply.get("models")
    return sorted(
        str(entry.get("id") or entry.get("name")).removeprefix("models/")
        for entry in (entries if isinstance(entries, list) else [])
        if isinstance(entry, dict)
    )
