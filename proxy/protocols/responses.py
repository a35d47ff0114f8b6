"""OpenAI Responses."""

from dataclasses import replace

from proxy.protocols.chat import ROLES, session_id
from proxy.protocols.messages import Message, Part, PartKind, Request, Role, Usage
from proxy.protocols.replies import ReplyReader, content_parts, reported_micros, result_text
from proxy.protocols.values import (
    Json,
    as_count,
    as_dict,
    as_text,
    dicts,
    join_pieces,
    tool_arguments,
)

TERMINAL_EVENTS = ("response.completed", "response.incomplete", "response.failed")
MEDIA = {"input_image", "input_file", "input_audio", "input_video", "computer_screenshot"}
# Built-in tools that the client runs, and the field that holds each one's arguments.
CLIENT_CALLS = {
    "local_shell_call": "action",
    "shell_call": "action",
    "computer_call": "action",
    "apply_patch_call": "operation",
    "tool_search_call": "arguments",
}
DELTAS: dict[str, PartKind] = {
    "response.output_text.delta": "text",
    "response.reasoning_text.delta": "reasoning",
    "response.reasoning_summary_text.delta": "reasoning",
    "response.function_call_arguments.delta": "tool_call",
    "response.custom_tool_call_input.delta": "tool_call",
}


def read_request(request: Json, path: str = "") -> Request:
    messages = []
    if instructions := as_text(request.get("instructions")):
        messages.append(Message("system", (Part("text", instructions),)))
    if text := as_text(request.get("input")):
        messages.append(Message("user", (Part("text", text),)))
    tools = dicts(request.get("tools"))
    for item in dicts(request.get("input")):
        if item.get("type") == "additional_tools":
            tools += dicts(item.get("tools"))
        elif parts := item_parts(item):
            messages.append(Message(_role(item), parts))
    return Request(
        model=as_text(request.get("model")),
        messages=tuple(messages),
        tool_names=tuple(
            as_text(member.get("name")) or as_text(member.get("type"))
            for tool in tools
            for member in dicts(tool.get("tools")) or [tool]
        ),
        streamed=request.get("stream") is True,
        previous_response_id=as_text(request.get("previous_response_id")),
        session_id=session_id(request),
    )


def _role(item: Json) -> Role:
    if "role" in item:
        return ROLES.get(as_text(item["role"]), "user")
    return "tool" if as_text(item.get("type")).endswith("_output") else "assistant"


def item_parts(item: Json) -> tuple[Part, ...]:
    kind = as_text(item.get("type")) or ("message" if "role" in item else "item_reference")
    call_id, name = as_text(item.get("call_id")), as_text(item.get("name"))
    if kind == "message":
        return content_parts(item.get("content"), _block)
    if kind == "reasoning":
        blocks = dicts(item.get("summary")) + dicts(item.get("content"))
        text = "\n\n".join(as_text(block.get("text")) for block in blocks)
        return (Part("reasoning", text),) if text else ()
    if kind == "function_call":
        arguments = tool_arguments(item.get("arguments"))
        return (Part("tool_call", call_id=call_id, name=name, arguments=arguments),)
    if kind == "custom_tool_call":
        source = as_text(item.get("input"))
        return (Part("tool_call", call_id=call_id, name=name, arguments=source),)
    if kind in CLIENT_CALLS and item.get("execution") != "server":
        name, arguments = kind.removesuffix("_call"), tool_arguments(item.get(CLIENT_CALLS[kind]))
        return (Part("tool_call", call_id=call_id, name=name, arguments=arguments),)
    if kind.endswith("_output"):
        text = result_text(content_parts(item.get("output"), _block))
        failed = item.get("status") == "failed"
        return (Part("tool_result", text, call_id=call_id, is_error=failed),)
    return (Part("other", name=kind),)


