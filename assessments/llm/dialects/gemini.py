"""The Gemini API."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said
from proxy.protocols.routes import Route
from proxy.protocols.values import as_dict, dicts


def route(method: str) -> Route:
    """The model's name is put into the path when the call is sent."""
    return Route("gemini", "generate", f"/v1beta/models/-:{method}")


def post(outgoing: Outgoing) -> Post:
    system = outgoing.system
    config: Json = {"maxOutputTokens": outgoing.max_output_tokens}
    body: Json = {"contents": list(_contents(outgoing)), "generationConfig": config}
    if outgoing.tools and outgoing.may_use_tools:
        declarations = [
            {"name": t.name, "description": t.description, "parametersJsonSchema": t.schema}
            for t in outgoing.tools
        ]
        body["tools"] = [{"functionDeclarations": declarations}]
        if outgoing.schema:
            # Most Gemini models refuse tools and a response schema in one request.
            system += (
                f"\n\nGive your final reply as JSON in this schema: {json.dumps(outgoing.schema)}"
            )
    elif outgoing.schema:
        config |= {"responseMimeType": "application/json", "responseJsonSchema": outgoing.schema}
    body["systemInstruction"] = {"parts": [{"text": system}]}
    method = "streamGenerateContent" if outgoing.streamed else "generateContent"
    return Post(route(method), outgoing.model, body, outgoing.streamed)


def _contents(outgoing: Outgoing) -> Iterator[Json]:
    for entry in outgoing.history:
        if isinstance(entry, Said):
            role = "user" if entry.role == "user" else "model"
            yield {"role": role, "parts": [{"text": entry.text}]}
            continue
        parts: list[Json] = [{"text": entry.text}] if entry.text else []
        answers = []
        # A call's id goes back in both, but only if the model gave it one.
        given = [call.get("id") for call in entry.echo]
        for use, result in zip(entry.uses, entry.results, strict=True):
            named = {"name": use.name, **({"id": use.id} if use.id in given else {})}
            signed = {"thoughtSignature": use.signature} if use.signature else {}
            parts.append({"functionCall": {**named, "args": as_dict(use.arguments)}, **signed})
            answers.append({"functionResponse": {**named, "response": {"output": result}}})
        yield {"role": "model", "parts": parts}
        yield {"role": "user", "parts": answers}


def _parts(event: Json) -> list[Json]:
    match event:
        case {"candidates": [{"content": {"parts": list(parts)}}, *_]}:
            return [part for part in parts if isinstance(part, dict)]
    return []


def streamed_text(event: Json) -> str:
    texts = (part.get("text") for part in _parts(event) if not part.get("thought"))
    return "".join(text for text in texts if isinstance(text, str))


def adjust(incoming: Incoming, events: Sequence[Json]) -> None:
    calls = [part for event in events for part in _parts(event) if "functionCall" in part]
    for position, (use, part) in enumerate(zip(incoming.uses, calls, strict=False)):
        incoming.uses[position] = replace(use, signature=str(part.get("thoughtSignature", "")))
    incoming.echo = [{"id": as_dict(part["functionCall"]).get("id")} for part in calls]
    candidates = (one for event in events for one in dicts(event.get("candidates")))
    incoming.cut = any(one.get("finishReason") == "MAX_TOKENS" for one in candidates)
