"""Anthropic Messages."""

from typing import Any

from proxy.protocols.chat import ROLES
from proxy.protocols.messages import Message, Part, Request, Usage
from proxy.protocols.replies import (
    GrowingPart,
    ReplyReader,
    content_parts,
    reported_micros,
    result_text,
)
from proxy.protocols.values import Json, as_count, as_dict, as_text, dicts, load, tool_arguments

DELTA_FIELDS = ("text", "thinking", "partial_json", "content")


def read_request(request: Json, path: str = "") -> Request:
    messages = [
        Message(ROLES.get(as_text(message.get("role")), "user"), _content(message.get("content")))
        for message in dicts(request.get("messages"))
    ]
    if system := _content(request.get("system")):
        messages.insert(0, Message("system", system))
    return Request(
        model=as_text(request.get("model")),
        messages=tuple(messages),
        tool_names=tuple(as_text(tool.get("name")) for tool in dicts(request.get("tools"))),
        streamed=request.get("stream") is True,
        previous_response_id=as_text(as_dict(request.get("thread")).get("previous_message_id")),
        session_id=_session_id(as_text(as_dict(request.get("metadata")).get("user_id"))),
    )


def _session_id(user_id: str) -> str:
    """Claude Code packs its session into the user id: as JSON, or formerly as a suffix."""
    return as_text(as_dict(load(user_id)).get("session_id")) or user_id.partition("_session_")[2]


def _content(content: Any, *, in_result: bool = False) -> tuple[Part, ...]:
    return content_parts(content, lambda block: _block(block, in_result=in_result))


def _block(block: Json, *, in_result: bool = False) -> Part:
    kind = as_text(block.get("type"))
    if kind == "text":
        return Part("text", as_text(block.get("text")))
    if kind == "thinking":
        return Part("reasoning", as_text(block.get("thinking")))
    if kind == "tool_use":
        return Part(
            "tool_call",
            call_id=as_text(block.get("id")),
            name=as_text(block.get("name")),
            arguments=tool_arguments(block.get("input")),
        )
    if kind == "tool_result" and not in_result:
        return Part(
            "tool_result",
            result_text(_content(block.get("content"), in_result=True)),
            call_id=as_text(block.get("tool_use_id")),
            is_error=block.get("is_error") is True,
        )
    if kind in ("image", "document"):
        return Part("media", name=kind)
    return Part("other", as_text(block.get("content")), name=kind)


def read_usage(usage: Json) -> Usage:
    # The top-level counts leave out compaction and advisors; the iterations hold everything.
    iterations = dicts(usage.get("iterations"))
    total = Usage(
        web_searches=as_count(as_dict(usage.get("server_tool_use")).get("web_search_requests")),
        service_tier="fast" if usage.get("speed") == "fast" else as_text(usage.get("service_tier")),
        inference_geo=as_text(usage.get("inference_geo")),
        reported_micros=reported_micros(usage),
    )
    for counts in iterations or [usage]:
        _add_counts(total, counts)
        if iterations and (model := as_text(counts.get("model"))):
            _add_counts(total.by_model.setdefault(model, Usage()), counts)
    return total


def _add_counts(usage: Usage, counts: Json) -> None:
    read = as_count(counts.get("cache_read_input_tokens"))
    written = as_count(counts.get("cache_creation_input_tokens"))
    lifetimes = as_dict(counts.get("cache_creation"))
    usage.input_tokens += as_count(counts.get("input_tokens")) + read + written
    usage.cached_input_tokens += read
    usage.cache_write_tokens += written
    usage.cache_write_1h_tokens += as_count(lifetimes.get("ephemeral_1h_input_tokens"))
    usage.output_tokens += as_count(counts.get("output_tokens"))


class Reader(ReplyReader):
    def __init__(self) -> None:
        super().__init__()
        self._blocks: dict[int, GrowingPart] = {}
        self._usage: Json = {}

    def take_whole(self, document: Json) -> None:
        self.note_error(document.get("error"))
        self._take_message(document)
        self.reply.finished = "content" in document

    def take_event(self, event: Json) -> None:
        kind, index = event.get("type"), as_count(event.get("index"))
        delta = as_dict(event.get("delta"))
        if kind == "content_block_delta":
            piece = next((as_text(delta[name]) for name in DELTA_FIELDS if name in delta), "")
            if piece:
                self._blocks.setdefault(index, GrowingPart("text")).pieces.append(piece)
        elif kind == "content_block_start":
            self._start_block(index, as_dict(event.get("content_block")))
        elif kind == "message_start":
            self._take_message(as_dict(event.get("message")))
        elif kind == "message_delta":
            self._take_usage(event.get("usage"))
            self._note_tokens(delta)
        elif kind == "message_stop":
            self.ended = self.reply.finished = True
        elif kind == "error" or event.get("error"):
            self.note_error(event.get("error") or event)

    def _take_message(self, message: Json) -> None:
        self.note_identity(message.get("id"), message.get("model"))
        if self.reply.id:
            self.issued.append(self.reply.id)
        self._note_tokens(message)
        self._take_usage(message.get("usage"))
        for index, block in enumerate(dicts(message.get("content"))):
            self._start_block(index, block)

    def _note_tokens(self, holder: Json) -> None:
        details = as_dict(holder.get("stop_details"))
        tokens = (
            as_dict(details.get("resumption")).get("token"),
            details.get("fallback_credit_token"),
        )
        self.issued += filter(None, map(as_text, tokens))

    def _take_usage(self, usage: Any) -> None:
        # Counts are cumulative, so a later one replaces an earlier one.
        self._usage |= {name: count for name, count in as_dict(usage).items() if count is not None}
        if self._usage:
            self.reply.usage = read_usage(self._usage)

    def _start_block(self, index: int, block: Json) -> None:
        part = _block(block)
        self._blocks[index] = GrowingPart(
            part.kind, [part.text], part.call_id, part.name, part.arguments
        )

    def parts(self) -> list[Part]:
        return [block.part() for block in self._blocks.values()]
