"""A provider on a real socket that writes exactly the bytes it is told to, when it is told to."""

import json
import socket
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SSE = "text/event-stream"
# A step that closes the connection without ending the body.
DROP = object()


@dataclass
class Script:
    """Each step is bytes to send as one chunk, a `threading.Event` to wait for, or `DROP`."""

    steps: object
    content_type: str = "application/json"
    status: int = 200
    headers: dict = field(default_factory=dict)
    # Before the status line: a `threading.Event` to wait for, or `DROP`.
    gate: object = None


@dataclass
class Seen:
    path: str
    headers: object
    body: bytes
    sent_bytes: int = 0
    hung_up: threading.Event = field(default_factory=threading.Event)

    @property
    def json(self):
        return json.loads(self.body)


class ScriptedProvider(ThreadingHTTPServer):
    """Answers every call with `script`, and keeps the calls in `seen`."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.script = Script([b"{}"])
        self.seen = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def answer(self, *steps, **options):
        self.script = Script(steps, **options)

    def stream(self, *steps, **options):
        self.answer(*steps, content_type=SSE, **options)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        script, seen = self.server.script, Seen(self.path, self.headers, body)
        self.server.seen.append(seen)
        try:
            self._play(script, seen)
        except ConnectionError:
            seen.hung_up.set()
            self.close_connection = True

    def _play(self, script, seen):
        if script.gate is DROP:
            raise ConnectionResetError
        if script.gate:
            self._wait_for(script.gate)
        self.send_response(script.status)
        framing = {"Content-Type": script.content_type, "Transfer-Encoding": "chunked"}
        for name, value in (framing | script.headers).items():
            self.send_header(name, value)
        self.end_headers()
        for step in script.steps:
            if step is DROP:
                self.close_connection = True
                return
            if isinstance(step, threading.Event):
                self._wait_for(step)
            elif step:
                self.wfile.write(b"%x\r\n%s\r\n" % (len(step), step))
                seen.sent_bytes += len(step)
        self.wfile.write(b"0\r\n\r\n")

    def _wait_for(self, event):
        while not event.wait(0.02):
            with suppress(BlockingIOError):
                if not self.connection.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                    raise ConnectionResetError

    def log_message(self, *arguments):
        pass
