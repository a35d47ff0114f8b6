"""Doing a long job in short transactions, since on SQLite every other writer waits for each."""

import time
from collections.abc import Callable, Iterable, Iterator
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


def by_size(items: Iterable[Step], size_of: Callable[[Step], int]) -> Iterator[list[Step]]:
    """Batches that end once they hold enough items or bytes for one transaction."""
    step: list[Step] = []
    size = 0
    for item in items:
        step.append(item)
        size += size_of(item)
        if len(step) >= MAX_STEP_ROWS or size >= MAX_STEP_BYTES:
            yield step
            step, size = [], 0
    if step:
        yield step


def delete_in_steps(rows: QuerySet[Any]) -> int:
    """Highest id first, as a row may be built on an earlier one. Returns how many went.

    Delete first whatever large thing would go with them.
    """
    count = 0
    for ids in paced(_ids_by_size(rows.order_by("-pk"))):
        _, deleted = rows.filter(pk__in=ids).only("pk").delete()
        count += deleted.get(rows.model._meta.label, 0)
    return count


def _ids_by_size(rows: QuerySet[Any]) -> Iterator[list[Any]]:
    """SQLite overwrites what it deletes, so the time follows the bytes."""
    lengths = [
        Func(field.name, function="LENGTH", output_field=IntegerField())
        for field in rows.model._meta.concrete_fields
        if connection.vendor == "sqlite" and isinstance(field, BinaryField | TextField | JSONField)
    ]
    sized = list(rows.values_list("pk", *lengths))
    for step in by_size(sized, lambda row: sum(filter(None, row[1:]))):
        yield [row[0] for row in step]
