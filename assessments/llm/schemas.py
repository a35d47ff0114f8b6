"""Pydantic models as JSON schemas that providers accept, and replies checked against them."""

import json
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from assessments.llm.context import clean
from assessments.llm.wire import Json

Shape = TypeVar("Shape", bound=BaseModel)


class Malformed(ValueError):
    """Says what is wrong without quoting the reply, since the reason goes in the log."""


def json_schema(shape: type[BaseModel], *, strict: bool = True) -> Json:
    """No references, which some servers cannot follow. Strict makes every field required."""
    schema = shape.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Json) -> Json:
        if "$ref" in node:
            node = definitions[node["$ref"].rpartition("/")[2]]
        node = {key: value for key, value in node.items() if key not in ("title", "default")}
        if "const" in node:
            node["enum"] = [node.pop("const")]
        if "items" in node:
            node["items"] = inline(node["items"])
        if "anyOf" in node:
            node["anyOf"] = [inline(option) for option in node["anyOf"]]
        if "properties" in node:
            node["properties"] = {name: inline(sub) for name, sub in node["properties"].items()}
            node["additionalProperties"] = False
            if strict:
                node["required"] = list(node["properties"])
        return node

    return inline(schema)


def parse(text: str, shape: type[Shape]) -> Shape:
    """Read the JSON object in a reply, whatever fence, thoughts or preamble surround it."""
    answer = text if text.lstrip().startswith("{") else text.rpartition("</think>")[2]
    try:
        value, _ = json.JSONDecoder(strict=False).raw_decode(answer, answer.index("{"))
    except (ValueError, RecursionError):
        raise Malformed("it was not a complete JSON object") from None
    return check(value, shape)


def check(value: Any, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate(cleaned(value))
    except RecursionError:
        raise Malformed("it was nested too deeply") from None
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        raise Malformed("; ".join(problems)[:300]) from None


def cleaned(value: Any) -> Any:
    match value:
        case str():
            return clean(value)
        case list():
            return [cleaned(item) for item in value]
        case dict():
            return {clean(key): cleaned(item) for key, item in value.items()}
    return value
