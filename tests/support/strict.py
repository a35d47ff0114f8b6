"""What the real providers are documented to refuse. Every stand-in provider asks here first."""

import re

_UNSUPPORTED_IN_SCHEMAS = {"minimum", "maximum", "multipleOf", "minLength", "maxLength", "maxItems"}
_NEW_CLAUDE = re.compile(r"claude-((opus|sonnet)-5-[5-9]|fable-5-[1-9])")


def protocol_of(path):
    if "enerateContent" in path or "/v1beta" in path:
        return "gemini"
    if "/messages" in path or "awPredict" in path:
        return "messages"
    return "responses" if "/responses" in path else "chat"


def refusal(path, headers, body):
    """The body of the provider's 400, or None. `headers` has lower-case names."""
    protocol = protocol_of(path)
    if "count" in path.lower() or "mbed" in path:
        return None
    rules = {"chat": _chat, "responses": _responses, "messages": _messages, "gemini": _gemini}
    message = next(rules[protocol](path, headers, body), None)
    if message is None:
        return None
    if protocol == "gemini":
        return {"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}
    envelope = {"type": "error"} if protocol == "messages" else {}
    return envelope | {"error": {"type": "invalid_request_error", "message": message}}


def _version(family, name):
    found = re.search(rf"(?:^|/models/){family}-(\d+(?:\.\d+)?)", name)
    return float(found[1]) if found else 0


def _schemas(schema):
    yield schema
    inner = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), schema.get("items")]
    for part in filter(None, inner):
        yield from _schemas(part)


def _strict_schema(shape):
    for part in _schemas(shape["schema"]) if shape.get("strict") else ():
        names = part.get("properties")
        if names and (
            part.get("additionalProperties", True) or {*names} != {*part.get("required", ())}
        ):
            yield "Invalid schema for response_format: every property must be required."


def _chat(path, headers, body):
    model = body.get("model", "")
    version, effort = _version("gpt", model), body.get("reasoning_effort")
    if version >= 5 and "max_tokens" in body:
        yield "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    if version >= 5 and model.endswith(("-pro", "-codex")):
        yield "This model is only supported in v1/responses and not in v1/chat/completions."
    if body.get("tools") and effort != "none" and version >= (5.4 if effort else 5.6):
        yield (
            f"Function tools with reasoning_effort are not supported for {model} in "
            "/v1/chat/completions. To use function tools, use /v1/responses."
        )
    if version >= 5 and body.get("max_completion_tokens", 100) < 100:
        yield "Could not finish the message because max_tokens or model output limit was reached."
    if "stream_options" in body and not body.get("stream"):
        yield "The 'stream_options' parameter is only allowed when 'stream' is enabled."
    yield from _strict_schema(body.get("response_format", {}).get("json_schema", {}))


def _responses(path, headers, body):
    for name in body.keys() & {"messages", "max_tokens", "response_format", "reasoning_effort"}:
        yield f"Unsupported parameter: '{name}'."
    if (body.get("max_output_tokens") or 16) < 16:
        yield "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16."
    items = body["input"] if isinstance(body.get("input"), list) else []
    for item in items if body.get("store") is False else ():
        if item.get("type") == "reasoning" and item.get("id") and not item.get("encrypted_content"):
            yield f"Item with id '{item['id']}' not found. Items are not persisted."
    yield from _strict_schema((body.get("text") or {}).get("format", {}))


def _messages(path, headers, body):
    is_new = _NEW_CLAUDE.search(body.get("model", path))
    if "anthropic-version" not in headers and "anthropic_version" not in body:
        yield "anthropic-version: header is required"
    if "max_tokens" not in body:
        yield "max_tokens: Field required"
    if headers.get("anthropic-version") == "2026-10-21":
        for name in body.keys() & {"temperature", "top_p", "top_k"}:
            yield f"{name}: Extra inputs are not permitted"
    if is_new and body.get("tool_choice", {}).get("type") in ("any", "tool"):
        yield 'tool_choice: type "tool" and "any" are not supported for this model.'
    if is_new and body.get("thinking", {}).get("type") == "disabled":
        yield '"thinking.type.disabled" is not supported for this model.'
    if "context_management" in body and "context-management" not in headers.get(
        "anthropic-beta", ""
    ):
        yield "context_management: Extra inputs are not permitted"
    for part in _schemas(body.get("output_config", {}).get("format", {}).get("schema", {})):
        for name in part.keys() & _UNSUPPORTED_IN_SCHEMAS:
            yield f"output_config.format.schema: property '{name}' is not supported"
    for message in body.get("messages", ()):
        for block in message["content"] if isinstance(message["content"], list) else ():
            if block.get("type") == "thinking" and not block.get("signature"):
                yield "Invalid `signature` in `thinking` block"
            if block.get("type") == "text" and not block["text"]:
                yield "messages: text content blocks must be non-empty"


def _gemini(path, headers, body):
    version = _version("gemini", path)
    parts = [part for content in body.get("contents", ()) for part in content.get("parts", ())]
    calls = [part for part in parts if "functionCall" in part]
    answers = [part["functionResponse"] for part in parts if "functionResponse" in part]
    if version >= 3 and calls and not any(call.get("thoughtSignature") for call in calls):
        yield "Function call is missing a thought_signature in functionCall parts."
    if version >= 3.5 and not all(answer.get("id") for answer in answers):
        yield "A function response must carry the id of its function call."
    wants_json = body.get("generationConfig", {}).get("responseMimeType") == "application/json"
    if version < 3 and wants_json and body.get("tools"):
        yield "Function calling with a response mime type: 'application/json' is unsupported"
