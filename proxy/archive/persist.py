"""Moving entries from the journal to the database. Storing an entry twice changes nothing."""

import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import Any
from uuid import UUID

from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from proxy.archive import handover
from proxy.archive.chains import BodyWriter
from proxy.archive.describing import Fields, Half, describe_reply, describe_request
from proxy.archive.pacing import by_size, paced
from proxy.archive.passages import removed_passages
from proxy.archive.rewriting import Finder, rewrite
from proxy.archive.secrets import redact
from proxy.archive.statements import insert, prepared, update
from proxy.connection import live
from proxy.live.entries import MAX_CALL_SECONDS, Began, Entry, UnreadableEntry
from proxy.models import Account, Body, Exchange, RemovedPassage, SetAsideEntry, Upstream
from proxy.protocols.messages import Reply, Request

logger = logging.getLogger(__name__)

# How long a killed worker's entries wait. Two workers on one entry is wasteful but safe.
LEASE_SECONDS = 15
# The database's trouble and not the entry's, so the entry waits in the journal.
OUTAGES = (OperationalError, InterfaceError, InternalError, MemoryError)

_OPEN = (Exchange.Outcome.PENDING, Exchange.Outcome.INTERRUPTED)
_ENTRIES_PER_CLAIM = 400
_MAX_ATTEMPTS = 10


def drain(seconds: float = 5) -> set[UUID]:
    """Store what is waiting, or as much as time allows. Returns the accounts with ended calls."""
    journal, deadline = live(), time.monotonic() + seconds
    touched: set[UUID] = set()
    while entries := journal.claim(_ENTRIES_PER_CLAIM, LEASE_SECONDS):
        by_account: dict[UUID, list[Entry]] = defaultdict(list)
        for entry in entries:
            by_account[entry.account_id].append(entry)
        try:
            for account_id, own in by_account.items():
                if store(account_id, own):
                    touched.add(account_id)
        except BaseException:
            journal.release(entries)
            raise
        journal.acknowledge(entries)
        # Chasing a trickle would cost a transaction for every entry; the next run batches it.
        if time.monotonic() > deadline or journal.backlog().oldest_seconds < 0.5:
            break
    return touched


def store(account_id: UUID, entries: Sequence[Entry]) -> bool:
    """Store one account's entries, setting aside any that fail. True if they end a call."""
    steps = paced(by_size(entries, lambda entry: len(entry.body)))
    return sum(_store_step(account_id, step) for step in steps) > 0


def _store_step(account_id: UUID, entries: Sequence[Entry]) -> bool:
    try:
        return _store_together(account_id, entries)
    except OUTAGES:
        raise
    except Exception as error:
        if len(entries) == 1:
            _set_aside(entries[0], error)
            return False
    return sum(_store_step(account_id, [entry]) for entry in paced(entries)) > 0


def retry_set_aside() -> set[UUID]:
    """An upgrade may have made an entry readable. Returns the accounts that gained one."""
    touched = set()
    for row in SetAsideEntry.objects.order_by("at").iterator(chunk_size=10):
        entry = Entry(str(row.pk), row.account_id, bytes(row.header), bytes(row.body))
        try:
            _store_together(row.account_id, [entry])
        except OUTAGES:
            raise
        except Exception:
            continue
        row.delete()
        touched.add(row.account_id)
    return touched


def close_lost_calls() -> set[UUID]:
    """Close the calls whose ending was lost with the journal's data. Returns their accounts."""
    longest = timedelta(seconds=MAX_CALL_SECONDS + live().backlog().oldest_seconds + 60)
    lost = Exchange.objects.filter(
        outcome=Exchange.Outcome.PENDING, started_at__lt=timezone.now() - longest
    )
    touched = set(lost.values_list("account", flat=True))
    if touched:
        lost.update(
            outcome=Exchange.Outcome.INTERRUPTED, error="The end of this call was never recorded."
        )
    return touched


def lock_account(account_id: UUID) -> bool:
    """Wait for others who are changing the account's archive. False if it has been erased."""
    return bool(_locked(account_id))


@prepared
def _locked(account_id: UUID) -> QuerySet[Any, Any]:
    accounts = Account.objects.select_for_update(no_key=True)
    return accounts.filter(pk=account_id, erased_at=None).values_list("pk")


@prepared
def _passage_ids(account_id: UUID) -> QuerySet[Any, Any]:
    return RemovedPassage.objects.filter(account=account_id).order_by("pk").values_list("pk")


@prepared
def _stored_halves(account_id: UUID, *exchange_ids: UUID) -> QuerySet[Any, Any]:
    rows = Exchange.objects.filter(pk__in=exchange_ids, account=account_id).order_by()
    return rows.values_list("pk", "outcome", "bodies__direction")


