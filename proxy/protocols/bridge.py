"""Cursor posts Responses bodies to the chat route, and reads the answer as a chat completion."""

from proxy.protocols.errors import error_event
from proxy.protocols.events import encode_event
from proxy.protocols.messages import Reply, Usage
from proxy.protocols.responses import TERMINAL_EVENTS
from proxy.protocols.values import Json, as_count, as_dict, as_text, dicts, dump, load

# Chat fields that Cursor mixes in, and that the Responses route refuses.
# fmt: off
CHAT_ONLY = (
    "messages", "stream_options", "n", "stop", "seed", "logit_bias", "logprobs",
    "frequency_penalty", "presence_penalty", "max_tokens", "max_completion_tokens",
    "reasoning_effort", "verbosity",
)
# fmt: on
# For each kind of call, the field that holds its arguments.
CALLS = {"function_call": "arguments", "custom_tool_call": "input"}
TEXT_DELTAS = {
    "response.output_text.delta": "content",
    "response.refusal.delta": "refusal",
    "response.reasoning_summary_text.delta": "reasoning_content",
    "response.reasoning_text.delta": "reasoning_content",
}
ARGUMENT_DELTAS = (
    "response.function_call_arguments.delta",
    "response.custom_tool_call_input.delta",
)


def responses_request(body: bytes, model: str) -> bytes:
    sent = as_dict(load(body))
    request = {name: value for name, value in sent.items() if name not in CHAT_ONLY}
    request["model"] = model
    if cap := sent.get("max_completion_tokens") or sent.get("max_tokens"):
        request.setdefault("max_output_tokens", cap)
    if effort := sent.get("reasoning_effort"):
        request["reasoning"] = {"effort": effort} | as_dict(sent.get("reasoning"))
    if verbosity := sent.get("verbosity"):
        request["text"] = {"verbosity": verbosity} | as_dict(sent.get("text"))
    if sent.get("tools"):
        request["tools"] = [_flattened(tool) for tool in dicts(sent["tools"])]
    if isinstance(sent.get("tool_choice"), dict):
        request["tool_choice"] = _flattened(sent["tool_choice"])
    return dump(request)


def _flattened(tool: Json) -> Json:
    """Chat nests a tool's fields under its type. The type that admission checked must stay."""
    kind = tool.get("type")
    if kind in ("function", "custom") and isinstance(tool.get(kind), dict):
        fields = ("name", "description", "parameters", "strict", "format")
        return {"type": kind} | {name: tool[kind][name] for name in fields if name in tool[kind]}
    return tool


def _chat_usage(usage: Usage) -> Json:
    return {
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": {"cached_tokens": usage.cached_input_tokens},
    }


def _finish_reason(response: Json, *, called_tools: bool) -> str:
    if response.get("status") == "incomplete":
        reason = as_dict(response.get("incomplete_details")).get("reason")
        return "content_filter" if reason == "content_filter" else "length"
    return "tool_calls" if called_tools else "stop"


def _is_call(item: Json) -> bool:
    return as_text(item.get("type")) in CALLS


def _chat_call(item: Json) -> Json:
    """Cursor reads a free-form tool's input as a function's arguments."""
    arguments = as_text(item.get(CALLS[item["type"]]))
    return {
        "id": as_text(item.get("call_id")) or as_text(item.get("id")),
        "type": "function",
        "function": {"name": as_text(item.get("name")), "arguments": arguments},
    }


def chat_completion(response: Json, reply: Reply) -> bytes:
    """A whole response, already read as `reply`, in the chat format."""
    calls = [_chat_call(item) for item in dicts(response.get("output")) if _is_call(item)]
    message: Json = {"role": "assistant", "content": reply.text or None}
    if refusal := "".join(part.text for part in reply.parts if part.name == "refusal"):
        message["refusal"] = refusal
    if calls:
        message["tool_calls"] = calls
    finish_reason = _finish_reason(response, called_tools=bool(calls))
    return dump(
        {
            "id": reply.id,
            "object": "chat.completion",
            "created": as_count(response.get("created_at")),
            "model": reply.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish_reason}],
            "usage": _chat_usage(reply.usage) if reply.usage else None,
        }
    )


class ChatChunks:
    """Turns Responses events into chat chunks. `reply` is kept up to date by the caller."""

    def __init__(self, reply: Reply) -> None:
        self._reply = reply
        self._started = self._ended = False
        # By position in the response's output: the call's index, and its arguments' length so far.
        self._calls: dict[int, int] = {}
        self._sent: dict[int, int] = {}
        self._sent_text = False

    def translate(self, event: Json) -> bytes:
        kind, position = as_text(event.get("type")), as_count(event.get("output_index"))
        if self._ended or not event:
            return b""
        if self._reply.error:
            self._ended = True
            return error_event("chat", self._reply.error)
        if kind == "response.created":
            return self._chunk({"content": ""})
        if kind in TEXT_DELTAS:
            self._sent_text |= TEXT_DELTAS[kind] == "content"
            return self._chunk({TEXT_DELTAS[kind]: as_text(event.get("delta"))})
        if kind in ARGUMENT_DELTAS and position in self._calls:
            return self._arguments(position, as_text(event.get("delta")))
        if kind in ("response.output_item.added", "response.output_item.done"):
            return self._call(position, as_dict(event.get("item")))
        if kind in TERMINAL_EVENTS:
            return self._ending(as_dict(event.get("response")))
        return b""

    def _call(self, position: int, item: Json) -> bytes:
        """Whatever of this call has not been sent: some providers send no deltas."""
        if not _is_call(item):
            return b""
        call = _chat_call(item)
        arguments = call["function"]["arguments"]
        if position in self._calls:
            return self._arguments(position, arguments[self._sent[position] :])
        self._calls[position], self._sent[position] = len(self._calls), len(arguments)
        return self._chunk({"tool_calls": [{"index": self._calls[position], **call}]})

    def _arguments(self, position: int, piece: str) -> bytes:
        if not piece:
            return b""
        self._sent[position] += len(piece)
        call = {"index": self._calls[position], "function": {"arguments": piece}}
        return self._chunk({"tool_calls": [call]})

    def _ending(self, response: Json) -> bytes:
        self._ended = True
        chunks, output = [], dicts(response.get("output"))
        if not self._sent_text:
            blocks = [b for item in output if "role" in item for b in dicts(item.get("content"))]
            if text := "".join(as_text(block.get("text")) for block in blocks):
                chunks.append(self._chunk({"content": text}))
        if not self._calls:
            chunks += [self._call(position, item) for position, item in enumerate(output)]
        chunks.append(self._chunk({}, _finish_reason(response, called_tools=bool(self._calls))))
        return b"".join(chunks) + b"data: [DONE]\n\n"

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> bytes:
        if not self._started:
            self._started, delta = True, {"role": "assistant", **delta}
        chunk = {
            "id": self._reply.id,
            "object": "chat.completion.chunk",
            "created": 0,
            "model": self._reply.model,
            "choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}],
        }
        # Beside the last choice, since a chunk without choices crashes some clients.
        if finish_reason and self._reply.usage:
            chunk["usage"] = _chat_usage(self._reply.usage)
        return encode_event(chunk)
