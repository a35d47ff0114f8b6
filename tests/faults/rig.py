"""An install whose parts run as separate processes, and clients that note what they received."""

import itertools
import json
import threading
import time
import uuid
from collections import Counter
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from proxy.live import open_live
from proxy.live.store import LiveUnavailable, Spend
from tests.support.install import Install
from tests.support.services import eventually, free_port

PATIENCE = 180
TOKENS_A_CALL = 150
# Long enough to be stored as a difference.
PREAMBLE = " ".join(f"rule {number}" for number in range(600))


class Echo(BaseHTTPRequestHandler):
    """Streams the prompt back. A prompt that starts "hold" stalls until the server's `release`."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        prompt = request["messages"][-1]["content"]
        usage = {"prompt_tokens": 100, "completion_tokens": TOKENS_A_CALL - 100}
        events = [{"choices": [{"index": 0, "delta": {"content": c}}]} for c in ("Re: ", prompt)]
        events.append({"choices": [{"index": 0, "finish_reason": "stop"}], "usage": usage})
        with suppress(ConnectionError):
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in events:
                self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())
                self.server.release.wait() if prompt.startswith("hold") else time.sleep(0.02)
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *arguments):
        pass


class Rig(Install):
    def __enter__(self):
        self.provider = ThreadingHTTPServer(("127.0.0.1", 0), Echo)
        threading.Thread(target=self.provider.serve_forever, daemon=True).start()
        self.serve("--only", "web")
        self.upstream = self.add_upstream(f"http://127.0.0.1:{self.provider.server_port}/v1")
        self.live = open_live(self.redis.url if self.redis else str(self.data_dir / "live.sqlite3"))
        self.gateway_port = free_port()
        self.gateway = self.worker = None
        return self

    def __exit__(self, *error):
        self.live.close()
        self.provider.shutdown()
        self.provider.server_close()
        super().__exit__(*error)

    def begin(self, **limits):
        self.provider.release = threading.Event()
        self.received = {}
        self.start_gateway()
        self.start_worker()
        limits = {"requests_per_minute": None, "budget_usd": 1000} | limits
        self.candidate = self.enrol(self.add_assessment(self.upstream, **limits)).consent().start()
        self.account = uuid.UUID(self.candidate.id)

    def end(self):
        self.provider.release.set()

    def start_gateway(self):
        if not self.gateway or self.gateway.poll() is not None:
            self.gateway = self.serve("--only", "gateway", port=self.gateway_port)

    def start_worker(self):
        if not self.worker or self.worker.poll() is not None:
            self.worker = self.spawn("worker", "--queue", "records")

    def request(self, prompt):
        messages = [{"role": "system", "content": PREAMBLE}, {"role": "user", "content": prompt}]
        options = {"stream": True, "stream_options": {"include_usage": True}}
        return {
            "method": "POST",
            "url": f"http://127.0.0.1:{self.gateway_port}/v1/chat/completions",
            "headers": {"Authorization": f"Bearer {self.candidate.key}"},
            "content": json.dumps({"model": "gpt-4o", "messages": messages, **options}),
            "timeout": PATIENCE,
        }

    def call(self, prompt=None, client=httpx):
        """The status. A reply counts as received at its last event, as it does for a tool."""
        prompt, body = prompt or uuid.uuid4().hex, b""
        with client.stream(**self.request(prompt)) as reply:
            for chunk in reply.iter_bytes():
                if (body := body + chunk).endswith(b"[DONE]\n\n"):
                    self.received[prompt] = body
        return reply.status_code

    @contextmanager
    def load(self, clients=6):
        """Calls run all through the block, and some succeed both before it and after it."""
        stopping = threading.Event()

        def keep_calling():
            with httpx.Client() as client:
                while not stopping.is_set():
                    with suppress(httpx.TransportError):
                        if self.call(client=client) == 200:
                            continue
                    time.sleep(0.2)

        threads = [threading.Thread(target=keep_calling, daemon=True) for _ in range(clients)]
        for thread in threads:
            thread.start()
        try:
            self.await_replies()
            yield
            self.await_replies()
        finally:
            stopping.set()
            for thread in threads:
                thread.join()

    def await_replies(self, count=20):
        wanted = len(self.received) + count
        eventually(lambda: len(self.received) >= wanted, PATIENCE)

    def exchanges(self):
        found, address = [], f"enrollments/{self.candidate.id}/exchanges/"
        while address:
            page = self.api.get(address).raise_for_status().json()
            found, address = found + page["results"], page["next"]
        return found

    def await_drained(self):
        def drained():
            return self.live.reserved(self.account) == Spend() and not self.live.backlog().entries

        eventually(drained, PATIENCE, tolerating=LiveUnavailable)

    def assert_nothing_lost(self):
        """Every reply that a client received whole is stored, once. Returns all exchanges."""
        self.await_drained()
        exchanges = self.exchanges()
        assert Counter(exchange["preview"] for exchange in exchanges).most_common(1)[0][1] == 1
        assert not [exchange for exchange in exchanges if exchange["outcome"] == "pending"]
        stored = {e["preview"]: e for e in exchanges if e["outcome"] == "completed"}
        assert {prompt: stored.get(prompt, {}).get("text") for prompt in self.received} == {
            prompt: f"Re: {prompt}" for prompt in self.received
        }
        step = len(self.received) // 10 + 1
        for prompt, body in itertools.islice(self.received.items(), 0, None, step):
            assert self.api.get(f"exchanges/{stored[prompt]['id']}/response/").content == body
        tokens = sum((e["input_tokens"] or 0) + (e["output_tokens"] or 0) for e in exchanges)
        assert self.live.spend(self.account).tokens == tokens
        self.run("verify")
        return exchanges
