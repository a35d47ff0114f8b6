"""A model's reply in each of the four protocols, whole or as a stream of events."""

import json
import re
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

from proxy.protocols.events import encode_event
from proxy.protocols.messages import Part
from proxy.protocols.values import Json


@dataclass(frozen=True)
class Answer:
    model: str
    parts: Sequence[Part]
    input_tokens: int
    output_tokens: int
    id: str = field(default_factory=lambda: f"demo{uuid.uuid4().hex}")

    @property
    def calls_tools(self) -> bool:
        return any(part.kind == "tool_call" for part in self.parts)


def _pieces(text: str) -> list[str]:
    return re.findall(r".{1,40}", text, re.DOTALL)


def _named(name: str, **fields: object) -> bytes:
    return encode_event({"type": name, **fields}, name)


def chat_message(parts: Sequence[Part]) -> Json:
    text = "".join(part.text for part in parts if part.kind == "text")
    message: Json = {"role": "assistant", "content": text or None}
    for call in (part for part in parts if part.kind == "tool_call"):
        function = {"name": call.name, "arguments": json.dumps(call.arguments)}
        calls = message.setdefault("tool_calls", [])
        calls.append({"id": call.call_id, "type": "function", "function": function})
    return message


def _chat(answer: Answer) -> Json:
    finish = "tool_calls" if answer.calls_tools else "stop"
    return {
        "id": f"chatcmpl-{answer.id}",
        "object": "chat.completion",
        "created": int(time.time()),
        "model": answer.model,
        "choices": [{"index": 0, "message": chat_message(answer.parts), "finish_reason": finish}],
        "usage": {
            "prompt_tokens": answer.input_tokens,
            "completion_tokens": answer.output_tokens,
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }


def _chat_events(answer: Answer) -> Iterator[bytes]:
    head: Json = _chat(answer) | {"object": "chat.completion.chunk"}
    usage, [choice] = head.pop("usage"), head.pop("choices")
    message = choice.pop("message")
    deltas: list[Json] = [{"role": "assistant"}]
    deltas += [{"content": piece} for piece in _pieces(message["content"] or "")]
    if calls := message.get("tool_calls"):
        deltas.append({"tool_calls": [{"index": n, **call} for n, call in enumerate(calls)]})
    for delta in deltas:
        yield encode_event({**head, "choices": [{"index": 0, "delta": delta}]})
    yield encode_event({**head, "choices": [{**choice, "delta": {}}]})
    yield encode_event({**head, "choices": [], "usage": usage})
    yield b"data: [DONE]\n\n"


def anthropic_block(part: Part) -> Json:
    if part.kind == "tool_call":
        return {"type": "tool_use", "id": part.call_id, "name": part.name, "input": part.arguments}
    if part.kind == "reasoning":
        return {"type": "thinking", "thinking": part.text, "signature": "demo"}
    return {"type": "text", "text": part.text}


def _messages(answer: Answer) -> Json:
    return {
        "id": f"msg_{answer.id}",
        "type": "message",
        "role": "assistant",
        "model": answer.model,
        "content": [anthropic_block(part) for part in answer.parts],
        "stop_reason": "tool_use" if answer.calls_tools else "end_turn",
        "stop_sequence": None,
        "usage": {"input_tokens": answer.input_tokens, "output_tokens": answer.output_tokens},
    }


def _messages_events(answer: Answer) -> Iterator[bytes]:
    whole = _messages(answer)
    usage = whole["usage"] | {"output_tokens": 0}
    opening: Json = whole | {"content": [], "stop_reason": None, "usage": usage}
    yield _named("message_start", message=opening)
    for index, block in enumerate(whole["content"]):
        kind = block["type"]
        if kind == "tool_use":
            text, block["input"] = json.dumps(block["input"]), {}
            deltas = [{"type": "input_json_delta", "partial_json": p} for p in _pieces(text)]
        else:
            text, block[kind] = block[kind], ""
            deltas = [{"type": f"{kind}_delta", kind: piece} for piece in _pieces(text)]
        yield _named("content_block_start", index=index, content_block=block)
        for delta in deltas:
            yield _named("content_block_delta", index=index, delta=delta)
        yield _named("content_block_stop", index=index)
    ending = {"stop_reason": whole["stop_reason"], "stop_sequence": None}
    yield _named("message_delta", delta=ending, usage=whole["usage"])
    yield _named("message_stop")


def responses_item(part: Part) -> Json:
    if part.kind == "reasoning":
        return {"type": "reasoning", "summary": [{"type": "summary_text", "text": part.text}]}
    if part.kind != "tool_call":
        content = [{"type": "output_text", "text": part.text, "annotations": []}]
        return {"type": "message", "role": "assistant", "content": content}
    call = {"call_id": part.call_id, "name": part.name}
    if isinstance(part.arguments, str):
        return {"type": "custom_tool_call", **call, "input": part.arguments}
    return {"type": "function_call", **call, "arguments": json.dumps(part.arguments)}


def _responses(answer: Answer) -> Json:
    return {
        "id": f"resp_{answer.id}",
        "object": "response",
        "created_at": int(time.time()),
        "status": "completed",
        "model": answer.model,
        "output": [
            {"id": f"item_{answer.id}{index}", "status": "completed", **responses_item(part)}
            for index, part in enumerate(answer.parts)
        ],
        "usage": {
            "input_tokens": answer.input_tokens,
            "input_tokens_details": {"cached_tokens": 0},
            "output_tokens": answer.output_tokens,
            "output_tokens_details": {"reasoning_tokens": 0},
            "total_tokens": answer.input_tokens + answer.output_tokens,
        },
    }


def _responses_events(answer: Answer) -> Iterator[bytes]:
    whole = _responses(answer)
    opening: Json = whole | {"status": "in_progress", "output": [], "usage": None}
    events: list[tuple[str, Json]] = [("created", {"response": opening})]
    for index, item in enumerate(whole["output"]):
        empty = item | {"content": []} if "content" in item else item
        events.append(("output_item.added", {"output_index": index, "item": empty}))
        place = {"item_id": item["id"], "output_index": index, "content_index": 0}
        for part in item.get("content", []):
            events.append(("content_part.added", place | {"part": part | {"text": ""}}))
            events += [("output_text.delta", place | {"delta": p}) for p in _pieces(part["text"])]
            events.append(("output_text.done", place | {"text": part["text"]}))
            events.append(("content_part.done", place | {"part": part}))
        events.append(("output_item.done", {"output_index": index, "item": item}))
    events.append(("completed", {"response": whole}))
    for number, (name, fields) in enumerate(events):
        yield _named(f"response.{name}", sequence_number=number, **fields)


def gemini_part(part: Part) -> Json:
    if part.kind == "tool_call":
        return {"functionCall": {"id": part.call_id, "name": part.name, "args": part.arguments}}
    return {"text": part.text, **({"thought": True} if part.kind == "reasoning" else {})}


def _gemini(answer: Answer) -> Json:
    content = {"role": "model", "parts": [gemini_part(part) for part in answer.parts]}
    return {
        "responseId": answer.id,
        "modelVersion": answer.model,
        "candidates": [{"index": 0, "content": content, "finishReason": "STOP"}],
        "usageMetadata": {
            "promptTokenCount": answer.input_tokens,
            "candidatesTokenCount": answer.output_tokens,
            "totalTokenCount": answer.input_tokens + answer.output_tokens,
        },
    }


WHOLE: dict[str, Callable[[Answer], Json]] = {
    "chat": _chat,
    "messages": _messages,
    "responses": _responses,
    "gemini": _gemini,
}
STREAMED: dict[str, Callable[[Answer], Iterator[bytes]]] = {
    "chat": _chat_events,
    "messages": _messages_events,
    "responses": _responses_events,
    "gemini": lambda answer: iter([encode_event(_gemini(answer))]),
}
