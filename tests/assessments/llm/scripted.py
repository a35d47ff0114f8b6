"""A model provider on a loopback port that says what a test tells it to, in any upstream kind.

from tests.assessments.llm.scripted import Fail, UseTool, model  # noqa: F401

model.assign("ask")                      # an Upstream and a ModelRole; kind="gemini" too
model.say("text", {"json": 1}, UseTool("search", {"q": "x"}), Fail(429))
model.always = lambda seen: "…"          # answers once the queue is empty
model.seen[0].system, .text, .schema, .tool_names, .body, .headers
"""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from assessments.llm import transport
from assessments.models.llm import ModelRole
from proxy.models import Upstream
from proxy.protocols.reading import read_request
from tests.support import strict

PRICED_MODELS = {"openai": "gpt-4o", "anthropic": "claude-sonnet-4-5", "gemini": "gemini-2.5-pro"}
INPUT_TOKENS, OUTPUT_TOKENS = 1000, 100


@dataclass
class UseTool:
    name: str
    arguments: dict


@dataclass
class Fail:
    status: int
    message: str = "scripted failure"
    headers: dict = field(default_factory=dict)


@dataclass
class Chunks:
    """Text streamed in exactly these pieces. Unfinished, the stream just stops after them."""

    pieces: list
    finished: bool = True
    # It ends at the limit on output.
    cut: bool = False


@dataclass
class Raw:
    body: bytes
    content_type: str = "application/json"


class Hang:
    """No reply until the test ends."""


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict

    @property
    def protocol(self):
        return strict.protocol_of(self.path)

    @property
    def request(self):
        return read_request(self.protocol, json.dumps(self.body).encode(), self.path.split("?")[0])

    def _joined(self, system):
        messages = [m for m in self.request.messages if (m.role == "system") == system]
        return "\n".join(part.text for message in messages for part in message.parts)

    @property
    def system(self):
        return self._joined(system=True)

    @property
    def text(self):
        """Everything but the system prompt, tool results included."""
        return self._joined(system=False)

    @property
    def tool_names(self):
        return list(self.request.tool_names)

    @property
    def schema(self):
        if "response_format" in self.body:
            return self.body["response_format"]["json_schema"]["schema"]
        for name in self.body.keys() & {"output_config", "text"}:
            return self.body[name]["format"]["schema"]
        return self.body.get("generationConfig", {}).get("responseJsonSchema")


class ScriptedModel:
    def __init__(self):
        self.seen = []
        self.queue = []
        self.pauses = []
        self.always = lambda seen: Fail(418, "the script has no more replies")
        self.embed = lambda text: [1.0, float(len(text))]
        self.ended = threading.Event()
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self.server.model = self
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()

    def say(self, *replies):
        self.queue += replies

    def upstream(self, kind="openai"):
        upstream = Upstream.objects.filter(name=f"scripted-{kind}").first()
        if upstream is None:
            base_url = self.url + ("/v1" if kind == "openai" else "")
            upstream = Upstream(name=f"scripted-{kind}", kind=kind, base_url=base_url)
            upstream.api_key = "scripted-provider-key"
            upstream.save()
        return upstream

    def assign(self, *roles, kind="openai", name=None, **fields):
        fields |= {"upstream": self.upstream(kind), "model": name or PRICED_MODELS[kind]}
        for role in roles:
            ModelRole.objects.update_or_create(role=role, defaults=fields)

    def close(self):
        self.ended.set()
        self.server.shutdown()
        self.server.server_close()


