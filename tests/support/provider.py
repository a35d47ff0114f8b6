"""A fake model provider on a real socket, for tests that just need a chat completion."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

USAGE = {"prompt_tokens": 1200, "completion_tokens": 300, "total_tokens": 1500}


class ChatProvider(ThreadingHTTPServer):
    """Answers every call with `text`, and keeps each request's headers and body in `requests`."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.text = "Use a token bucket."
        self.requests = []
        # A stream stops after its first chunk while this is clear.
        self.may_finish = threading.Event()
        self.may_finish.set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self.may_finish.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        models = {"object": "list", "data": [{"id": "gpt-4o", "object": "model"}]}
        self._reply(models)

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append((self.headers, body))
        head = {"id": "chatcmpl-sample", "created": 1, "model": body["model"]}
        message = {"role": "assistant", "content": self.server.text}
        if not body.get("stream"):
            choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
            reply = {**head, "object": "chat.completion", "choices": choices, "usage": USAGE}
            self._reply(reply)
            return
        chunks = [
            {"choices": [{"index": 0, "delta": message}]},
            {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]},
            {"choices": [], "usage": USAGE},
        ]
        events = [json.dumps({**head, "object": "chat.completion.chunk", **c}) for c in chunks]
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        with suppress(ConnectionError):
            for event in [*events, "[DONE]"]:
                self.wfile.write(f"data: {event}\n\n".encode())
                self.server.may_finish.wait()

    def _reply(self, body):
        text = json.dumps(body)
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
