"""Two economies in uvicorn. Under any other server, the gateway does without them."""

import asyncio
from typing import cast

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from proxy.gateway.asgi import SEND_NOW, Scope, SendNow


class Server(uvicorn.Server):
    async def main_loop(self) -> None:
        """uvicorn's own wakes ten times a second, which is most of what an idle gateway costs."""
        tenths = 0
        while not await self.on_tick(tenths):
            await asyncio.sleep(0.5)
            tenths += 5


class Protocol(HttpToolsProtocol):
    """Offers `SEND_NOW`. Under ASGI each event wakes a task, which costs more than sending it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._send_now = _chunk_sender(transport)

    def on_headers_complete(self) -> None:
        if self.parser.get_http_version() == "1.1":
            cast(Scope, self.scope)[SEND_NOW] = self._send_now
        super().on_headers_complete()


def _chunk_sender(transport: asyncio.Transport) -> SendNow:
    is_behind, is_closing = transport.get_write_buffer_size, transport.is_closing
    write = transport.write

    def send_now(framed: bytes) -> bool:
        if is_closing() or is_behind():
            return False
        write(framed)
        return True

    return send_now
