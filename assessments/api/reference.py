"""The OpenAPI schema, and a page that is written from it. Neither holds any data."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe
from drf_spectacular.generators import SchemaGenerator
from rest_framework.utils.encoders import JSONEncoder

Node = dict[str, Any]

_MAX_FIELD_DEPTH = 4


@dataclass(frozen=True)
class Field:
    name: str
    kind: str
    required: bool
    about: str


@cache
def _schema() -> Node:
    generated: Node = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    return generated


@require_safe
def schema(request: HttpRequest) -> HttpResponse:
    return JsonResponse(_schema() | {"servers": [{"url": settings.PUBLIC_URL}]}, JSONEncoder)


@require_safe
def reference(request: HttpRequest) -> HttpResponse:
    groups: dict[str, list[Node]] = {}
    for route, methods in _schema()["paths"].items():
        for method, operation in methods.items():
            groups.setdefault(operation["tags"][0], []).append(_describe(route, method, operation))
    context = {"title": "API", "groups": groups, "base_url": f"{settings.PUBLIC_URL}/api/v1/"}
    return render(request, "hiring/api_reference.html", context)


def _describe(route: str, method: str, operation: Node) -> Node:
    queries = [each for each in operation.get("parameters", []) if each["in"] == "query"]
    tables = {
        "Query": [
            _field(each["name"], each["schema"] | each, each.get("required", False))
            for each in queries
        ],
        "Request": list(_body_fields(operation.get("requestBody", {}))),
        **{
            f"Reply {status}": [
                Field(each.name, each.kind, False, each.about) for each in _body_fields(reply)
            ]
            for status, reply in operation["responses"].items()
        },
    }
    about = operation.get("description", "")
    return {
        "id": operation["operationId"],
        "method": method,
        "route": route.removeprefix("/api/v1/"),
        "summary": operation.get("summary", about),
        "about": about,
        "tables": {name: rows for name, rows in tables.items() if rows or "Reply" in name},
    }


def _body_fields(body: Node) -> Iterator[Field]:
    for media_type, content in list(body.get("content", {}).items())[:1]:
        found = list(_fields(content.get("schema", {}), "", _MAX_FIELD_DEPTH))
        yield from found or [Field("(body)", media_type, False, "")]


def _fields(shape: Node, prefix: str, depth_left: int) -> Iterator[Field]:
    """Flattens nested objects to names such as `results[].summary.exchanges`."""
    shape = _resolved(shape)
    if "items" in shape:
        yield from _fields(shape["items"], f"{prefix}[]", depth_left)
    for name, inner in shape.get("properties", {}).items() if depth_left else ():
        dotted = f"{prefix}.{name}" if prefix else name
        yield _field(dotted, _resolved(inner), name in shape.get("required", ()))
        yield from _fields(inner, dotted, depth_left - 1)


def _resolved(shape: Node) -> Node:
    for part in shape.get("allOf") or shape.get("oneOf", [])[:1]:
        shape = _resolved(part) | shape
    if name := shape.get("$ref", "").rpartition("/")[2]:
        return dict(_schema()["components"]["schemas"][name])
    return shape


def _field(name: str, shape: Node, required: bool) -> Field:
    kind = shape.get("format") or shape.get("type", "any")
    kind = shape["type"] if kind in ("int64", "double") else kind
    if "items" in shape:
        kind = f"list of {_resolved(shape['items']).get('type', 'any')}"
    choices = shape.get("enum") or shape.get("items", {}).get("enum") or ()
    # Choices are described by a generated list, which says no more than their values.
    about = shape.get("description", "").partition("* `")[0].strip()
    notes = [about, "One of: " + ", ".join(f"`{c}`" for c in choices if c) if choices else ""]
    if shape.get("nullable"):
        kind += " or null"
    return Field(name, kind, required, " ".join(notes))
