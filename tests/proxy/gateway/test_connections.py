"""HTTP as providers speak it: framing, reuse and TLS."""

import asyncio
import datetime
import gzip
import re
import socket
import ssl
import threading
from contextlib import suppress
from functools import partial
from itertools import pairwise
from select import select
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest
import uvloop
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from hypothesis import given, settings
from hypothesis import strategies as st

from assessments.providers.connection_test import check_endpoint
from proxy.gateway.connections import BrokenReply, Pool, address, request_head
from proxy.gateway.tunnels import NoTunnel
from proxy.protocols.endpoints import Endpoint
from tests.support.services import free_port

OK = b"HTTP/1.1 200 OK\r\n"
SIZED = OK + b"content-length: 2\r\n\r\nhi"
CHUNKED = OK + b"transfer-encoding: chunked\r\n\r\n2\r\nhi\r\n"


@pytest.fixture(autouse=True)
def no_proxy_settings(monkeypatch):
    for name in ("https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


def call(reply, *, times=1, closes=False, tls=None, host="127.0.0.1", idle=0, shortcut=None):
    """The bodies that were read, and how many connections they took."""
    handlers = []

    async def answer(reader, writer):
        handlers.append(asyncio.current_task())
        with suppress(OSError, EOFError):
            while await reader.readuntil(b"\r\n\r\n{}"):
                for piece in [reply] if isinstance(reply, bytes) else reply:
                    writer.write(piece)
                    await asyncio.sleep(0 if piece is reply else 0.001)
                if closes:
                    break
        writer.close()

    async def main():
        pool, bodies = Pool(connect_seconds=20), []
        listening = "::1" if host == "[::1]" else "127.0.0.1"
        async with await asyncio.start_server(answer, listening, ssl=tls) as server:
            port = server.sockets[0].getsockname()[1]
            origin, opening = address(f"{'https' if tls else 'http'}://{host}:{port}/v1")
            for _ in range(times):
                connection, body = await pool.take(origin), bytearray()
                try:
                    await connection.send(request_head(opening, [], 2), b"{}")
                    while chunk := await connection.read(shortcut and partial(shortcut, body)):
                        assert len(chunk) <= 2**20
                        body += chunk
                finally:
                    pool.give_back(connection)
                bodies.append(body)
                await asyncio.sleep(idle)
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


@st.composite
def framed_bodies(draw):
    """A body, and a reply that carries it."""
    body, head = draw(st.binary(min_size=1, max_size=300)), OK
    sent = body
    if draw(st.booleans()):
        head, sent = head + b"content-encoding: gzip\r\n", gzip.compress(body, mtime=0)
    if draw(st.booleans()):
        return body, head + b"content-length: %d\r\n\r\n%s" % (len(sent), sent)
    chunks = (b"%x\r\n%s\r\n" % (len(piece), piece) for piece in draw(pieces_of(sent)))
    return body, head + b"transfer-encoding: chunked\r\n\r\n" + b"".join(chunks) + b"0\r\n\r\n"


def pieces_of(whole):
    cuts = st.sets(st.integers(0, len(whole)), max_size=5)
    return cuts.map(lambda at: [whole[a:b] for a, b in pairwise(sorted({0, *at, len(whole)}))])


@settings(max_examples=40)
@given(framed_bodies(), st.data())
def test_a_body_arrives_whole_however_it_is_framed_and_split(framed, data):
    body, reply = framed
    assert call(data.draw(pieces_of(reply)), times=2) == ([body] * 2, 1)


def take_a_lone_chunk(body, framed):
    size, _, rest = framed.partition(b"\r\n")
    if is_one := len(rest) > 2 and size == b"%x" % (len(rest) - 2):
        body += rest[:-2]
    return is_one


@settings(max_examples=60)
@given(st.lists(st.sampled_from([b"a", b"1\r\na\r\n", b"1\r\na\r\n" * 3]), max_size=5), st.data())
def test_a_shortcut_never_takes_content_for_framing(contents, data):
    chunks = b"".join(b"%x\r\n%s\r\n" % (len(content), content) for content in contents)
    pieces, cut = [CHUNKED, b""], st.booleans()
    for part in re.findall(rb"\r\n|.", chunks, re.DOTALL):
        pieces[-1] += part
        pieces += [b""] * data.draw(cut)
    reply = [*filter(None, pieces), b"0\r\n\r\n"]
    assert call(reply, shortcut=take_a_lone_chunk) == ([b"hi" + b"".join(contents)], 1)


@pytest.mark.parametrize("split", [3, 1], ids=["after the size", "within the size"])
def test_a_shortcut_is_not_offered_the_middle_of_a_chunk(split):
    content = b"1\r\na\r\n" if split == 3 else b"x" * 17
    chunk = b"%x\r\n%s\r\n" % (len(content), content)
    offered = []
    pieces = [CHUNKED + chunk[:split], chunk[split:-2], b"\r\n0\r\n\r\n"]
    assert call(pieces, shortcut=lambda _, data: offered.append(data))[0] == [b"hi" + content]
    assert not offered


@settings(max_examples=40)
@given(framed_bodies(), st.data())
def test_a_reply_that_is_cut_anywhere_never_looks_complete(framed, data):
    _, reply = framed
    with pytest.raises(BrokenReply):
        call(reply[: data.draw(st.integers(0, len(reply) - 1))], closes=True)


def test_a_connection_that_the_provider_closed_while_idle_is_not_reused():
    assert call(SIZED, times=2, closes=True, idle=0.05) == ([b"hi"] * 2, 2)


def test_a_provider_may_have_an_ipv6_address():
    assert b"host: [::1]:8000\r\n" in address("http://[::1]:8000/v1")[1]
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("This machine has no IPv6 loopback.")
    assert call(SIZED, host="[::1]") == ([b"hi"], 1)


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


@pytest.fixture
def certified(tmp_path):
    """A server's TLS settings for localhost, and the file that makes a client trust them."""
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
    return tls, file


def test_tls_needs_a_trusted_certificate_for_the_host(certified, monkeypatch):
    tls, file = certified
    with pytest.raises(ssl.SSLCertVerificationError):
        call(SIZED, tls=tls, host="localhost")
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    with pytest.raises(ssl.SSLCertVerificationError):
        call(SIZED, tls=tls, host="127.0.0.1")
    assert call(SIZED, times=2, tls=tls, host="localhost") == ([b"hi"] * 2, 1)
    assert call(OK + b"\r\nhi", closes=True, tls=tls, host="localhost") == ([b"hi"], 1)


class Tunnel(BaseRequestHandler):
    def handle(self):
        client, head = self.request, self.request.recv(4096)
        self.server.asked.append(head)
        if b"proxy-authorization: Basic YWRhOnBAc3M=\r\n" not in head:
            client.sendall(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
            return
        port = int(head.split()[1].rpartition(b":")[2])
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)) as provider:
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            other = {client: provider, provider: client}
            while data := (ready := select(other, [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def company_proxy():
    with ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as server:
        server.asked, server.at = [], f"127.0.0.1:{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_https_goes_through_the_servers_proxy(certified, company_proxy, monkeypatch):
    tls, file = certified
    monkeypatch.setenv("SSL_CERT_FILE", str(file))
    monkeypatch.setenv("HTTPS_PROXY", f"http://ada:p%40ss@{company_proxy.at}")

    assert call(SIZED, times=2, tls=tls, host="localhost") == ([b"hi"] * 2, 1)
    assert call(SIZED) == ([b"hi"], 1)
    monkeypatch.setenv("NO_PROXY", "sample.test,localhost")
    assert call(SIZED, tls=tls, host="localhost") == ([b"hi"], 1)

    [asked] = company_proxy.asked
    assert asked.startswith(b"CONNECT localhost:")
    with pytest.raises(ssl.SSLCertVerificationError):
        call(SIZED, tls=tls, host="127.0.0.1")


@pytest.mark.parametrize("setting", ["{}", "socks5://{}", "http://{}x"])
def test_a_proxy_that_fails_is_never_gone_round(certified, company_proxy, monkeypatch, setting):
    monkeypatch.setenv("HTTPS_PROXY", setting.format(company_proxy.at))
    with pytest.raises(NoTunnel):
        call(SIZED, tls=certified[0], host="localhost")


def test_an_admins_check_takes_the_gateways_way(company_proxy, monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", company_proxy.at)
    found = check_endpoint(
        Endpoint(kind="openai", base_url=f"https://localhost:{free_port()}/v1"), ""
    )
    assert "proxy made no connection: 407" in found.message
