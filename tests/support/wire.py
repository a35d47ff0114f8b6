"""Small sample requests and replies in each wire protocol."""

import json
from dataclasses import dataclass

TEXT = "Use a bucket, 北京 🪣."
WORDS = ["Use a bucket, ", "北京 🪣."]
INPUT_TOKENS, OUTPUT_TOKENS = 1200, 300


def encode(value):
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode()


def event(data, *, named=False):
    name = b"event: %s\n" % data["type"].encode() if named else b""
    return b"%sdata: %s\n\n" % (name, encode(data))


@dataclass
class Sample:
    name: str
    path: str
    request: dict
    whole: bytes
    events: list[bytes]

    def call(self, *, stream=False, **fields):
        """The path and body of a request."""
        if self.name == "gemini":
            path = self.path.replace(":generateContent", ":streamGenerateContent?alt=sse")
            return path if stream else self.path, self.request | fields
        usage = {"stream_options": {"include_usage": True}} if self.name == "chat" else {}
        return self.path, self.request | ({"stream": True} | usage if stream else {}) | fields

    @property
    def opening(self):
        """The events up to the first word."""
        first = next(i for i, one in enumerate(self.events) if WORDS[0].encode() in one)
        return b"".join(self.events[: first + 1])

    @property
    def rest(self):
        return b"".join(self.events).removeprefix(self.opening)


def chat_reply(model="gpt-4o", **usage):
    counts = {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS} | usage
    message = {"role": "assistant", "content": TEXT}
    choices = [{"index": 0, "message": message, "finish_reason": "stop"}]
    return encode({"id": "chatcmpl-1", "model": model, "choices": choices, "usage": counts})


def _chat():
    head = {"id": "chatcmpl-1", "object": "chat.completion.chunk", "model": "gpt-4o"}
    deltas = [{"role": "assistant"}, *({"content": word} for word in WORDS)]
    chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
    chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]})
    chunks.append({"choices": [], "usage": json.loads(chat_reply())["usage"]})
    return Sample(
        "chat",
        "/v1/chat/completions",
        {"model": "gpt-4o", "messages": [{"role": "user", "content": "How?"}]},
        chat_reply(),
        [*(event(head | chunk) for chunk in chunks), b"data: [DONE]\n\n"],
    )


def _responses():
    part = {"type": "output_text", "text": TEXT, "annotations": []}
    item = {"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}
    opened = {"id": "resp_1", "object": "response", "model": "gpt-4o", "output": []}
    usage = {"input_tokens": INPUT_TOKENS, "output_tokens": OUTPUT_TOKENS}
    done = opened | {"status": "completed", "output": [item], "usage": usage}
    place = {"output_index": 0, "content_index": 0}
    events = [
        {"type": "response.created", "response": opened},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        {"type": "response.content_part.added", **place, "part": part | {"text": ""}},
        *({"type": "response.output_text.delta", **place, "delta": word} for word in WORDS),
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        {"type": "response.completed", "response": done},
    ]
    request = {"model": "gpt-4o", "input": "How?"}
    named = [event(one, named=True) for one in events]
    return Sample("responses", "/v1/responses", request, encode(done), named)


def _messages():
    model, usage = "claude-sonnet-4-5", {"input_tokens": INPUT_TOKENS, "output_tokens": 1}
    opened = {"id": "msg_2", "type": "message", "role": "assistant", "model": model, "usage": usage}
    output = {"output_tokens": OUTPUT_TOKENS}
    events = [
        {"type": "message_start", "message": opened | {"content": []}},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": w}}
            for w in WORDS
        ),
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": output},
        {"type": "message_stop"},
    ]
    return Sample(
        "messages",
        "/v1/messages",
        {"model": model, "max_tokens": 1024, "messages": [{"role": "user", "content": "How?"}]},
        encode(opened | {"content": [{"type": "text", "text": TEXT}], "usage": usage | output}),
        [event(one, named=True) for one in events],
    )


def _gemini():
    def chunk(text, output_tokens, **ending):
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, **ending}],
            "modelVersion": "gemini-2.5-flash",
            "usageMetadata": {
                "promptTokenCount": INPUT_TOKENS,
                "candidatesTokenCount": output_tokens,
            },
        }

    chunks = [chunk(WORDS[0], 1), chunk(WORDS[1], OUTPUT_TOKENS, finishReason="STOP")]
    return Sample(
        "gemini",
        "/v1beta/models/gemini-2.5-flash:generateContent",
        {"contents": [{"role": "user", "parts": [{"text": "How?"}]}]},
        encode(chunk(TEXT, OUTPUT_TOKENS, finishReason="STOP")),
        [b"data: %s\r\n\r\n" % encode(one) for one in chunks],
    )


CHAT, RESPONSES, MESSAGES, GEMINI = SAMPLES = _chat(), _responses(), _messages(), _gemini()
