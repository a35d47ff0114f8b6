"""Taking things out of the archive: one passage, or all that an account holds."""

import time
from typing import Any
from uuid import UUID

from django.db import OperationalError, connection, transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from proxy import accounts
from proxy.archive import codec
from proxy.archive.bodies import BodyReader, Recent
from proxy.archive.describing import reply_fields, request_fields
from proxy.archive.passages import passage_finder
from proxy.archive.persist import lock_account
from proxy.archive.rewriting import Finder, replace, rewrite
from proxy.connection import live
from proxy.models import Account, Body, Exchange, RemovedPassage, SetAsideEntry
from proxy.models.secrets import encrypt
from proxy.protocols.reading import read_reply, read_request

_WIPE_SECONDS = 30


@transaction.atomic
def replace_passage(account_id: UUID, passage: str) -> set[UUID]:
    """Put a mark in place of a passage in all that is stored, and in whatever arrives later.

    Returns the exchanges that changed, whose turns need deriving again. Raises `ValueError` for
    a passage that is too short or too long, and `DamagedBody`.
    """
    find = passage_finder(passage)
    if not lock_account(account_id):
        return set()
    RemovedPassage.objects.create(account_id=account_id, passage_encrypted=encrypt(passage))
    changed = _rewrite_bodies(account_id, find)
    exchanges = Exchange.objects.filter(account=account_id)
    for id_, error, headers in list(exchanges.values_list("pk", "error", "request_headers")):
        if any(map(find, [error, *headers.values()])):
            kept = {name: replace(value, find(value)) for name, value in headers.items()}
            exchanges.filter(pk=id_).update(error=replace(error, find(error)), request_headers=kept)
            changed.add(id_)
    for entry in SetAsideEntry.objects.filter(account=account_id):
        entry.header = rewrite(bytes(entry.header), find)
        entry.body = rewrite(bytes(entry.body), find, in_pieces=True)
        entry.save()
    return changed


def _rewrite_bodies(account_id: UUID, find: Finder) -> set[UUID]:
    """Every body is read before any is written, since each may be built on an old one."""
    reader = BodyReader()
    rewritten_bases: Recent[bytes] = Recent()
    rows = Body.objects.filter(account=account_id)
    repacked: list[Body] = []
    changed: dict[int, UUID] = {}

    def rewritten(row: Body) -> tuple[bytes, bool]:
        old = reader.content(row)
        new = rewrite(old, find, in_pieces=row.direction == "response")
        rewritten_bases.put(row.pk, new, len(new))
        return new, new != old

    for row in rows.select_related("exchange").order_by("pk").iterator(chunk_size=50):
        content, differs = rewritten(row)
        if differs:
            changed[row.pk] = row.exchange_id
            _describe_again(row, content)
        if differs or row.base_id in changed:
            base = rewritten_bases.get(row.base_id)
            if base is None and row.base_id is not None:
                base, _ = rewritten(rows.get(pk=row.base_id))
            codec.pack(row, content, base)
            row.sketch = codec.sketch(content)
            repacked.append(row)
    for row in repacked:
        row.save(update_fields=["data", "format_version", "size", "sha256", "crc32", "sketch"])
    return set(changed.values())


def _describe_again(row: Body, content: bytes) -> None:
    exchange = row.exchange
    if row.direction == "request":
        fields = request_fields(read_request(exchange.protocol, content, exchange.path))
    else:
        reply = read_reply(exchange.protocol, content, exchange.response_content_type)
        fields = reply_fields(reply)
    Exchange.objects.filter(pk=exchange.pk).update(**fields)


def forget_removed_passages(finished: QuerySet[Any]) -> None:
    """Drop the passages that cannot arrive again: the key has stopped and its calls are stored.

    `finished` gives the ids of the accounts whose holders can send nothing by any other route.
    """
    if not RemovedPassage.objects.exists() or live().backlog().entries:
        return
    stopped = ~Q(account__closed_reason="") | Q(account__deadline__lt=timezone.now())
    passages = RemovedPassage.objects.filter(stopped, account__in=finished)
    passages.exclude(account__exchanges__outcome=Exchange.Outcome.PENDING).delete()


def erase_account(account_id: UUID) -> int:
    """Erase an account's calls from the database and the journal, and refuse any that follow.

    Returns how many exchanges went. Safe to repeat, which is the remedy for `LiveUnavailable`.
    """
    with transaction.atomic():
        # This waits for a transaction that is persisting, and every later one sees it.
        Account.objects.filter(pk=account_id, erased_at=None).update(
            erased_at=timezone.now(), key_hash=None
        )
        for model in (Body, SetAsideEntry, RemovedPassage):
            model.objects.filter(account=account_id).delete()
        _, deleted = Exchange.objects.filter(account=account_id).only("pk").delete()
    accounts.forget(account_id)
    return deleted.get(Exchange._meta.label, 0)


def wipe_deleted() -> None:
    """Make SQLite's log forget what was deleted or replaced. Call after the commit."""
    if connection.vendor != "sqlite":
        return
    deadline = time.monotonic() + _WIPE_SECONDS
    with connection.cursor() as cursor:
        while cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                raise OperationalError("The database is too busy to be wiped. Try again.")
            time.sleep(0.05)
