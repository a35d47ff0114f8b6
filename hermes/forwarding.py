"""Carries a page's request from the gateway's process to Django's, over a Unix socket.

What crosses is ASGI's own messages, one connection a request. So Django sees the client's address,
scheme and headers just as the server read them, and HTTP is parsed only once.
"""

import asyncio
import logging
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from proxy.gateway.asgi import PLAIN, SEND_NOW, App, Receive, Scope, Send, respond

logger = logging.getLogger(__name__)

# The variable in which `serve` leaves the socket's path for its own processes.
PAGES_SOCKET = "_HERMES_PAGES_SOCKET"
# How long a request waits for a process that is restarting or stalled.
WAIT_SECONDS = 120
# Passing a piece on takes less. Such moments must not add up, or crumbs would buy a sender time.
_STALL_SECONDS = 0.1

_UNAVAILABLE = b"Hermes could not answer just now. Try again in a moment.\n"
_DISCONNECT = {"type": "http.disconnect"}


class _Link:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self.writer = writer

    async def read(self) -> dict[str, Any] | None:
        """None once the other side has gone."""
        try:
            size = int.from_bytes(await self._reader.readexactly(8))
            return msgspec.msgpack.decode(await self._reader.readexactly(size), type=dict[str, Any])
        except (asyncio.IncompleteReadError, OSError):
            return None

    async def write(self, message: Mapping[str, Any]) -> None:
        """As a server's `send` does, it waits for a slow reader and ignores one that has gone."""
        if not self.writer.is_closing():
            data = msgspec.msgpack.encode(message)
            self.writer.writelines((len(data).to_bytes(8), data))
            with suppress(OSError):
                await self.writer.drain()


class Forwarder:
    """An application that has another process answer, through the socket at `path`."""

    def __init__(self, path: str) -> None:
        self._path = path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        began = time.monotonic()
        try:
            link = _Link(*await asyncio.open_unix_connection(self._path))
        except OSError:
            await _refuse(send)
            return
        upload, started = None, False
        try:
            with suppress(TimeoutError):
                if await asyncio.wait_for(link.read(), WAIT_SECONDS):
                    await link.write({key: scope[key] for key in scope if key != SEND_NOW})
                    upload = asyncio.create_task(_upload(receive, link, time.monotonic() - began))
            while upload and (message := await link.read()):
                started = True
                await send(message)
        finally:
            if upload:
                upload.cancel()
            link.writer.transport.abort()
        # A reply that broke off is left unended, and the server drops the connection.
        if not started:
            await _refuse(send)


async def _upload(receive: Receive, link: _Link, waited: float) -> None:
    """A request arrives with its last byte. Time spent waiting for Django is not the sender's."""
    while (message := await receive())["type"] == "http.request":
        began = time.monotonic()
        await link.write({**message, "arrived_at": time.time() - waited})
        if (took := time.monotonic() - began) > _STALL_SECONDS:
            waited = min(waited + took, WAIT_SECONDS)
    await link.write(_DISCONNECT)


async def _refuse(send: Send) -> None:
    await respond(send, 503, _UNAVAILABLE, [*PLAIN, (b"retry-after", b"5")])


async def answer(app: App, listener: socket.socket, stopping: asyncio.Event) -> None:
    """Run `app` for each forwarded request. Once its body is read, its scope has `arrived_at`."""
    open_requests: set[asyncio.Task[None]] = set()

    def accept(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        request = asyncio.create_task(_answer_one(app, _Link(reader, writer)))
        open_requests.add(request)
        request.add_done_callback(open_requests.discard)

    server = await asyncio.start_unix_server(accept, sock=listener, backlog=socket.SOMAXCONN)
    await stopping.wait()
    server.close()
    await asyncio.gather(*open_requests)


async def _answer_one(app: App, link: _Link) -> None:
    try:
        await link.write({"type": "ready"})
        if (scope := await link.read()) is None:
            return

        async def receive() -> Mapping[str, Any]:
            message = await link.read() or _DISCONNECT
            if "arrived_at" in message:
                scope["arrived_at"] = message["arrived_at"]
            return message

        await app(scope, receive, link.write)
    except Exception:
        logger.exception("A page failed outside its view")
    finally:
        link.writer.close()
