"""Made-up conversations, written once and spoken in any of the four wire protocols."""

import json
from dataclasses import dataclass, field
from typing import Any

PATHS = {
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "messages": "/v1/messages",
    "gemini": "/v1beta/models/sample-model:streamGenerateContent",
}
PROTOCOLS = tuple(PATHS)
MODEL = "sample-model"


@dataclass
class Call:
    name: str
    arguments: Any
    id: str = "call-1"


@dataclass
class Result:
    text: str
    id: str = "call-1"
    is_error: bool = False
    name: str = ""


def system(*parts):
    return "system", parts


def user(*parts):
    """Parts are texts and results."""
    return "user", parts


def model(*parts):
    """Parts are texts and calls."""
    return "assistant", parts


@dataclass
class Wire:
    """One exchange as it crosses the gateway."""

    protocol: str
    path: str
    request: bytes
    response: bytes
    headers: dict = field(default_factory=dict)
    status: int = 200
    client_left: bool = False


def wire(messages, reply=(), *, protocol="chat", tools=("read",), headers=None, id="r", **fields):
    """`reply` is a text, or texts and calls. `fields` are added to the request's body."""
    reply = (reply,) if isinstance(reply, str | Call) else reply
    request, response = WRITERS[protocol](messages, reply, tools, id)
    bodies = (json.dumps(body).encode() for body in (request | fields, response))
    return Wire(protocol, PATHS[protocol], *bodies, headers or {})


def _texts(parts):
    return [part for part in parts if isinstance(part, str)]


def _chat_messages(role, parts):
    messages = [
        {"role": "tool", "tool_call_id": part.id, "content": part.text}
        for part in parts
        if isinstance(part, Result)
    ]
    calls = [
        {"id": part.id, "function": {"name": part.name, "arguments": json.dumps(part.arguments)}}
        for part in parts
        if isinstance(part, Call)
    ]
    content = [{"type": "text", "text": text} for text in _texts(parts)]
    if content or not messages:
        messages.append(
            {"role": role, "content": content} | ({"tool_calls": calls} if calls else {})
        )
    return messages


def _chat(messages, reply, tools, id):
    request = {
        "model": MODEL,
        "tools": [{"type": "function", "function": {"name": name}} for name in tools],
        "messages": [said for message in messages for said in _chat_messages(*message)],
    }
    choice = {"message": _chat_messages("assistant", reply)[0], "finish_reason": "stop"}
    usage = {"prompt_tokens": 2000, "completion_tokens": 150}
    return request, {"id": id, "model": MODEL, "choices": [choice], "usage": usage}


def _item(role, part):
    if isinstance(part, Result):
        return {"type": "function_call_output", "call_id": part.id, "output": part.text}
    if isinstance(part, str):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": part}]}
    named = {"call_id": part.id, "name": part.name}
    if isinstance(part.arguments, str):
        return {"type": "custom_tool_call", "input": part.arguments} | named
    return {"type": "function_call", "arguments": json.dumps(part.arguments)} | named


def _responses(messages, reply, tools, id):
    request = {
        "model": MODEL,
        "tools": [{"type": "function", "name": name} for name in tools],
        "input": [_item(role, part) for role, parts in messages for part in parts],
    }
    output = [_item("assistant", part) for part in reply]
    usage = {"input_tokens": 2000, "output_tokens": 150}
    return request, {"id": id, "model": MODEL, "output": output, "usage": usage}


def _block(part):
    if isinstance(part, Result):
        result = {"tool_use_id": part.id, "content": part.text, "is_error": part.is_error}
        return {"type": "tool_result"} | result
    if isinstance(part, Call):
        return {"type": "tool_use", "id": part.id, "name": part.name, "input": part.arguments}
    return {"type": "text", "text": part}


def _messages(messages, reply, tools, id):
    said = [{"role": role, "content": list(map(_block, parts))} for role, parts in messages]
    request = {"model": MODEL, "tools": [{"name": name} for name in tools], "messages": said}
    if said and said[0]["role"] == "system":
        request["system"] = said.pop(0)["content"]
    if said and said[-1]["content"]:
        # The cache marker moves to the end of each request.
        said[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    usage = {"input_tokens": 2000, "output_tokens": 150}
    return request, {"id": id, "model": MODEL, "content": list(map(_block, reply)), "usage": usage}


def _part(part, *, with_id=True):
    if isinstance(part, Result):
        response = {"error" if part.is_error else "output": part.text}
        return {"functionResponse": {"id": part.id, "name": part.name, "response": response}}
    if isinstance(part, Call):
        call = {"name": part.name, "args": part.arguments}
        return {"functionCall": call | ({"id": part.id} if with_id else {})}
    return {"text": part}


def _gemini(messages, reply, tools, id):
    roles = {"assistant": "model"}
    said = [{"role": roles.get(r, r), "parts": list(map(_part, parts))} for r, parts in messages]
    declared = [{"functionDeclarations": [{"name": name} for name in tools]}]
    request = {"contents": said, "tools": declared}
    if said and said[0]["role"] == "system":
        request["systemInstruction"] = said.pop(0)
    # The model gives its calls no id; the tool adds one when it sends them back.
    content = {"role": "model", "parts": [_part(part, with_id=False) for part in reply]}
    return request, {
        "responseId": id,
        "modelVersion": MODEL,
        "candidates": [{"content": content, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 2000, "candidatesTokenCount": 150},
    }


WRITERS = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
