"""OpenAI's Responses API, without which its current models take no tools. Nothing is stored."""

import json
from collections.abc import Iterator, Sequence

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said
from proxy.protocols.routes import RESPONSES
from proxy.protocols.values import as_dict, dicts


def post(outgoing: Outgoing) -> Post:
    body: Json = {
        "model": outgoing.model,
        "instructions": outgoing.system,
        "input": list(_items(outgoing)),
        "max_output_tokens": outgoing.max_output_tokens,
        "store": False,
    }
    if outgoing.tools:
        body["tools"] = [
            {"type": "function", "name": t.name, "description": t.description}
            | {"parameters": t.schema, "strict": False}
            for t in outgoing.tools
        ]
        if "reasoning" not in outgoing.without:
            body["include"] = ["reasoning.encrypted_content"]
        if not outgoing.may_use_tools:
            body["tool_choice"] = "none"
    if outgoing.schema:
        shape = {"type": "json_schema", "name": "reply", "strict": True, "schema": outgoing.schema}
        body["text"] = {"format": shape}
    if outgoing.streamed:
        body["stream"] = True
    return Post(RESPONSES, outgoing.model, body, outgoing.streamed)


def _items(outgoing: Outgoing) -> Iterator[Json]:
    for entry in outgoing.history:
        if isinstance(entry, Said):
            yield {"role": entry.role, "content": entry.text}
            continue
        yield from (item for item in entry.echo if item.get("encrypted_content"))
        if entry.text:
            yield {"role": "assistant", "content": entry.text}
        for use in entry.uses:
            call = {"call_id": use.id, "name": use.name, "arguments": json.dumps(use.arguments)}
            yield {"type": "function_call", **call}
        for use, result in zip(entry.uses, entry.results, strict=True):
            yield {"type": "function_call_output", "call_id": use.id, "output": result}


def streamed_text(event: Json) -> str:
    match event:
        case {"type": "response.output_text.delta", "delta": str(text)}:
            return text
    return ""


def adjust(incoming: Incoming, events: Sequence[Json]) -> None:
    response = as_dict(events[-1].get("response")) or events[-1] if events else {}
    done = [as_dict(e.get("item")) for e in events if e.get("type") == "response.output_item.done"]
    items = dicts(response.get("output")) or done
    incoming.echo = [item for item in items if item.get("type") == "reasoning"]
    incoming.cut = as_dict(response.get("incomplete_details")).get("reason") == "max_output_tokens"
