"""Pooled HTTP/1.1 connections to providers, on the same parser as the server.

A general client's work on each request and chunk was a third of the gateway's CPU. This one only
posts a body and streams the reply.
"""

import asyncio
import re
import socket
import ssl
import time
import zlib
from collections.abc import Callable, Iterable
from functools import cached_property, lru_cache
from typing import NamedTuple, cast
from urllib.parse import quote, urlsplit

import aiohappyeyeballs
import certifi
import httptools

from proxy.gateway.tunnels import NoTunnel, open_tunnel, proxy_for

# The provider is paused once this much waits for a slow client.
_BUFFER_BYTES = 128 * 1024
_MAX_HEAD = 512 * 1024
_IDLE_SECONDS = 30
# Probes keep routers from forgetting a connection while a model thinks.
_PROBE_SECONDS = 60
_KEPT_FOR = re.compile(rb"timeout *= *(\d{1,6})", re.IGNORECASE)
_HEADER_VALUE = re.compile(rb"[\t\x20-\x7e]*")

# Is offered bytes that begin where an HTTP chunk does. It may take them if they are just one.
Shortcut = Callable[[bytes], bool]


class Origin(NamedTuple):
    host: str
    port: int
    secure: bool


class BrokenReply(ConnectionError):
    """The reply ended early, or is not HTTP that can be read."""


class Connection(asyncio.Protocol):
    """Carries one call at a time. The `on_` methods are the parser's."""

    _transport: asyncio.Transport

    def __init__(self, origin: Origin) -> None:
        self.origin = origin
        self.idle_since = 0.0
        self.idle_limit: float = _IDLE_SECONDS
        self.status = 0
        self.headers: list[tuple[bytes, bytes]] = []
        self._loop = asyncio.get_running_loop()
        self._parser = httptools.HttpResponseParser(self)
        self._waiter: asyncio.Future[None] | None = None
        self._chunks: list[bytes] = []
        self._buffered = 0
        self._inflater: zlib._Decompress | None = None
        self._shortcut: Shortcut | None = None
        self._complete = True
        self._lost = self._keep_alive = self._ends_at_close = self._between_chunks = False

    @property
    def reusable(self) -> bool:
        transport = self._transport
        is_open = self._keep_alive and not self._lost and not transport.is_closing()
        # A provider may answer before it has read the whole request.
        return (
            is_open and self._complete and not (self._chunks or transport.get_write_buffer_size())
        )

    async def send(self, head: bytes, body: bytes) -> None:
        """Returns once `status` and `headers` are the reply's."""
        self.status, self.headers, self._inflater = 0, [], None
        self._buffered, self._complete = 0, False
        if self._transport.is_closing():
            raise BrokenReply
        self._transport.writelines((head, body))
        del body
        while not self.status:
            await self._arrival()

    async def read(self, shortcut: Shortcut | None = None) -> bytes:
        """What has arrived of the body, decompressed; empty at its end.

        While it waits, what `shortcut` takes is neither parsed nor returned.
        """
        if self._inflater and self._inflater.unconsumed_tail:
            return self._inflate(self._inflater.unconsumed_tail) or await self.read()
        while True:
            while not self._chunks:
                if self._complete:
                    return b""
                self._shortcut = shortcut if self._between_chunks and not self._inflater else None
                try:
                    await self._arrival()
                finally:
                    self._shortcut = None
            chunk = b"".join(self._chunks)
            self._chunks.clear()
            if self._buffered > _BUFFER_BYTES and not self._transport.is_closing():
                self._transport.resume_reading()
            self._buffered = 0
            if not self._inflater or (chunk := self._inflate(chunk)):
                return chunk

    def abort(self) -> None:
        self._transport.abort()

    def _inflate(self, compressed: bytes) -> bytes:
        assert self._inflater
        try:
            return self._inflater.decompress(compressed, _BUFFER_BYTES)
        except zlib.error:
            raise BrokenReply from None

    def _arrival(self) -> "asyncio.Future[None]":
        if self._lost:
            raise BrokenReply
        self._waiter = self._loop.create_future()
        return self._waiter

    def _wake(self) -> None:
        if self._waiter and not self._waiter.done():
            self._waiter.set_result(None)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        if (shortcut := self._shortcut) and shortcut(data):
            return
        self._shortcut, self._between_chunks = None, False
        self._buffered += len(data)
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self._give_up()
        # The start of a chunk's size calls nothing in the parser, but it ends no line either.
        self._between_chunks = self._between_chunks and data.endswith(b"\r\n")
        if not self.status and self._buffered > _MAX_HEAD:
            self._give_up()
        elif self._chunks and self._buffered > _BUFFER_BYTES and not self._lost:
            self._transport.pause_reading()
        self._wake()

    def _give_up(self) -> None:
        self._lost = True
        self._transport.abort()

    def connection_lost(self, error: Exception | None) -> None:
        if self._ends_at_close and self.status and not (error or self._lost):
            self._complete = True
        self._lost = True
        # The parser refers back to this object, which would keep both until a full collection.
        del self._parser
        self._wake()

    def on_message_begin(self) -> None:
        # A reply that nobody asked for must never be taken for the next caller's.
        if self._complete:
            raise BrokenReply

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:
            self.headers.append((name.lower(), value))

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) < 200:
            self.headers.clear()
            return
        named = dict(self.headers)
        encoding = named.get(b"content-encoding", b"identity").strip().lower()
        if encoding in (b"gzip", b"x-gzip", b"deflate"):
            self._inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
        elif encoding not in (b"identity", b""):
            raise BrokenReply
        if b"keep-alive" in named and (kept := _KEPT_FOR.search(named[b"keep-alive"])):
            # A second short, or a call could set out just as the provider closes.
            self.idle_limit = int(kept[1]) - 1
        self._ends_at_close = b"content-length" not in named and b"transfer-encoding" not in named
        self.status, self._keep_alive = status, self._parser.should_keep_alive()

    def on_chunk_header(self) -> None:
        self._between_chunks = False

    def on_chunk_complete(self) -> None:
        self._between_chunks = True

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self._complete, self._between_chunks = bool(self.status), False


