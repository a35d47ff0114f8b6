"""A stand-in for a model provider, on loopback. It has no model, and says so."""

import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from assessments.demo import roles, wire
from proxy.protocols.estimates import output_tokens
from proxy.protocols.inspection import BYTES_PER_TOKEN
from proxy.protocols.messages import Part, Reply, Request
from proxy.protocols.reading import read_request
from proxy.protocols.routes import match
from proxy.protocols.values import Json, as_dict, dump, load, storable

# The gateway passes this header on, so it can say which scripted reply a call is waiting for.
CUE_HEADER = "x-client-request-id"
MODELS = ("demo", roles.MODEL)

_GREETING = (
    "This is Hermes's demo provider, which has no model behind it. Your message, {length:,} "
    "characters long, went through the gateway and was recorded: a reviewer can now read it in "
    "your session. For real answers, add a provider under Settings."
)


class DemoProvider(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.cued: dict[str, Sequence[Part]] = {}

    def start(self) -> "DemoProvider":
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def cue(self, parts: Sequence[Part]) -> str:
        """Hold a reply for the call that sends the result."""
        name = secrets.token_hex(12)
        self.cued[name] = parts
        return name


class _Handler(BaseHTTPRequestHandler):
    server: DemoProvider

    def do_GET(self) -> None:
        listed = [{"id": name, "object": "model", "type": "model"} for name in MODELS]
        named = [{"name": f"models/{name}"} for name in MODELS]
        self._send_json(200, {"object": "list", "data": listed, "models": named})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        route = match("POST", self.path.partition("?")[0])
        tokens = len(body) // BYTES_PER_TOKEN
        if route is None or route.action == "compact":
            self._fail(404, "not_found_error", "The demo provider does not offer this.")
            return
        if route.action == "count":
            self._send_json(200, {"input_tokens": tokens, "totalTokens": tokens})
            return
        request = read_request(route.protocol, body, route.path)
        parts = self.server.cued.pop(self.headers.get(CUE_HEADER, ""), None)
        if parts is None:
            parts = _improvise(request, as_dict(load(body)))
        written = output_tokens(Reply(parts=list(parts)))
        answer = wire.Answer(storable(request.model), parts, tokens, written)
        if not request.streamed:
            self._send_json(200, wire.WHOLE[route.protocol](answer))
            return
        self._send(200, "text/event-stream", list(wire.STREAMED[route.protocol](answer)))

    def _fail(self, status: int, kind: str, message: str) -> None:
        self._send_json(status, {"type": "error", "error": {"type": kind, "message": message}})

    def _send_json(self, status: int, document: Json) -> None:
        self._send(status, "application/json", [dump(document)])

    def _send(self, status: int, content_type: str, chunks: list[bytes]) -> None:
        with suppress(ConnectionError):
            self.send_response(status)
            self.send_header("Content-Type", content_type)
            self.send_header("Content-Length", str(sum(map(len, chunks))))
            self.end_headers()
            self.wfile.writelines(chunks)

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _improvise(request: Request, document: Json) -> Sequence[Part]:
    if request.model == roles.MODEL and (parts := roles.answer(request, document)):
        return parts
    said = [part.text for m in request.messages if m.role == "user" for part in m.parts]
    return [Part("text", _GREETING.format(length=len(said[-1]) if said else 0))]
