"""The little of ASGI that the gateway uses."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

Scope = dict[str, Any]
Receive = Callable[[], Awaitable[Mapping[str, Any]]]
Send = Callable[[Mapping[str, Any]], Awaitable[None]]
App = Callable[[Scope, Receive, Send], Awaitable[None]]
Headers = list[tuple[bytes, bytes]]
# Sends a framed chunk of a body that has begun with no stated length, unless it would have to wait.
SendNow = Callable[[bytes], bool]

# Where a scope has one, if its server offers it.
SEND_NOW = "hermes.send_now"
JSON = ((b"content-type", b"application/json"),)
PLAIN = ((b"content-type", b"text/plain; charset=utf-8"),)


class ClientGone(Exception):
    """The client hung up before anything was forwarded."""


def header(scope: Scope, name: bytes) -> bytes:
    return b",".join([value for key, value in scope["headers"] if key == name])


async def respond(
    send: Send, status: int, body: bytes, headers: Iterable[tuple[bytes, bytes]] = JSON
) -> None:
    sized = [*headers, (b"content-length", b"%d" % len(body))]
    await send({"type": "http.response.start", "status": status, "headers": sized})
    await send({"type": "http.response.body", "body": body})
