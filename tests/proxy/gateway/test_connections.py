"""HTTP as providers speak it: framing, reuse and TLS."""

import asyncio
import datetime
import gzip
import ssl
from contextlib import suppress

import pytest
import uvloop
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from proxy.gateway.connections import BrokenReply, Pool, address, request_head

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = OK + b"content-length: 2\r\n\r\nhi"
CHUNKED = OK + b"transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n"


def call(reply, *, times=1, closes=False, tls=None, host="127.0.0.1"):
    """The bodies that were read, and how many connections they took."""
    handlers = []

    async def answer(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(OSError, EOFError):
            while await reader.readuntil(b"\r\n\r\n{}"):
                writer.write(reply)
                if closes:
                    break
        writer.close()

    async def main():
        pool, bodies = Pool(connect_seconds=20), []
        async with await asyncio.start_server(answer, "127.0.0.1", ssl=tls) as server:
            port = server.sockets[0].getsockname()[1]
            origin, opening = address(f"{'https' if tls else 'http'}://{host}:{port}/v1")
            for _ in range(times):
                connection, body = await pool.take(origin), b""
                try:
                    await connection.send(request_head(opening, [], 2), b"{}")
                    while chunk := await connection.read():
                        assert len(chunk) <= 2**20
                        body += chunk
                finally:
                    pool.give_back(connection)
                bodies.append(body)
            pool.close_idle(0)
            await asyncio.wait(handlers)
        return bodies, len(handlers)

    return uvloop.run(main())


@pytest.mark.parametrize(
    "reply",
    [SIZED, CHUNKED + b"0\r\nx-trailer: 1\r\n\r\n", b"HTTP/1.1 103 Early Hints\r\n\r\n" + SIZED],
)
def test_a_connection_is_reused(reply):
    assert call(reply, times=3) == ([b"hi"] * 3, 1)


@pytest.mark.parametrize(
    "reply", [b"HTTP/1.0 200 OK\r\n\r\nhi", SIZED.replace(OK, OK + b"Connection: close\r\n")]
)
def test_a_reply_may_end_its_connection(reply):
    assert call(reply, times=2, closes=True) == ([b"hi"] * 2, 2)


def test_a_reply_that_nobody_asked_for_reaches_nobody():
    assert call(SIZED + SIZED.replace(b"hi", b"no"), times=2) == ([b"hi"] * 2, 2)


@pytest.mark.parametrize(
    "reply",
    [
        b"",
        b"SSH-2.0-sample\r\n",
        SIZED[:-1],
        CHUNKED,
        CHUNKED + b"zz\r\n",
        OK + b"x: " + b"y" * 2**20,
        SIZED.replace(OK, OK + b"content-encoding: gzip\r\n"),
        SIZED.replace(OK, OK + b"content-encoding: br\r\n"),
    ],
    ids=range(8),
)
def test_a_broken_reply_never_reads_as_whole(reply):
    with pytest.raises(BrokenReply):
        call(reply, closes=True)


def test_a_compressed_reply_is_expanded_a_piece_at_a_time():
    packed = gzip.compress(plain := b"x" * 5_000_001)
    head = OK + b"content-encoding: gzip\r\ncontent-length: %d\r\n\r\n" % len(packed)
    assert call(head + packed, times=2) == ([plain] * 2, 1)


def test_a_key_cannot_add_a_header():
    with pytest.raises(ValueError, match="header"):
        request_head(b"", [(b"x-api-key", b"key\r\nhost: elsewhere")], 0)


def test_tls_needs_a_trusted_certificate_for_the_host(tmp_path, monkeypatch):
    key, name = ec.generate_private_key(ec.SECP256R1()), x509.Name.from_rfc4514_string("CN=sample")
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem, file = serialization.Encoding.PEM, tmp_path / "sample.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    file.write_bytes(certificate.public_bytes(pem) + secret)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(file)

    with pytest.raises(ssl.SSLCertVerificationError):
        call(SIZED, tls=tls, host="localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    with pytest.raises(ssl.SSLCertVerificationError):
        call(SIZED, tls=tls, host="127.0.0.1")
    assert call(SIZED, times=2, tls=tls, host="localhost") == ([b"hi"] * 2, 1)
