"""Checking every stored body against its hash."""

from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from django.db.models import Exists, OuterRef

from proxy.archive.bodies import BodyReader, DamagedBody
from proxy.models import Body, Exchange

_ROWS_PER_QUERY = 100


class Finding(NamedTuple):
    exchange_id: UUID
    # Empty for a body that is sound.
    problem: str


def check_bodies() -> Iterator[Finding]:
    """One finding for each body. It holds no lock, so it is safe while serving."""
    accounts = Body.objects.order_by("account").values_list("account", flat=True).distinct()
    for account_id in list(accounts):
        reader = BodyReader()
        for row in _rows_of(account_id):
            try:
                reader.content(row)
            except DamagedBody as damage:
                own = str(damage).startswith(str(row))
                problem = str(damage) if own else f"{row} is built on a damaged body."
                yield Finding(row.exchange_id, problem)
            else:
                yield Finding(row.exchange_id, "")


def missing_bodies() -> Iterator[Finding]:
    """An exchange has a path once its request is stored, and text or calls once its reply is."""
    for direction, having in (
        ("request", Exchange.objects.exclude(path="")),
        ("response", Exchange.objects.exclude(text="", tool_calls=[])),
    ):
        stored = Body.objects.filter(exchange=OuterRef("pk"), direction=direction)
        for id_ in having.exclude(Exists(stored)).values_list("pk", flat=True):
            yield Finding(id_, f"The {direction} of exchange {id_} is missing.")


def _rows_of(account_id: UUID) -> Iterator[Body]:
    for direction in Body.Direction.values:
        rows, last = Body.objects.filter(account=account_id, direction=direction), 0
        while batch := list(rows.filter(pk__gt=last).order_by("pk")[:_ROWS_PER_QUERY]):
            yield from batch
            last = batch[-1].pk