@pytest.fixture
def model(monkeypatch):
    scripted = ScriptedModel()
    monkeypatch.setattr(transport, "sleep", scripted.pauses.append)
    yield scripted
    scripted.close()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def do_POST(self):
        model = self.server.model
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        seen = Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        model.seen.append(seen)
        if refusal := strict.refusal(self.path, seen.headers, body):
            return self._send(400, json.dumps(refusal).encode())
        if vectors := _embeddings(seen, model.embed):
            return self._send(200, json.dumps(vectors).encode())
        reply = model.queue.pop(0) if model.queue else model.always
        reply = reply(seen) if callable(reply) else reply
        match reply:
            case Hang():
                model.ended.wait()
            case Fail():
                error = json.dumps({"error": {"message": reply.message}}).encode()
                self._send(reply.status, error, headers=reply.headers)
            case Raw():
                self._send(200, reply.body, reply.content_type)
            case _:
                self._reply(seen, reply)
        return None

    def _reply(self, seen, reply):
        if isinstance(reply, dict):
            reply = json.dumps(reply)
        if isinstance(reply, str):
            reply = Chunks([reply[at : at + 7] for at in range(0, len(reply), 7)])
        use = reply if isinstance(reply, UseTool) else None
        pieces = [] if use else reply.pieces
        writers = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
        whole, events, ending = writers[seen.protocol](pieces, use, not use and reply.cut)
        if not (seen.body.get("stream") or "streamGenerate" in seen.path):
            return self._send(200, json.dumps(whole).encode())
        events += ending if use or reply.finished else []
        stream = "".join(f"data: {e if e == '[DONE]' else json.dumps(e)}\n\n" for e in events)
        return self._send(200, stream.encode(), "text/event-stream")

    def _send(self, status, body, content_type="application/json", headers=None):
        self.send_response(status)
        for name, value in {"Content-Type": content_type, **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


def _embeddings(seen, embed):
    if seen.path.endswith("/embeddings"):
        return {
            "data": [{"index": n, "embedding": embed(t)} for n, t in enumerate(seen.body["input"])]
        }
    if seen.path.endswith(":batchEmbedContents"):
        texts = [request["content"]["parts"][0]["text"] for request in seen.body["requests"]]
        return {"embeddings": [{"values": embed(text)} for text in texts]}
    return None


def _chat(pieces, use, cut):
    usage = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS}
    message = {"role": "assistant", "content": "".join(pieces)}
    deltas = [{"content": piece} for piece in pieces]
    if use:
        function = {"name": use.name, "arguments": json.dumps(use.arguments)}
        message["tool_calls"] = [{"index": 0, "id": "c1", "type": "function", "function": function}]
        message["reasoning_details"] = [thought := {"type": "reasoning.text", "text": "Hmm."}]
        deltas += [{"reasoning_details": [thought | {"text": piece}]} for piece in ("Hm", "m.")]
        deltas.append({"tool_calls": message["tool_calls"]})
    end = {"index": 0, "finish_reason": "tool_calls" if use else "length" if cut else "stop"}
    return (
        {"choices": [{"message": message, **end}], "usage": usage},
        [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas],
        [{"choices": [{"delta": {}, **end}]}, {"choices": [], "usage": usage}, "[DONE]"],
    )


def _responses(pieces, use, cut):
    item = {"type": "message", "content": [{"type": "output_text", "text": "".join(pieces)}]}
    if use:
        arguments = json.dumps(use.arguments)
        item = {"type": "function_call", "call_id": "c1", "name": use.name, "arguments": arguments}
    whole = {
        "output": [
            {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "c2VhbGVk"},
            item,
        ],
        "usage": {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS},
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
    }
    return (
        whole,
        [{"type": "response.output_text.delta", "delta": piece} for piece in pieces],
        [{"type": "response.incomplete" if cut else "response.completed", "response": whole}],
    )


def _messages(pieces, use, cut):
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    if use:
        opened = {"type": "tool_use", "id": "c1", "name": use.name, "input": {}}
        block = opened | {"input": use.arguments}
        deltas = [{"type": "input_json_delta", "partial_json": json.dumps(use.arguments)}]
    else:
        opened = {"type": "text", "text": ""}
        block = opened | {"text": "".join(pieces)}
        deltas = [{"type": "text_delta", "text": piece} for piece in pieces]
    message = {"type": "message", "role": "assistant", "content": [], "usage": usage}
    thinking = {"type": "thinking", "thinking": "", "signature": ""}
    signed = {"type": "signature_delta", "signature": "c2VhbGVk"}
    stop = {"stop_reason": "tool_use" if use else "max_tokens" if cut else "end_turn"}
    return (
        message | stop | {"content": [thinking | {"signature": "c2VhbGVk"}, block]},
        [
            {"type": "message_start", "message": message},
            {"type": "content_block_start", "index": 0, "content_block": thinking},
            {"type": "content_block_delta", "index": 0, "delta": signed},
            {"type": "content_block_start", "index": 1, "content_block": opened},
            *({"type": "content_block_delta", "index": 1, "delta": delta} for delta in deltas),
        ],
        [
            {"type": "content_block_stop", "index": 1},
            {"type": "message_delta", "delta": stop, "usage": usage},
            {"type": "message_stop"},
        ],
    )


def _gemini(pieces, use, cut):
    usage = {"promptTokenCount": INPUT_TOKENS, "candidatesTokenCount": OUTPUT_TOKENS}
    reason = "MAX_TOKENS" if cut else "STOP"
    parts = [{"text": piece} for piece in pieces]
    if use:
        call = {"id": "c1", "name": use.name, "args": use.arguments}
        parts.append({"functionCall": call, "thoughtSignature": "c2lnbmVk"})

    def event(parts, **rest):
        return {"candidates": [{"content": {"role": "model", "parts": parts}, **rest}]}

    return (
        event(parts, finishReason=reason) | {"usageMetadata": usage},
        [event([part]) for part in parts],
        [event([], finishReason=reason) | {"usageMetadata": usage}],
    )