def _block(block: Json) -> Part:
    kind = as_text(block.get("type"))
    if "text" in block:
        return Part("text", as_text(block["text"]))
    if "stdout" in block:
        return Part("text", as_text(block["stdout"]) + as_text(block.get("stderr")))
    return Part("media" if kind in MEDIA else "other", as_text(block.get("refusal")), name=kind)


def read_usage(response: Json) -> Usage | None:
    usage = as_dict(response.get("usage"))
    if usage.get("input_tokens") is None and usage.get("output_tokens") is None:
        return None
    details = as_dict(usage.get("input_tokens_details"))
    lifetimes = as_dict(details.get("cache_write_tokens_details"))
    output = dicts(response.get("output"))
    return Usage(
        input_tokens=as_count(usage.get("input_tokens")),
        cached_input_tokens=as_count(details.get("cached_tokens")),
        cache_write_tokens=as_count(details.get("cache_write_tokens")),
        cache_write_1h_tokens=as_count(lifetimes.get("ttl_12h_tokens")),
        output_tokens=as_count(usage.get("output_tokens")),
        web_searches=sum(item.get("type") == "web_search_call" for item in output),
        service_tier=as_text(response.get("service_tier")),
        reported_micros=reported_micros(usage),
    )


class Reader(ReplyReader):
    def __init__(self) -> None:
        super().__init__()
        self._items: dict[int, Json] = {}
        # Deltas of the items that are not yet done: all there is of them if the stream is cut.
        self._pieces: dict[int, tuple[PartKind, list[str]]] = {}

    def take_whole(self, document: Json) -> None:
        self._take_response(document)
        self.reply.finished = "output" in document

    def take_event(self, event: Json) -> None:
        kind, index = as_text(event.get("type")), as_count(event.get("output_index"))
        if kind in DELTAS:
            pieces = self._pieces.setdefault(index, (DELTAS[kind], []))[1]
            pieces.append(as_text(event.get("delta")))
        elif kind in ("response.output_item.added", "response.output_item.done"):
            item = as_dict(event.get("item"))
            if "output_index" not in event:
                index = self._index_of(item)
            self._items[index] = item
            self._note_issued(item)
            if kind.endswith("done"):
                self._pieces.pop(index if "output_index" in event else 0, None)
        elif kind == "error" or event.get("error"):
            self.note_error(event.get("error") or event)
        elif response := as_dict(event.get("response")):
            self._take_response(response)
        if kind in TERMINAL_EVENTS:
            self.ended = self.reply.finished = True
        if kind == "response.failed" and not self.reply.error:
            self.reply.error = "The provider reported that the response failed."

    def _index_of(self, item: Json) -> int:
        same = (
            index
            for index, known in self._items.items()
            if as_text(item.get("id")) and known.get("id") == item["id"]
        )
        return next(same, len(self._items))

    def _take_response(self, response: Json) -> None:
        self.note_identity(response.get("id"), response.get("model"))
        self.note_error(response.get("error"))
        self._note_issued(response)
        # Some providers leave the output out of the terminal event.
        if output := dicts(response.get("output")):
            self._items, self._pieces = dict(enumerate(output)), {}
            for item in output:
                self._note_issued(item)
        self.reply.usage = (
            read_usage({**response, "output": list(self._items.values())}) or self.reply.usage
        )

    def _note_issued(self, holder: Json) -> None:
        if issued := as_text(holder.get("id")):
            self.issued.append(issued)

    def parts(self) -> list[Part]:
        parts: list[Part] = []
        for index in sorted(self._items.keys() | self._pieces.keys()):
            item = self._items.get(index, {})
            known = item_parts(item) if item else ()
            if index not in self._pieces:
                parts += known
                continue
            kind, pieces = self._pieces[index]
            text = join_pieces(pieces)
            if kind != "tool_call":
                parts.append(Part(kind, text))
            elif known:
                free_form = item.get("type") == "custom_tool_call"
                parts.append(
                    replace(known[0], arguments=text if free_form else tool_arguments(text))
                )
        return parts
