"""Doing a long job in short transactions, since on SQLite every other writer waits for each."""

import time
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BinaryField, Func, IntegerField, JSONField, QuerySet, TextField

Step = TypeVar("Step")

MAX_STEP_ROWS = 500
MAX_STEP_BYTES = 4_000_000

_WORK_SECONDS = 0.25
# SQLite has no queue: a waiting writer tries again every 0.1 s, and must find the lock free.
_PAUSE_SECONDS = 0.11


def paced(steps: Iterable[Step]) -> Iterator[Step]:
    """The same steps, with a pause now and then in which others can write."""
    since = time.monotonic()
    for step in steps:
        yield step
        can_give_way = connection.vendor == "sqlite" and not connection.in_atomic_block
        if can_give_way and time.monotonic() - since > _WORK_SECONDS:
            time.sleep(_PAUSE_SECONDS)
            since = time.monotonic()


def in_steps(items: Iterable[Step], size: int = MAX_STEP_ROWS) -> Iterator[list[Step]]:
    """Paced batches of at most `size`."""
    listed = list(items)
    return paced(listed[start : start + size] for start in range(0, len(listed), size))


def delete_in_steps(rows: QuerySet[Any]) -> int:
    """Highest id first, as a row may be built on an earlier one. Returns how many went.

    Delete first whatever large thing would go with them.
    """
    count = 0
    for ids in paced(_by_size(rows.order_by("-pk"))):
        _, deleted = rows.filter(pk__in=ids).only("pk").delete()
        count += deleted.get(rows.model._meta.label, 0)
    return count


def _by_size(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    """SQLite overwrites what it deletes, so the time follows the bytes."""
    lengths = [
        Func(field.name, function="LENGTH", output_field=IntegerField())
        for field in rows.model._meta.concrete_fields
        if connection.vendor == "sqlite" and isinstance(field, BinaryField | TextField | JSONField)
    ]
    ids: list[Any] = []
    size = 0
    for pk, *sizes in list(rows.values_list("pk", *lengths)):
        ids.append(pk)
        size += sum(filter(None, sizes))
        if len(ids) >= MAX_STEP_ROWS or size >= MAX_STEP_BYTES:
            yield ids
            ids, size = [], 0
    if ids:
        yield ids