@prepared
def _upstream_names() -> QuerySet[Any, Any]:
    return Upstream.objects.order_by().values_list("pk", "name")


def _store_together(account_id: UUID, entries: Sequence[Entry]) -> bool:
    """All the work is done before the transaction, which checks what that work relied on."""
    for _ in range(_MAX_ATTEMPTS):
        passage_ids = _passage_ids(account_id)
        removed = removed_passages(account_id) if passage_ids else []
        halves = list(_describe(account_id, entries, removed))
        changes = _Changes(account_id, halves)
        with transaction.atomic():
            if not lock_account(account_id):
                return False
            if _passage_ids(account_id) == passage_ids and changes.still_apply():
                changes.save()
                return any(half.direction == "response" for half in halves)
    raise OperationalError("The account's archive kept changing. Try again.")


class _Changes:
    """The rows that some halves of exchanges add to the archive, or change in it."""

    def __init__(self, account_id: UUID, halves: Sequence[Half]) -> None:
        self._ids = (account_id, *{half.event.exchange_id for half in halves})
        self._found = set(_stored_halves(*self._ids))
        self._new: dict[UUID, Exchange] = {}
        self._changed: dict[UUID, Fields] = {}
        self._writer = BodyWriter(account_id)
        self._parsed: list[tuple[Body, Request | Reply]] = []
        outcomes = {id_: outcome for id_, outcome, _ in self._found}
        stored = {(id_, direction) for id_, _, direction in self._found}
        for half in halves:
            id_, fields = half.event.exchange_id, half.fields
            if id_ not in outcomes:
                outcomes[id_] = Exchange.Outcome.PENDING
                self._new[id_] = Exchange(
                    id_, account_id, started_at=half.started_at, protocol=half.event.protocol[:20]
                )
            # A call taken for interrupted may end after all, if its gateway was only cut off.
            ended = half.direction == "response" and outcomes[id_] not in _OPEN
            if ended or (id_, half.direction) in stored:
                continue
            if half.direction == "request":
                fields = {**fields, "started_at": half.started_at}
            outcomes[id_] = fields.get("outcome", outcomes[id_])
            self._set(id_, fields)
            if half.body or half.direction == "request":
                stored.add((id_, half.direction))
                self._parsed.append((self._writer.add(id_, half.direction, half.body), half.parsed))

    def _set(self, exchange_id: UUID, fields: Fields) -> None:
        if exchange := self._new.get(exchange_id):
            for name, value in fields.items():
                setattr(exchange, name, value)
        else:
            self._changed.setdefault(exchange_id, {"derived_version": 0}).update(fields)

    def still_apply(self) -> bool:
        return set(_stored_halves(*self._ids)) == self._found and self._writer.bases_are_unchanged()

    def save(self) -> None:
        insert(list(self._new.values()))
        for exchange_id, fields in self._changed.items():
            update(Exchange, fields, id=exchange_id)
        self._writer.save()
        for row, parsed in self._parsed:
            handover.leave(row, parsed)


def _describe(
    account_id: UUID, entries: Sequence[Entry], removed: Sequence[Finder]
) -> Iterator[Half]:
    upstreams = {str(pk): name for pk, name in _upstream_names()}
    for entry in entries:
        event = entry.read()
        if event.account_id != account_id:
            raise UnreadableEntry("The entry names another account.")
        if isinstance(event, Began):
            half = describe_request(event, entry.body, removed)
            half.fields["upstream_name"] = upstreams.get(event.upstream_id, "")
            yield half
        else:
            yield describe_reply(event, entry.body, removed)


def _set_aside(entry: Entry, error: Exception) -> None:
    digest = hashlib.sha256(entry.account_id.bytes + entry.id.encode() + entry.header).digest()
    # Only the kind of error, since its message may quote the entry.
    row = SetAsideEntry(UUID(bytes=digest[:16]), entry.account_id, reason=type(error).__name__)
    while True:
        passage_ids = _passage_ids(entry.account_id)
        header, body = redact(entry.header), redact(entry.body)
        for find in removed_passages(entry.account_id):
            header, body = rewrite(header, find), rewrite(body, find, in_pieces=True)
        row.header, row.body = header, body
        with transaction.atomic():
            if not lock_account(entry.account_id):
                return
            if _passage_ids(entry.account_id) == passage_ids:
                SetAsideEntry.objects.bulk_create([row], ignore_conflicts=True)
                break
    logger.error("Journal entry %s was set aside: %s", row.pk, row.reason)
