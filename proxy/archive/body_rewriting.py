"""Rewriting an account's stored bodies a few at a time, so that all read back at every moment.

A body is stored as its difference from a base. When a base changes, the later bodies that are built
on it are stored whole in the same transaction, and become differences again when their turn comes.
"""

from collections.abc import Callable, Iterator
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from proxy.archive import codec
from proxy.archive.bodies import BodyReader, Recent
from proxy.archive.describing import reply_fields, request_fields
from proxy.archive.pacing import MAX_STEP_BYTES, paced
from proxy.archive.persist import lock_account
from proxy.archive.rewriting import Finder, rewrite
from proxy.models import Body, Exchange
from proxy.protocols.reading import read_reply, read_request

BODIES_PER_STEP = 50

_PACKED_FIELDS = ("data", "format_version", "size", "sha256", "crc32", "sketch")


def rewrite_bodies(account_id: UUID, find: Finder, on_found: Callable[[], object]) -> set[UUID]:
    """Returns the exchanges that changed. `on_found` is called before any does."""
    changed: dict[int, UUID] = {}
    for step in paced(_steps(account_id)):
        while True:
            step.prepare(find, set(changed))
            if step.changed and not changed:
                on_found()
            if step.save():
                break
        changed |= step.changed
    return set(changed.values())


def _steps(account_id: UUID) -> Iterator["_Step"]:
    """Oldest first, up to and including those that arrive meanwhile."""
    rows, last = Body.objects.filter(account=account_id).order_by("pk"), 0
    while sizes := list(rows.filter(pk__gt=last).values_list("pk", "size")[:BODIES_PER_STEP]):
        ids, total = [], 0
        for last, size in sizes:
            ids.append(last)
            # Sizes are before compression, and most of a request is history.
            if (total := total + size) > 4 * MAX_STEP_BYTES:
                break
        yield _Step(account_id, ids)


class _Step:
    def __init__(self, account_id: UUID, ids: list[int]) -> None:
        self._account_id, self._ids = account_id, ids
        self._rows = Body.objects.filter(account=account_id)
        self.changed: dict[int, UUID] = {}

    def prepare(self, find: Finder, changed_earlier: set[int]) -> None:
        """All the slow work, outside any transaction."""
        self._as_read = self._versions()
        self._repacked: list[Body] = []
        self._descriptions: list[tuple[UUID, dict[str, Any]]] = []
        self.changed = {}
        reader = BodyReader()
        rewritten: Recent[bytes] = Recent()

        def final_content(id_: int) -> bytes:
            if (content := rewritten.get(id_)) is not None:
                return content
            row = self._rows.filter(pk=id_).first()
            content = reader.content(row) if row else b""
            return _without(row, content, find) if row and id_ in self.changed else content

        for row in self._rows.filter(pk__in=self._ids).select_related("exchange").order_by("pk"):
            old = reader.content(row)
            new = _without(row, old, find)
            if new != old:
                self.changed[row.pk] = row.exchange_id
                self._descriptions.append((row.exchange_id, _described(row, new)))
                row.sketch = codec.sketch(new)
            if new != old or row.base_id in self.changed or row.base_id in changed_earlier:
                codec.pack(row, new, final_content(row.base_id) if row.base_id else None)
                self._repacked.append(row)
            rewritten.put(row.pk, new, len(new))
        for row in self._rows.filter(base__in=list(self.changed)).exclude(pk__in=self._ids):
            # It keeps its place in the chain: a frame that needs no base reads back with any.
            codec.pack(row, reader.content(row), None)
            self._repacked.append(row)

    def save(self) -> bool:
        """False, with nothing saved, if a body that bears on this step was written meanwhile."""
        if not self._repacked:
            return True
        with transaction.atomic():
            if not lock_account(self._account_id):
                return True
            if self._versions() != self._as_read:
                return False
            for row in self._repacked:
                row.save(update_fields=_PACKED_FIELDS)
            for exchange_id, fields in self._descriptions:
                Exchange.objects.filter(pk=exchange_id).update(**fields)
        return True

    def _versions(self) -> set[tuple[int, str, int]]:
        """Of the step's bodies, their bases and those built on them."""
        bases = Body.objects.filter(pk__in=self._ids).values("base")
        related = Q(pk__in=self._ids) | Q(pk__in=bases) | Q(base__in=self._ids)
        return set(Body.objects.filter(related).values_list("pk", "sha256", "crc32"))


def _without(row: Body, content: bytes, find: Finder) -> bytes:
    return rewrite(content, find, in_pieces=row.direction == "response")


def _described(row: Body, content: bytes) -> dict[str, Any]:
    exchange = row.exchange
    if row.direction == "request":
        return request_fields(read_request(exchange.protocol, content, exchange.path))
    return reply_fields(read_reply(exchange.protocol, content, exchange.response_content_type))