class Pool:
    """Create and use it on one event loop. It never makes a call wait for a connection."""

    def __init__(self, connect_seconds: float) -> None:
        self._connect_seconds = connect_seconds
        self._idle: dict[Origin, list[Connection]] = {}

    async def take(self, origin: Origin) -> Connection:
        idle = self._idle.get(origin)
        while idle:
            connection = idle.pop()
            idle_for = time.monotonic() - connection.idle_since
            if connection.reusable and idle_for < connection.idle_limit:
                return connection
            connection.abort()
        async with asyncio.timeout(self._connect_seconds):
            return await self._connect(origin)

    def give_back(self, connection: Connection) -> None:
        """Closing a connection in mid-reply is what tells the provider to stop."""
        if connection.reusable:
            connection.idle_since = time.monotonic()
            self._idle.setdefault(connection.origin, []).append(connection)
        else:
            connection.abort()

    def close_idle(self, seconds: float = _IDLE_SECONDS) -> None:
        unused_since = time.monotonic() - seconds
        for idle in self._idle.values():
            while idle and idle[0].idle_since <= unused_since:
                idle.pop(0).abort()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context()

    async def _connect(self, origin: Origin) -> Connection:
        loop = asyncio.get_running_loop()
        authority = f"{_bracketed(origin.host)}:{origin.port}"
        proxy = proxy_for(f"https://{authority}") if origin.secure else None
        sock = await (_dial_through(proxy, authority) if proxy else _dial(origin.host, origin.port))
        try:
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, True)
            if hasattr(socket, "TCP_KEEPIDLE"):
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, _PROBE_SECONDS)
            _, connection = await loop.create_connection(
                lambda: Connection(origin),
                sock=sock,
                ssl=self._tls if origin.secure else None,
                server_hostname=origin.host if origin.secure else None,
            )
        except BaseException:
            sock.close()
            raise
        return connection


def tls_context() -> ssl.SSLContext:
    context = ssl.create_default_context()
    # Some builds of Python come without the system's authorities.
    context.load_verify_locations(certifi.where())
    return context


async def _dial(host: str, port: int) -> socket.socket:
    addresses = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return await aiohappyeyeballs.start_connection(addresses, happy_eyeballs_delay=0.25)


async def _dial_through(proxy_url: str, authority: str) -> socket.socket:
    proxy = urlsplit(proxy_url)
    try:
        sock = await _dial(proxy.hostname or "", proxy.port or 80)
    except OSError:
        raise NoTunnel from None
    try:
        await open_tunnel(sock, proxy, authority)
    except BaseException:
        sock.close()
        raise
    return sock


def _bracketed(host: str) -> str:
    return f"[{host}]" if ":" in host else host


@lru_cache(maxsize=1024)
def address(url: str) -> tuple[Origin, bytes]:
    """Where to connect, and the opening lines of a POST to the URL. Raises `ValueError`."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("Not an HTTP address")
    host, secure = parts.hostname.encode("idna").decode(), parts.scheme == "https"
    authority = _bracketed(host) + (f":{parts.port}" if parts.port else "")
    target = quote(parts.path + (f"?{parts.query}" if parts.query else ""), safe="/:@%?=&+,;")
    opening = f"POST {target} HTTP/1.1\r\nhost: {authority}\r\n"
    return Origin(host, parts.port or (443 if secure else 80), secure), opening.encode()


def request_head(opening: bytes, headers: Iterable[tuple[bytes, bytes]], length: int) -> bytes:
    lines = [opening]
    for name, value in headers:
        if not _HEADER_VALUE.fullmatch(value):
            raise ValueError("Not a header's value")
        lines.append(b"%s: %s\r\n" % (name, value))
    # A compressor at the provider could hold back a stream's events.
    lines.append(b"accept-encoding: identity\r\ncontent-length: %d\r\n\r\n" % length)
    return b"".join(lines)
