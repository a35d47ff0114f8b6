"""Chat completions, which local servers speak too."""

import json
from collections.abc import Iterator, Sequence

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said
from proxy.protocols.routes import CHAT
from proxy.protocols.values import as_dict, as_text, dicts


def post(outgoing: Outgoing) -> Post:
    limit = "max_tokens" if "max_completion_tokens" in outgoing.without else "max_completion_tokens"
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
        if "stream_options" not in outgoing.without:
            body["stream_options"] = {"include_usage": True}
    return Post(CHAT, outgoing.model, body, outgoing.streamed)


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
        reasoning = {"reasoning_details": list(entry.echo)} if entry.echo else {}
        yield {"role": "assistant", "content": entry.text or None, "tool_calls": calls, **reasoning}
        for use, result in zip(entry.uses, entry.results, strict=True):
            yield {"role": "tool", "tool_call_id": use.id, "content": result}


def streamed_text(event: Json) -> str:
    match event:
        case {"choices": [{"delta": {"content": str(text)}}, *_]}:
            return text
    return ""


def adjust(incoming: Incoming, events: Sequence[Json]) -> None:
    for choice in (choice for event in events for choice in dicts(event.get("choices"))):
        incoming.cut |= choice.get("finish_reason") == "length"
        message = as_dict(choice.get("delta") or choice.get("message"))
        for detail in dicts(message.get("reasoning_details")):
            _add_reasoning(incoming.echo, detail, is_piece="delta" in choice)


def _add_reasoning(details: list[Json], detail: Json, *, is_piece: bool) -> None:
    """OpenRouter streams each block of reasoning in pieces, and wants it back whole."""
    last = details[-1] if details else {}
    continues = all(last.get(name) == detail.get(name) for name in ("type", "index"))
    if not (is_piece and details and continues) or "data" in detail:
        details.append(dict(detail))
        return
    for name, value in detail.items():
        is_text = name in ("text", "summary")
        last[name] = (
            as_text(last.get(name)) + as_text(value) if is_text else value or last.get(name)
        )
