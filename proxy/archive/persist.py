"""Moving entries from the journal to the database. Storing an entry twice changes nothing."""

import hashlib
import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import timedelta
from uuid import UUID

from django.db import InterfaceError, InternalError, OperationalError, transaction
from django.utils import timezone

from proxy.archive import handover
from proxy.archive.chains import BodyWriter
from proxy.archive.describing import Half, describe_reply, describe_request
from proxy.archive.passages import removed_passages
from proxy.archive.rewriting import Finder, rewrite
from proxy.archive.secrets import redact
from proxy.connection import live
from proxy.live.entries import MAX_CALL_SECONDS, Began, Entry, UnreadableEntry
from proxy.models import Account, Exchange, SetAsideEntry, Upstream

logger = logging.getLogger(__name__)

# How long a killed worker's entries wait. Two workers on one entry is wasteful but safe.
LEASE_SECONDS = 15
# The database's trouble and not the entry's, so the entry waits in the journal.
OUTAGES = (OperationalError, InterfaceError, InternalError, MemoryError)

_OPEN = (Exchange.Outcome.PENDING, Exchange.Outcome.INTERRUPTED)
_ENTRIES_PER_CLAIM = 400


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
    try:
        return _store_together(account_id, entries)
    except OUTAGES:
        raise
    except Exception as error:
        if len(entries) == 1:
            _set_aside(entries[0], error)
            return False
    return sum(store(account_id, [entry]) for entry in entries) > 0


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
    accounts = Account.objects.select_for_update(no_key=True).filter(pk=account_id, erased_at=None)
    return bool(accounts.values_list("pk"))


def _store_together(account_id: UUID, entries: Sequence[Entry]) -> bool:
    # Before the transaction, since on SQLite every other writer waits for it.
    halves = list(_describe(account_id, entries, ()))
    with transaction.atomic():
        if not lock_account(account_id):
            return False
        if removed := removed_passages(account_id):
            halves = list(_describe(account_id, entries, removed))
        _write(account_id, halves)
    return any(half.direction == "response" for half in halves)


def _write(account_id: UUID, halves: Sequence[Half]) -> None:
    ids = {half.event.exchange_id for half in halves}
    rows = Exchange.objects.filter(pk__in=ids, account=account_id).order_by()
    found = list(rows.values_list("pk", "outcome", "bodies__direction"))
    known = {id_: Exchange(id_, outcome=outcome) for id_, outcome, _ in found}
    stored = {(id_, direction) for id_, _, direction in found}
    new: dict[UUID, Exchange] = {}
    writer = BodyWriter(account_id)
    for half in halves:
        id_, fields = half.event.exchange_id, half.fields
        exchange = known.get(id_) or new.get(id_)
        if exchange is None:
            exchange = new[id_] = Exchange(
                id_, account_id, started_at=half.started_at, protocol=half.event.protocol[:20]
            )
        # A call that was taken for interrupted may end after all, if its gateway was only cut off.
        ended = half.direction == "response" and exchange.outcome not in _OPEN
        if ended or (id_, half.direction) in stored:
            continue
        if half.direction == "request":
            fields = {**fields, "started_at": half.started_at}
        for name, value in fields.items():
            setattr(exchange, name, value)
        if id_ in known:
            Exchange.objects.filter(pk=id_).update(**fields, derived_version=0)
        if half.body or half.direction == "request":
            stored.add((id_, half.direction))
            handover.leave(writer.add(id_, half.direction, half.body), half.parsed)
    Exchange.objects.bulk_create(new.values())
    writer.finish()


def _describe(
    account_id: UUID, entries: Sequence[Entry], removed: Sequence[Finder]
) -> Iterator[Half]:
    upstreams = Upstream.objects.values_list("pk", "name")
    for entry in entries:
        event = entry.read()
        if event.account_id != account_id:
            raise UnreadableEntry("The entry names another account.")
        if isinstance(event, Began):
            half = describe_request(event, entry.body, removed)
            named = (name for pk, name in upstreams if str(pk) == event.upstream_id)
            half.fields["upstream_name"] = next(named, "")
            yield half
        else:
            yield describe_reply(event, entry.body, removed)


@transaction.atomic
def _set_aside(entry: Entry, error: Exception) -> None:
    if not lock_account(entry.account_id):
        return
    header, body = redact(entry.header), redact(entry.body)
    for find in removed_passages(entry.account_id):
        header, body = rewrite(header, find), rewrite(body, find, in_pieces=True)
    digest = hashlib.sha256(entry.account_id.bytes + entry.id.encode() + entry.header).digest()
    # Only the kind of error, since its message may quote the entry.
    reason = type(error).__name__
    row = SetAsideEntry(
        UUID(bytes=digest[:16]), entry.account_id, reason=reason, header=header, body=body
    )
    SetAsideEntry.objects.bulk_create([row], ignore_conflicts=True)
    logger.error("Journal entry %s was set aside: %s", row.pk, reason)
