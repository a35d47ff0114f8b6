"""Reaching a provider through the proxy that `HTTPS_PROXY` names. TLS stays end to end."""

import asyncio
import re
import socket
from base64 import b64encode
from contextlib import suppress
from urllib.parse import SplitResult, unquote, urlsplit
from urllib.request import getproxies_environment, proxy_bypass

_MAX_ANSWER = 16 * 1024
_OPENED = re.compile(rb"HTTP/1\.[01] 2\d\d\b")


class NoTunnel(ConnectionError):
    """The proxy is misnamed, cannot be reached, or would not connect to the provider."""


def proxy_for(url: str) -> str | None:
    """None for a direct call: to a plain-HTTP address, or to a host in `NO_PROXY`."""
    parts, proxy = urlsplit(url), getproxies_environment().get("https")
    if not proxy or parts.scheme != "https" or proxy_bypass(parts.netloc):
        return None
    proxy = proxy if "://" in proxy else f"http://{proxy}"
    with suppress(ValueError):
        named = urlsplit(proxy)
        if named.scheme == "http" and named.hostname and named.port != 0:
            return proxy
    raise NoTunnel("HTTPS_PROXY must be an address such as http://proxy.example:3128.")


async def open_tunnel(sock: socket.socket, proxy: SplitResult, authority: str) -> None:
    """Turns a connection to the proxy into one to `authority`, a host and port."""
    lines = [f"CONNECT {authority} HTTP/1.1", f"host: {authority}"]
    if proxy.username:
        credentials = unquote(f"{proxy.username}:{proxy.password or ''}").encode()
        lines.append(f"proxy-authorization: Basic {b64encode(credentials).decode()}")
    loop, answer = asyncio.get_running_loop(), b""
    await loop.sock_sendall(sock, "\r\n".join([*lines, "", ""]).encode())
    # The provider says nothing until TLS begins, so this cannot read past the proxy's answer.
    while b"\r\n\r\n" not in answer:
        piece = await loop.sock_recv(sock, _MAX_ANSWER)
        answer += piece
        if not piece or len(answer) > _MAX_ANSWER:
            raise NoTunnel
    if not _OPENED.match(answer):
        raise NoTunnel
