"""The Messages API. A structured reply is asked for as a call to one more tool."""

import json
from collections.abc import Iterator, Sequence

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said, ToolOffer

PROTOCOL = "messages"
REPLY_TOOL = "give_reply"


def headers(api_key: str) -> dict[str, str]:
    return {"x-api-key": api_key, "anthropic-version": "2023-06-01"}


def post(outgoing: Outgoing) -> Post:
    body: Json = {
        "model": outgoing.model,
        "system": outgoing.system,
        "messages": list(_messages(outgoing)),
        "max_tokens": outgoing.max_output_tokens,
    }
    tools = list(outgoing.tools)
    if outgoing.schema:
        free = tools and outgoing.may_use_tools
        body["tool_choice"] = {"type": "any"} if free else {"type": "tool", "name": REPLY_TOOL}
        tools.append(ToolOffer(REPLY_TOOL, "Give your final reply.", outgoing.schema))
    elif tools and not outgoing.may_use_tools:
        body["tool_choice"] = {"type": "none"}
    if tools:
        body["tools"] = [
            {"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools
        ]
    if outgoing.streamed:
        body["stream"] = True
    return Post("/v1/messages", body)


def _messages(outgoing: Outgoing) -> Iterator[Json]:
    for entry in outgoing.history:
        if isinstance(entry, Said):
            yield {"role": entry.role, "content": entry.text}
            continue
        blocks: list[Json] = [{"type": "text", "text": entry.text}] if entry.text.strip() else []
        for use in entry.uses:
            arguments = use.arguments if isinstance(use.arguments, dict) else {}
            blocks.append({"type": "tool_use", "id": use.id, "name": use.name, "input": arguments})
        yield {"role": "assistant", "content": blocks}
        yield {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": use.id, "content": result}
                for use, result in zip(entry.uses, entry.results, strict=True)
            ],
        }


def streamed_text(event: Json) -> str:
    match event:
        case {"delta": {"type": "text_delta", "text": str(text)}}:
            return text
    return ""


def adjust(incoming: Incoming, events: Sequence[Json]) -> None:
    for use in incoming.uses:
        if use.name == REPLY_TOOL:
            incoming.text, incoming.uses = json.dumps(use.arguments), []
            return
