"""Every HTTP call that Hermes makes outside the gateway, with the gateway's trust store."""

import functools
import os
import socket
import ssl
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import httpx

from assessments.lib.errors import Refused
from assessments.lib.hosts import is_public
from proxy.gateway.connections import tls_context
from proxy.gateway.tunnels import proxy_for

CONNECT_SECONDS = 10
MAX_ANSWER_BYTES = 2**20
MAX_WAIT_SECONDS = 6 * 3600


class Unreachable(Exception):
    """The target did not answer, which may pass."""


def client(url: str = "", *, timeout: float = 10, **options: Any) -> httpx.Client:
    """For an address that an admin or operator chose. It follows no redirect.

    With `url`, it goes through the proxy that the gateway would use for it.
    """
    return httpx.Client(
        timeout=httpx.Timeout(timeout, connect=min(timeout, CONNECT_SECONDS)),
        trust_env=False,
        proxy=proxy_for(url) if url else None,
        verify=_trust_store(os.getenv("SSL_CERT_FILE"), os.getenv("SSL_CERT_DIR")),
        **options,
    )


@functools.cache
def _trust_store(*settings: str | None) -> ssl.SSLContext:
    """Loading it costs more than the rest of a call."""
    return tls_context()


def check_url(url: str, *, allow_private: bool) -> None:
    """Refuses a URL that can never be delivered to. A name that does not resolve yet passes."""
    try:
        _addresses(_parse(url), allow_private=allow_private)
    except Unreachable:
        return


@contextmanager
def guarded_stream(
    method: str,
    url: str,
    *,
    allow_private: bool,
    headers: dict[str, str] | None = None,
    content: bytes | None = None,
    timeout: float = 10,
) -> Iterator[httpx.Response]:
    """For an address that must not point into the private network. Raises `Unreachable`.

    The name is resolved once and the connection goes to the address that was checked, so a second,
    different DNS answer changes nothing. No proxy is used, since it would resolve the name again.
    """
    target = _parse(url)
    addresses = _addresses(target, allow_private=allow_private)
    with client(timeout=timeout) as http:
        for address in addresses[:4]:
            try:
                with http.stream(
                    method,
                    target.copy_with(host=address),
                    content=content,
                    headers={**(headers or {}), "Host": target.netloc.decode()},
                    extensions={"sni_hostname": target.raw_host.decode()},
                ) as reply:
                    yield reply
                    return
            except (httpx.ConnectError, httpx.ConnectTimeout) as error:
                cause = str(error) or "timed out"
            except httpx.HTTPError as error:
                raise Unreachable(f"{target.host} gave no answer: {error}") from error
    raise Unreachable(f"Could not connect to {target.host}: {cause}")


@dataclass(frozen=True)
class Answer:
    status: int
    body: bytes
    # How long to wait after a 429.
    retry_after: timedelta


def guarded_call(
    method: str, url: str, headers: dict[str, str], content: bytes | None, *, allow_private: bool
) -> Answer:
    """As `guarded_stream`, with as much of the reply as comes within a size and a time."""
    headers = {"User-Agent": "Hermes", "Accept-Encoding": "identity", **headers}
    body = b""
    with guarded_stream(
        method, url, headers=headers, content=content, allow_private=allow_private
    ) as reply:
        stop = time.monotonic() + CONNECT_SECONDS
        # The status has come, so a reply that breaks off is no reason to send the call again.
        with suppress(httpx.HTTPError):
            for chunk in reply.iter_raw():
                body += chunk
                if len(body) > MAX_ANSWER_BYTES or time.monotonic() > stop:
                    break
    seconds = min(retry_after_seconds(reply) or 30, MAX_WAIT_SECONDS)
    return Answer(reply.status_code, body, timedelta(seconds=seconds))


def retry_after_seconds(reply: httpx.Response) -> int:
    """0 if the reply does not say."""
    wait = reply.headers.get("retry-after", "")[:6]
    return int(wait) if wait.isascii() and wait.isdigit() else 0


def _parse(url: str) -> httpx.URL:
    try:
        target = httpx.URL(url)
        host = target.host
    except (httpx.InvalidURL, ValueError) as error:
        raise Refused(f"This is not a valid URL: {error}") from None
    if target.scheme not in ("http", "https") or not host:
        raise Refused("The URL must start with https:// or http:// and name a host.")
    if target.userinfo:
        raise Refused("The URL must not hold a user name or password.")
    if target.port is not None and not 0 < target.port < 65536:
        raise Refused(f"{target.port} is not a valid port.")
    return target


def _addresses(target: httpx.URL, *, allow_private: bool) -> list[str]:
    try:
        answers = socket.getaddrinfo(target.raw_host.decode(), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise Unreachable(f"The name {target.host} does not resolve.") from error
    addresses = list(dict.fromkeys(str(answer[4][0]) for answer in answers))
    if not allow_private and not all(map(is_public, addresses)):
        raise Refused(
            f"{target.host} is a private address. "
            "Set HERMES_ALLOW_PRIVATE_WEBHOOKS=true to reach addresses inside your network."
        )
    return addresses
