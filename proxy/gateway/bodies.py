"""Reads a request's body, and decompresses it, without ever holding more than the limit."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Callable

import zstandard

from proxy.gateway import refusals
from proxy.gateway.asgi import ClientGone, Receive, Scope, header
from proxy.gateway.config import Config


async def read_body(
    scope: Scope, receive: Receive, config: Config, count: Callable[[int], None]
) -> bytes:
    """`count` hears of the bytes as they are taken in, and may refuse them."""
    limit = config.max_request_bytes
    declared = header(scope, b"content-length")
    if declared.isdigit() and int(declared) > limit:
        raise refusals.too_large(limit)
    pieces, size = [], 0
    try:
        async with asyncio.timeout(config.upload_seconds):
            while True:
                message = await receive()
                if message["type"] == "http.disconnect":
                    raise ClientGone
                piece = message.get("body", b"")
                if (size := size + len(piece)) > limit:
                    raise refusals.too_large(limit)
                count(len(piece))
                pieces.append(piece)
                if not message.get("more_body"):
                    break
    except TimeoutError:
        raise refusals.slow_upload() from None
    body = b"".join(pieces)
    encoding = header(scope, b"content-encoding").strip().lower()
    if encoding in (b"", b"identity"):
        return body
    body = decompress(body, encoding, limit)
    count(len(body))
    return body


def decompress(body: bytes, encoding: bytes, limit: int) -> bytes:
    try:
        if encoding in (b"gzip", b"x-gzip"):
            plain = gzip.GzipFile(fileobj=io.BytesIO(body)).read(limit + 1)
        elif encoding == b"deflate":
            plain = zlib.decompressobj().decompress(body, limit + 1)
        elif encoding == b"zstd":
            decompressor = zstandard.ZstdDecompressor()
            plain = decompressor.stream_reader(body, read_across_frames=True).read(limit + 1)
        else:
            raise refusals.bad_encoding(415, "Hermes takes gzip, deflate and zstd")
    except (OSError, EOFError, zlib.error, zstandard.ZstdError):
        raise refusals.bad_encoding(400, f"it is not valid {encoding.decode()}") from None
    if len(plain) > limit:
        raise refusals.too_large(limit)
    return plain
