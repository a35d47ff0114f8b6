"""What the reader chose in a page's address. Anything unreadable counts as not chosen."""

from typing import Any, cast

from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest

from assessments.workspace.turn_windows import FILTERS

PAGE_SIZE = 50


def number(request: HttpRequest, name: str) -> int | None:
    value = request.GET.get(name, "")
    return int(value) if value.isascii() and value.isdigit() and len(value) < 10 else None


def filters(request: HttpRequest) -> list[str]:
    return [name for name in FILTERS if name in request.GET.getlist("show")]


def filter_boxes(request: HttpRequest) -> list[tuple[str, str, bool]]:
    chosen = filters(request)
    return [(name, each.label, name in chosen) for name, each in FILTERS.items()]


def page_of(request: HttpRequest, rows: QuerySet[Any]) -> "Page[Any]":
    return Paginator(rows, PAGE_SIZE).get_page(number(request, "page") or 1)


def rows_on(page: "Page[Any]") -> QuerySet[Any]:
    """The page's slice of its query, not yet run."""
    return cast("QuerySet[Any]", page.object_list)
