"""“Test connection”: calls a provider as the gateway would, and says what is wrong."""

import json
import socket
import ssl
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

import httpx

from proxy.gateway.connections import tls_context
from proxy.gateway.tunnels import NoTunnel, proxy_for

TIMEOUT_SECONDS = 15

_MAX_REPLY_BYTES = 8 * 1024 * 1024
_OUT_OF_CREDIT = ("insufficient_quota", "credit balance", "insufficient credit", "billing")
_BASE_URL_HINTS = {
    "openai": "An OpenAI-compatible base URL usually ends in /v1.",
    "anthropic": "Anthropic's base URL has no /v1 at its end.",
    "gemini": "Gemini's base URL has no /v1beta at its end.",
}


@dataclass(frozen=True)
class Diagnosis:
    #: ok, url, dns, tls, unreachable, timeout, key, forbidden, credit, rate, model or provider.
    cause: str
    message: str
    models: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return self.cause == "ok"


def check_provider(kind: str, base_url: str, api_key: str, model: str = "") -> Diagnosis:
    """Lists the provider's models or, given a model, asks it for a few tokens.

    Only the second shows that the account has credit, and some providers list models to anyone.
    """
    if not (api_key.isascii() and api_key.isprintable()) or api_key != api_key.strip():
        return Diagnosis("key", "The key holds a space or an unusual character. Paste it again.")
    try:
        path, body = _probe(kind, model)
        status, content, location = _call(base_url.rstrip("/") + path, kind, api_key, body)
    except (NoTunnel, httpx.ProxyError) as error:
        return Diagnosis("unreachable", f"This server's proxy made no connection: {error}")
    except (httpx.HTTPError, httpx.InvalidURL, ValueError, OverflowError) as error:
        return _explain_failure(error, base_url)
    try:
        reply = json.loads(content)
    except (ValueError, RecursionError):
        reply = None
    if 300 <= status < 400:
        moved = _without(api_key, location)
        return Diagnosis("url", f"The base URL redirects to {moved}. Use the final address.")
    if status >= 400:
        return _explain_status(kind, status, reply, api_key, model)
    if not isinstance(reply, dict | list):
        return Diagnosis("url", f"That address is not a model API. {_BASE_URL_HINTS[kind]}")
    if model:
        return Diagnosis("ok", f"Connected: {model} answered.", [model])
    models = [_without(api_key, name) for name in _model_names(reply)]
    return Diagnosis("ok", f"Connected. Models on offer: {len(models)}.", models)


def _probe(kind: str, model: str) -> tuple[str, dict[str, Any] | None]:
    if not model:
        listing = {"anthropic": "/v1/models?limit=1000", "gemini": "/v1beta/models?pageSize=1000"}
        return listing.get(kind, "/models"), None
    if kind == "gemini":
        return f"/v1beta/models/{quote(model, safe='')}:generateContent", {
            "contents": [{"role": "user", "parts": [{"text": "Say OK."}]}],
            "generationConfig": {"maxOutputTokens": 16},
        }
    body = {"model": model, "messages": [{"role": "user", "content": "Say OK."}]}
    if kind == "anthropic":
        return "/v1/messages", {**body, "max_tokens": 16}
    return "/chat/completions", {**body, "max_completion_tokens": 16}


def _call(url: str, kind: str, api_key: str, body: dict[str, Any] | None) -> tuple[int, bytes, str]:
    headers = {"anthropic-version": "2023-06-01"} if kind == "anthropic" else {}
    if api_key and kind == "openai":
        headers["authorization"] = f"Bearer {api_key}"
    elif api_key:
        headers["x-api-key" if kind == "anthropic" else "x-goog-api-key"] = api_key
    method = "POST" if body else "GET"
    with httpx.stream(
        method,
        url,
        headers=headers,
        json=body,
        timeout=TIMEOUT_SECONDS,
        trust_env=False,
        proxy=proxy_for(url),
        verify=tls_context(),
    ) as reply:
        content = bytearray()
        for chunk in reply.iter_bytes():
            content += chunk
            if len(content) > _MAX_REPLY_BYTES:
                break
        return reply.status_code, bytes(content), reply.headers.get("location", "")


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


def _explain_status(kind: str, status: int, reply: Any, api_key: str, model: str) -> Diagnosis:
    error = reply.get("error", reply) if isinstance(reply, dict) else None
    said = str((error.get("message") if isinstance(error, dict) else error) or "")
    details = str(error).lower()
    if status == 402 or any(sign in details for sign in _OUT_OF_CREDIT):
        cause, message = "credit", "The provider account is out of credit."
    elif status == 401 or "api key not valid" in details:  # Gemini answers a bad key with 400
        cause, message = "key", "The provider rejected the key."
    elif status == 403:
        cause, message = "forbidden", "The key is not permitted to do this."
    elif status == 429:
        cause, message = "rate", "The provider is rate-limiting this key."
    elif status >= 500:
        cause, message = "provider", "The provider is failing. Try again later."
    elif model and "model" in details:
        cause, message = "model", f"The provider did not accept the model {model}."
    else:
        cause, message = "url", f"No model API was found there. {_BASE_URL_HINTS[kind]}"
    quoted = f": “{_without(api_key, said)[:300]}”" if said else ""
    return Diagnosis(cause, f"{message} (It answered {status}{quoted}.)")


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
