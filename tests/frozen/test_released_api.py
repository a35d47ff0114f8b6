"""A program written against a release's OpenAPI schema keeps working."""

import json
from pathlib import Path

import pytest

SCHEMAS = sorted(Path(__file__).parent.glob("*/openapi.json"))


def inlined(node, schema, depth=0):
    """With references replaced by what they name."""
    if isinstance(node, list):
        return [inlined(item, schema, depth + 1) for item in node]
    if not isinstance(node, dict) or depth > 30:
        return node
    if "$ref" in node:
        node = schema["components"]["schemas"][node["$ref"].rpartition("/")[2]]
    if len(node.get("allOf", ())) == 1:
        rest = {name: value for name, value in node.items() if name != "allOf"}
        return inlined(node["allOf"][0], schema, depth) | rest
    return {name: inlined(value, schema, depth + 1) for name, value in node.items()}


def shape_breaks(old, new, place, sent):
    """`sent` shapes may only come to accept more, and received ones only to promise more."""
    if new is None:
        yield f"{place} is gone"
        return
    narrow, wide = (old, new) if sent else (new, old)
    if old.get("type") != new.get("type"):
        yield f"{place} changed its type"
    if narrow.get("nullable") and not wide.get("nullable"):
        yield f"{place} changed whether it may be null"
    if "enum" in new and set(old.get("enum", [...])) - set(new["enum"]):
        yield f"{place} lost a value"
    for name in set(wide.get("required", ())) - set(narrow.get("required", ())):
        yield f"{place}.{name} changed whether it is required"
    for limit in ("maximum", "maxLength", "maxItems"):
        if sent and new.get(limit, float("inf")) < old.get(limit, float("inf")):
            yield f"{place} has a lower {limit}"
    for name, field in old.get("properties", {}).items():
        yield from shape_breaks(field, new.get("properties", {}).get(name), f"{place}.{name}", sent)
    if "items" in old:
        yield from shape_breaks(old["items"], new.get("items"), f"{place}[]", sent)


def shapes(schema):
    """By place: each operation's parameters and bodies, and whether the client sends it."""
    found = {}
    for route, methods in inlined(schema["paths"], schema).items():
        for method, operation in methods.items():
            place, given = f"{method} {route}", operation.get("parameters", [])
            parameters = {
                "properties": {parameter["name"]: parameter["schema"] for parameter in given},
                "required": [parameter["name"] for parameter in given if parameter.get("required")],
            }
            found[place] = parameters, True
            for part, body in [
                ("body", operation.get("requestBody", {})),
                *operation["responses"].items(),
            ]:
                for media_type, content in body.get("content", {}).items():
                    found[f"{place} {part} {media_type}"] = (
                        content.get("schema", {}),
                        part == "body",
                    )
    return found


def breaks(old, new):
    now = shapes(new)
    return [
        found
        for place, (shape, sent) in shapes(old).items()
        for found in shape_breaks(shape, now.get(place, [None])[0], place, sent)
    ]


@pytest.mark.parametrize("released", SCHEMAS, ids=lambda path: path.parent.name)
def test_todays_api_breaks_nothing(released, client):
    assert breaks(json.loads(released.read_text()), client.get("/api/v1/schema/").json()) == []


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda paths, parts: paths.pop("/api/v1/me/"), "get /api/v1/me/ is gone"),
        (lambda paths, parts: parts["Turn"]["properties"].pop("kind"), "kind is gone"),
        (lambda paths, parts: parts["Turn"]["properties"]["id"].update(type="integer"), "its type"),
        (lambda paths, parts: parts["Turn"]["properties"]["id"].update(nullable=True), "be null"),
        (lambda paths, parts: parts["EraseRequest"].update(required=["scope"]), "is required"),
        (
            lambda paths, parts: parts["EraseRequest"]["properties"]["scope"]["enum"].pop(),
            "a value",
        ),
    ],
)
def test_a_breaking_change_is_noticed(change, cause):
    old, new = (json.loads(SCHEMAS[0].read_text()) for _ in range(2))
    change(new["paths"], new["components"]["schemas"])
    assert cause in breaks(old, new)[0]
