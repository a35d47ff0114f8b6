import socket

import pytest

MEGABYTE = b"100000\r\n" + bytes(2**20) + b"\r\n"


@pytest.mark.parametrize(
    ("path", "framing", "beginning", "media_type"),
    [
        ("/admin/login/", "Content-Length: 10000000000", [b"x"], b"text/html"),
        ("/api/v1/me/snapshots/", "Transfer-Encoding: chunked", [MEGABYTE] * 65, b"/json"),
    ],
    ids=["declared", "chunked"],
)
def test_an_endless_upload_is_refused_before_it_ends(server, path, framing, beginning, media_type):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n{framing}\r\n\r\n".encode())
        for piece in beginning:
            connection.sendall(piece)
        reply = b""
        while b"The limit is 32 MB" not in reply and (piece := connection.recv(65536)):
            reply += piece

    assert reply.startswith(b"HTTP/1.1 413")
    assert media_type in reply
    assert b"The limit is 32 MB" in reply
