"""uvicorn's HTTP protocol, with a shorter way to send a stream's events.

Under ASGI each event wakes a task, which costs more than reading it and passing it on. Under any
other server, the gateway does without this.
"""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from proxy.gateway.asgi import SEND_NOW, Scope, SendNow


class Protocol(HttpToolsProtocol):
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
