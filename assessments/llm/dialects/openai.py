"""Chat completions, which local servers speak too."""

import json
from collections.abc import Iterator, Sequence

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said

PROTOCOL = "chat"


def headers(api_key: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {api_key}"} if api_key else {}


def post(outgoing: Outgoing) -> Post:
    limit = "max_tokens" if outgoing.plain else "max_completion_tokens"
    body: Json = {
        "model": outgoing.model,
        "messages": list(_messages(outgoing)),
        limit: outgoing.max_output_tokens,
    }
    if outgoing.tools:
        body["tools"] = [
            {
                "type": "function",
                "function": {"name": t.name, "description": t.description, "parameters": t.schema},
            }
            for t in outgoing.tools
        ]
        if not outgoing.may_use_tools:
            body["tool_choice"] = "none"
    if outgoing.schema:
        body["response_format"] = {
            "type": "json_schema",
            "json_schema": {"name": "reply", "strict": True, "schema": outgoing.schema},
        }
    if outgoing.streamed:
        body["stream"] = True
        if not outgoing.plain:
            body["stream_options"] = {"include_usage": True}
    return Post("/chat/completions", body)


def _messages(outgoing: Outgoing) -> Iterator[Json]:
    yield {"role": "system", "content": outgoing.system}
    for entry in outgoing.history:
        if isinstance(entry, Said):
            yield {"role": entry.role, "content": entry.text}
            continue
        calls = [
            {
                "id": use.id,
                "type": "function",
                "function": {"name": use.name, "arguments": json.dumps(use.arguments)},
            }
            for use in entry.uses
        ]
        yield {"role": "assistant", "content": entry.text or None, "tool_calls": calls}
        for use, result in zip(entry.uses, entry.results, strict=True):
            yield {"role": "tool", "tool_call_id": use.id, "content": result}


def streamed_text(event: Json) -> str:
    match event:
        case {"choices": [{"delta": {"content": str(text)}}, *_]}:
            return text
    return ""


def adjust(incoming: Incoming, events: Sequence[Json]) -> None:
    pass
