"""The network between a candidate and Hermes, which a test can break."""

import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import urlsplit


class Relay(socketserver.ThreadingTCPServer):
    """`state` is "up", "down", "silent", "sign-in page" or "loses replies" (those to a POST)."""

    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), _Connection)
        self.target = urlsplit(url)
        self.url = f"http://{self.target.hostname}:{self.server_address[1]}"
        self.state = "up"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class _Connection(socketserver.BaseRequestHandler):
    def handle(self):
        state, target = self.server.state, self.server.target
        first = self.request.recv(65536)
        if state == "sign-in page":
            self.request.sendall(b"HTTP/1.0 200 OK\r\n\r\n<h1>Sample hotel Wi-Fi</h1>")
        elif state == "silent":
            _copy(self.request, None)
        elif state != "down":
            with socket.create_connection((target.hostname, target.port)) as server:
                server.sendall(first)
                threading.Thread(target=_copy, args=(self.request, server), daemon=True).start()
                lost = state == "loses replies" and first.startswith(b"POST")
                server.recv(1) if lost else _copy(server, self.request)
                with suppress(OSError):
                    self.request.shutdown(socket.SHUT_RDWR)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            if sink:
                sink.sendall(data)
