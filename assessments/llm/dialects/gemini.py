"""The Gemini API."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import quote

from assessments.llm.wire import Incoming, Json, Outgoing, Post, Said

PROTOCOL = "gemini"


def headers(api_key: str) -> dict[str, str]:
    return {"x-goog-api-key": api_key}


def model_path(model: str) -> str:
    return f"/v1beta/models/{quote(model.removeprefix('models/'), safe='')}"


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
    method = "streamGenerateContent?alt=sse" if outgoing.streamed else "generateContent"
    return Post(f"{model_path(outgoing.model)}:{method}", body)


def _contents(outgoing: Outgoing) -> Iterator[Json]:
    for entry in outgoing.history:
        if isinstance(entry, Said):
            role = "user" if entry.role == "user" else "model"
            yield {"role": role, "parts": [{"text": entry.text}]}
            continue
        parts: list[Json] = [{"text": entry.text}] if entry.text else []
        for use in entry.uses:
            arguments = use.arguments if isinstance(use.arguments, dict) else {}
            signed = {"thoughtSignature": use.signature} if use.signature else {}
            parts.append({"functionCall": {"name": use.name, "args": arguments}, **signed})
        yield {"role": "model", "parts": parts}
        yield {
            "role": "user",
            "parts": [
                {"functionResponse": {"name": use.name, "response": {"output": result}}}
                for use, result in zip(entry.uses, entry.results, strict=True)
            ],
        }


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
