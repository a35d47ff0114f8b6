import asyncio
import hashlib
import json
import queue
import socket
import tempfile
import threading
import time
from contextlib import ExitStack
from types import SimpleNamespace

import httpx
import pytest
import uvicorn

from hermes import forwarding
from proxy.gateway.asgi import respond
from tests.support.services import eventually

LARGE = bytes(range(256)) * 20_000


class Site:
    """A server that forwards, and an application behind it, each on a loop of its own."""

    def __init__(self, stack):
        path = stack.enter_context(tempfile.TemporaryDirectory()) + "/pages"
        self.listener = stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
        self.heard, self._stack = queue.Queue(), stack
        front = socket.create_server(("127.0.0.1", 0))
        options = {"lifespan": "off", "ws": "none", "log_config": None}
        server = uvicorn.Server(uvicorn.Config(forwarding.Forwarder(path), **options))
        thread = threading.Thread(target=server.run, args=([front],), daemon=True)
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started)
        url = f"http://127.0.0.1:{front.getsockname()[1]}"
        self.http = stack.enter_context(httpx.Client(base_url=url, trust_env=False, timeout=60))

    def start_pages(self):
        loop, stopping = asyncio.new_event_loop(), asyncio.Event()
        answering = forwarding.answer(self.app, self.listener, stopping)
        thread = threading.Thread(target=loop.run_until_complete, args=(answering,), daemon=True)
        thread.start()
        self._stack.callback(loop.close)
        self._stack.callback(thread.join)
        self._stack.callback(loop.call_soon_threadsafe, stopping.set)
        return self

    async def app(self, scope, receive, send):
        body, message = b"", {"more_body": True}
        while message.get("more_body"):
            message = await receive()
            body += message["body"]
        if scope["path"] == "/crash":
            raise RuntimeError
        if scope["path"] in ("/live", "/half"):
            await send({"type": "http.response.start", "status": 200, "headers": []})
            await send({"type": "http.response.body", "body": LARGE, "more_body": True})
            if scope["path"] == "/live":
                self.heard.put(await receive())
            return
        seen = {name: scope[name] for name in ("client", "scheme", "path", "arrived_at")}
        seen["digest"] = hashlib.sha256(body).hexdigest()
        cookies = [(b"set-cookie", b"a=1"), (b"set-cookie", b"b=2")]
        await respond(send, 201, json.dumps(seen).encode(), cookies)


@pytest.fixture
def site():
    with ExitStack() as stack:
        yield Site(stack)


def test_a_request_and_its_reply_cross_unchanged(site):
    proxied = {"x-forwarded-for": "203.0.113.7", "x-forwarded-proto": "https"}
    reply = site.start_pages().http.post("/caf%C3%A9", content=LARGE, headers=proxied)

    assert (reply.status_code, reply.headers.get_list("set-cookie")) == (201, ["a=1", "b=2"])
    seen = reply.json()
    assert (seen["client"][0], seen["scheme"], seen["path"]) == ("203.0.113.7", "https", "/café")
    assert seen["digest"] == hashlib.sha256(LARGE).hexdigest()
    assert site.http.get("/").json()["client"][0] == "127.0.0.1"


def test_a_live_page_streams_and_hears_its_reader_leave(site):
    with site.start_pages().http.stream("GET", "/live") as reply:
        received = b""
        for piece in reply.iter_raw():
            if len(received := received + piece) == len(LARGE):
                break
    assert received == LARGE
    assert site.heard.get(timeout=60) == {"type": "http.disconnect"}


def test_a_request_arrives_with_its_last_byte_however_long_pages_take_to_start(site):
    started = []
    threading.Timer(1, lambda: (started.append(time.time()), site.start_pages())).start()
    assert site.http.post("/", content=LARGE).json()["arrived_at"] < started[0]

    def slowly():
        yield b"early"
        time.sleep(0.6)
        yield b"late"

    began = time.time()
    assert site.http.post("/", content=slowly()).json()["arrived_at"] > began + 0.1


def test_a_failure_is_never_taken_for_a_whole_reply(site):
    reply = site.start_pages().http.get("/crash")
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "5")
    with pytest.raises(httpx.RemoteProtocolError):
        site.http.get("/half")


def test_pages_that_never_start_are_waited_for_only_so_long(site, monkeypatch):
    monkeypatch.setattr(forwarding, "WAIT_SECONDS", 0.05)
    assert "Try again" in site.http.get("/").text


def test_a_body_sent_in_crumbs_is_not_dated_before_its_last_one(monkeypatch):
    """Passing each crumb on takes a moment, which must not add up to time for more work."""
    clock, crumbs, dates = [0.0], [{"type": "http.request"}] * 1000, []

    async def receive():
        return crumbs.pop() if crumbs else {"type": "http.disconnect"}

    async def write(message):
        clock[0] += 0.01
        dates.append(message.get("arrived_at"))

    ticking = SimpleNamespace(monotonic=lambda: clock[0], time=lambda: clock[0])
    monkeypatch.setattr(forwarding, "time", ticking)
    asyncio.run(forwarding._upload(receive, SimpleNamespace(write=write), 0))
    assert dates[-2] == pytest.approx(9.99)
