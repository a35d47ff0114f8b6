"""OpenAI chat completions, and the dialects of compatible providers."""

from proxy.protocols.messages import Message, Part, Request, Role, Usage
from proxy.protocols.replies import (
    GrowingPart,
    ReplyReader,
    content_parts,
    grow,
    reported_micros,
    result_text,
)
from proxy.protocols.values import Json, as_count, as_dict, as_text, dicts, tool_arguments

ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "tool": "tool",
    "function": "tool",
}
MEDIA = {"image_url", "image", "input_audio", "file", "video_url", "document_url"}


def read_request(request: Json, path: str = "") -> Request:
    declared = [
        as_dict(tool.get("function") or tool.get("custom") or tool)
        for tool in dicts(request.get("tools")) + dicts(request.get("functions"))
    ]
    return Request(
        model=as_text(request.get("model")),
        messages=tuple(_message(message) for message in dicts(request.get("messages"))),
        tool_names=tuple(name for tool in declared if (name := as_text(tool.get("name")))),
        streamed=request.get("stream") is True,
        session_id=session_id(request),
    )


def session_id(request: Json) -> str:
    conversation = as_dict(request.get("metadata")).get("cursorConversationId")
    return as_text(conversation) or as_text(request.get("prompt_cache_key"))


def _message(message: Json) -> Message:
    role = ROLES.get(as_text(message.get("role")), "user")
    parts = content_parts(message.get("content"), _block)
    if role == "tool":
        result = Part(
            "tool_result",
            result_text(parts),
            call_id=as_text(message.get("tool_call_id")),
            name=as_text(message.get("name")),
        )
        return Message(role, (result,))
    if len(message) == 2 and "content" in message and "role" in message:
        return Message(role, parts)
    if reasoning := _reasoning(message):
        parts = (Part("reasoning", reasoning), *parts)
    return Message(role, parts + tuple(_call(call) for call in _calls(message)))


def _block(block: Json) -> Part:
    kind = as_text(block.get("type"))
    if kind in ("text", "input_text", "output_text", ""):
        return Part("text", as_text(block.get("text")))
    if kind == "thinking":
        thinking = block.get("thinking")
        pieces = (as_text(piece.get("text")) for piece in dicts(thinking))
        return Part("reasoning", as_text(thinking) or "".join(pieces))
    return Part("media" if kind in MEDIA else "other", as_text(block.get("refusal")), name=kind)


def _reasoning(message: Json) -> str:
    return as_text(message.get("reasoning_content")) or as_text(message.get("reasoning"))


def _calls(message: Json) -> list[Json]:
    if legacy := as_dict(message.get("function_call")):
        return [{"function": legacy}]
    return dicts(message.get("tool_calls"))


def _call(call: Json) -> Part:
    custom = as_dict(call.get("custom"))
    function = custom or as_dict(call.get("function"))
    return Part(
        "tool_call",
        call_id=as_text(call.get("id")),
        name=as_text(function.get("name")),
        arguments=as_text(custom["input"])
        if "input" in custom
        else tool_arguments(function.get("arguments")),
    )


def read_usage(usage: Json, service_tier: str) -> Usage:
    details = as_dict(usage.get("prompt_tokens_details"))
    lifetimes = as_dict(details.get("cache_write_tokens_details"))
    prompt = as_count(usage.get("prompt_tokens"))
    cached = details.get("cached_tokens") or usage.get("prompt_cache_hit_tokens")
    # Gemini's chat endpoint shows reasoning in the total alone.
    beyond_prompt = as_count(usage.get("total_tokens")) - prompt if prompt else 0
    return Usage(
        input_tokens=prompt,
        cached_input_tokens=as_count(cached),
        cache_write_tokens=as_count(details.get("cache_write_tokens")),
        cache_write_1h_tokens=as_count(lifetimes.get("ttl_12h_tokens")),
        output_tokens=max(as_count(usage.get("completion_tokens")), beyond_prompt),
        web_searches=as_count(as_dict(usage.get("server_tool_use")).get("web_search_requests")),
        service_tier=service_tier,
        reported_micros=reported_micros(usage),
    )


class Reader(ReplyReader):
    def __init__(self) -> None:
        super().__init__()
        self._content: list[GrowingPart] = []
        self._refusal: list[str] = []
        self._calls: list[GrowingPart] = []
        self._call_at: dict[int | None, GrowingPart] = {}
        self._service_tier = ""

    def take_whole(self, document: Json) -> None:
        self.take_event(document)
        self.reply.finished = "choices" in document

    def take_done(self) -> None:
        self.ended = self.reply.finished = True

    def _take_more_text(self, event: Json) -> bool:
        """A short way for nearly every chunk of a stream: one that only continues the text."""
        try:
            [choice] = event["choices"]
            delta, last = choice["delta"], self._content[-1]
            if (
                last.kind == "text"
                and len(delta) == 1
                and type(text := delta["content"]) is str
                and event["model"] == self.reply.model
                and not (choice.get("index") or choice.get("finish_reason") or "error" in choice)
                and not (event.get("usage") or "error" in event or "x_groq" in event)
            ):
                last.pieces.append(text)
                return True
        except (LookupError, TypeError, ValueError):
            pass
        return False

    def take_event(self, event: Json) -> None:
        if self._content and self._take_more_text(event):
            return
        self.note_identity(event.get("id"), event.get("model"))
        self.note_error(event.get("error"))
        self._service_tier = as_text(event.get("service_tier")) or self._service_tier
        usage = as_dict(event.get("usage") or as_dict(event.get("x_groq")).get("usage"))
        if usage.get("prompt_tokens") is not None or usage.get("completion_tokens") is not None:
            self.reply.usage = read_usage(usage, self._service_tier)
        first = [choice for choice in dicts(event.get("choices")) if not choice.get("index")]
        for choice in first[:1]:
            self.note_error(choice.get("error"))
            # Some compatible servers end with a finish reason and no [DONE].
            if choice.get("finish_reason"):
                self.reply.finished = True
            self._take_delta(as_dict(choice.get("delta") or choice.get("message")))

    def _take_delta(self, delta: Json) -> None:
        grow(self._content, "reasoning", _reasoning(delta))
        for part in content_parts(delta.get("content"), _block):
            if part.kind in ("text", "reasoning"):
                grow(self._content, part.kind, part.text)
        if refusal := as_text(delta.get("refusal")):
            self._refusal.append(refusal)
        for call in _calls(delta):
            self._take_call(call)

    def _take_call(self, delta: Json) -> None:
        function = as_dict(delta.get("function") or delta.get("custom"))
        call_id, name = as_text(delta.get("id")), as_text(function.get("name"))
        index = delta["index"] if isinstance(delta.get("index"), int) else None
        call = self._call_at.get(index)
        # Some providers give every call the same index, or none.
        if call is None or _starts_another(call, call_id, name, index):
            call = self._call_at[index] = GrowingPart("tool_call")
            self._calls.append(call)
        call.call_id = call.call_id or call_id
        if name != call.name:  # OpenRouter repeats the whole name.
            call.name += name
        arguments = function.get("arguments", function.get("input"))
        if isinstance(arguments, str):
            call.pieces.append(arguments)
        elif arguments is not None:
            call.arguments = arguments

    def parts(self) -> list[Part]:
        refusal = [GrowingPart("other", self._refusal, name="refusal")] if self._refusal else []
        return [part.part() for part in self._content + refusal + self._calls]


def _starts_another(call: GrowingPart, call_id: str, name: str, index: int | None) -> bool:
    if call_id and call.call_id:
        return call_id != call.call_id and bool(name)
    return index is None and bool(name and call.name)
