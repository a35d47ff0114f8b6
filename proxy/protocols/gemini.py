"""Gemini generateContent. The API takes every field in camelCase and in snake_case."""

import re
from typing import Any

from proxy.protocols.messages import Message, Part, Request, Role, Usage
from proxy.protocols.replies import GrowingPart, ReplyReader, grow
from proxy.protocols.values import Json, as_count, as_dict, as_text, dicts, dump, tool_arguments

_MODEL_IN_PATH = re.compile(r"/models/([^:?]+)")


def read_request(request: Json, path: str = "") -> Request:
    # A token count may wrap a whole request.
    request = _object(request, "generateContentRequest", "generate_content_request") or request
    messages = [_message(content) for content in dicts(request.get("contents"))]
    if system := _object(request, "systemInstruction", "system_instruction"):
        messages.insert(0, Message("system", _message(system).parts))
    model = _MODEL_IN_PATH.search(path)
    return Request(
        model=model[1] if model else as_text(request.get("model")).removeprefix("models/"),
        messages=tuple(messages),
        tool_names=tuple(
            as_text(function.get("name"))
            for tool in dicts(request.get("tools"))
            for function in dicts(
                tool.get("functionDeclarations") or tool.get("function_declarations")
            )
        ),
        streamed=":streamGenerateContent" in path,
    )


def _object(holder: Json, camel: str, snake: str) -> Json:
    return as_dict(holder.get(camel) or holder.get(snake))


def _message(content: Json) -> Message:
    role: Role = "assistant" if content.get("role") == "model" else "user"
    return Message(role, tuple(_part(part) for part in dicts(content.get("parts"))))


def _part(part: Json) -> Part:
    if call := _object(part, "functionCall", "function_call"):
        return Part(
            "tool_call",
            call_id=as_text(call.get("id")),
            name=as_text(call.get("name")),
            arguments=tool_arguments(call.get("args", {})),
        )
    if result := _object(part, "functionResponse", "function_response"):
        response = result.get("response")
        return Part(
            "tool_result",
            _result_text(response),
            call_id=as_text(result.get("id")),
            name=as_text(result.get("name")),
            is_error=bool(as_dict(response).get("error")),
        )
    if "text" in part:
        return Part("reasoning" if part.get("thought") else "text", as_text(part["text"]))
    if part.keys() & {"inlineData", "inline_data", "fileData", "file_data"}:
        return Part("media", name="file")
    return Part("other", name=next(iter(part), ""))


def _result_text(response: Any) -> str:
    values = list(as_dict(response).values())
    if len(values) == 1 and isinstance(values[0], str):
        return values[0]
    return dump(tool_arguments(response)).decode() if response else ""


def read_usage(usage: Json) -> Usage:
    def count(*names: str) -> int:
        return sum(as_count(usage.get(name)) for name in names)

    # Vertex calls it the traffic type.
    tier = as_text(usage.get("serviceTier") or usage.get("trafficType"))
    return Usage(
        input_tokens=count("promptTokenCount", "toolUsePromptTokenCount"),
        cached_input_tokens=count("cachedContentTokenCount"),
        output_tokens=count("candidatesTokenCount", "thoughtsTokenCount"),
        service_tier=tier.lower().removeprefix("service_tier_").removeprefix("on_demand_"),
    )


class Reader(ReplyReader):
    def __init__(self) -> None:
        super().__init__()
        self._parts: list[GrowingPart] = []
        self._searches = 0

    def take_whole(self, document: Json) -> None:
        self.take_event(document)
        self.reply.finished = self.reply.finished or "candidates" in document

    def take_event(self, event: Json) -> None:
        self.note_identity(event.get("responseId"), event.get("modelVersion"))
        self.note_error(event.get("error"))
        if as_dict(event.get("promptFeedback")).get("blockReason"):
            self.ended = self.reply.finished = True
        for candidate in dicts(event.get("candidates")):
            self._take_candidate(candidate)
        # Counts can fall as well as rise, so the last one stands.
        usage = as_dict(event.get("usageMetadata"))
        if "promptTokenCount" in usage or "candidatesTokenCount" in usage:
            self.reply.usage = read_usage(usage)
        if self.reply.usage:
            self.reply.usage.web_searches = self._searches

    def _take_candidate(self, candidate: Json) -> None:
        if token := as_text(candidate.get("continuationToken")):
            self.issued.append(token)
        queries = as_dict(candidate.get("groundingMetadata")).get("webSearchQueries")
        if isinstance(queries, list):
            self._searches = max(self._searches, len(queries))
        if candidate.get("index"):
            return
        if candidate.get("finishReason"):
            self.ended = self.reply.finished = True
        for part in _message(as_dict(candidate.get("content"))).parts:
            if part.kind in ("text", "reasoning"):
                grow(self._parts, part.kind, part.text)
            else:
                self._parts.append(
                    GrowingPart(part.kind, [], part.call_id, part.name, part.arguments)
                )

    def parts(self) -> list[Part]:
        return [part.part() for part in self._parts]
