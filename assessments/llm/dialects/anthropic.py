"""The Messages API. Current models refuse a forced tool, so a schema goes in `output_config`."""

from collections.abc import Iterator, Sequence

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said
from proxy.protocols.routes import MESSAGES
from proxy.protocols.values import as_count, as_dict, as_text, dicts

# A schema may hold no other keyword, so bounds are told in words.
_KEYWORDS = {"type", "description", "enum", "required", "additionalProperties"}


def post(outgoing: Outgoing) -> Post:
    body: Json = {
        "model": outgoing.model,
        "system": outgoing.system,
        "messages": list(_messages(outgoing)),
        "max_tokens": outgoing.max_output_tokens,
    }
    if outgoing.schema:
        shape = {"type": "json_schema", "schema": _supported(outgoing.schema)}
        body["output_config"] = {"format": shape}
    if tools := outgoing.tools:
        body["tool_choice"] = {"type": "auto" if outgoing.may_use_tools else "none"}
        body["tools"] = [
            {"name": t.name, "description": t.description, "input_schema": t.schema} for t in tools
        ]
    if outgoing.streamed:
        body["stream"] = True
    return Post(MESSAGES, outgoing.model, body, outgoing.streamed)


def _supported(schema: Json) -> Json:
    kept: Json = {}
    bounds = []
    for keyword, value in schema.items():
        if keyword == "properties":
            kept[keyword] = {name: _supported(part) for name, part in value.items()}
        elif keyword == "items":
            kept[keyword] = _supported(value)
        elif keyword == "anyOf":
            kept[keyword] = [_supported(option) for option in value]
        elif keyword in _KEYWORDS:
            kept[keyword] = value
        else:
            bounds.append(f"{keyword}: {value}")
    if bounds:
        kept["description"] = f"{kept.get('description', '')} ({', '.join(bounds)})".lstrip()
    return kept


def _messages(outgoing: Outgoing) -> Iterator[Json]:
    for entry in outgoing.history:
        if isinstance(entry, Said):
            yield {"role": entry.role, "content": entry.text}
            continue
        blocks: list[Json] = [{"type": "text", "text": entry.text}] if entry.text.strip() else []
        for use in entry.uses:
            arguments = use.arguments if isinstance(use.arguments, dict) else {}
            blocks.append({"type": "tool_use", "id": use.id, "name": use.name, "input": arguments})
        yield {"role": "assistant", "content": list(entry.echo) or blocks}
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
    """Thinking must come back as it was, and in its place among the other blocks."""
    blocks: dict[int, Json] = {}
    for event in events:
        index, delta = as_count(event.get("index")), as_dict(event.get("delta"))
        blocks |= enumerate(dicts(event.get("content")))
        if event.get("type") == "content_block_start":
            blocks[index] = dict(as_dict(event.get("content_block")))
        for name in delta.keys() & {"text", "thinking", "signature"} if index in blocks else ():
            blocks[index][name] = as_text(blocks[index].get(name)) + as_text(delta[name])
        incoming.cut |= (delta or event).get("stop_reason") == "max_tokens"
    arguments = {use.id: as_dict(use.arguments) for use in incoming.uses}
    for block in blocks.values():
        if block.get("type") == "tool_use":
            block["input"] = arguments.get(as_text(block.get("id")), {})
        if block.get("type") != "text" or as_text(block.get("text")).strip():
            incoming.echo.append(block)
