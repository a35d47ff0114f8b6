"""Taking, retrying and giving up on outgoing rows. Delivery is at least once."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import TypeVar

from django.db.models import QuerySet
from django.utils import timezone

from assessments.lib.leases import Lease
from assessments.models.outbox import Outgoing
from proxy.protocols.values import storable

RETRY_AFTER = [timedelta(seconds=s) for s in (5, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)]

# For what is never given up on.
_PATIENT_RETRY_AFTER = RETRY_AFTER[:4]
_MAX_COUNTED_ATTEMPTS = 30_000

_LEASE = Lease("due_at", timedelta(minutes=5))
# A long queue is worked off over many sweeps, so that other tasks get their turn.
_SWEEP_SECONDS = 4

Row = TypeVar("Row", bound=Outgoing)


def due(rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.filter(status=Outgoing.Status.PENDING, due_at__lte=timezone.now())


def take_due(rows: QuerySet[Row]) -> Iterator[Row]:
    """Yields due rows, oldest first, each to one worker only."""
    stop = time.monotonic() + _SWEEP_SECONDS
    while time.monotonic() < stop and (row := due(rows).order_by("due_at", "created_at").first()):
        row.attempts = min(row.attempts + 1, _MAX_COUNTED_ATTEMPTS)
        if _LEASE.take(due(_only(row)), attempts=row.attempts):
            yield row


def succeed(row: Outgoing, **fields: object) -> None:
    _only(row).update(status=Outgoing.Status.SENT, sent_at=timezone.now(), last_error="", **fields)


def fail(
    row: Outgoing,
    error: str,
    *,
    for_good: bool = False,
    keep_trying: bool = False,
    **fields: object,
) -> None:
    if keep_trying:
        gaps = _PATIENT_RETRY_AFTER[: row.attempts]
        fields["due_at"] = timezone.now() + gaps[-1]
    elif for_good or row.attempts > len(RETRY_AFTER):
        fields["status"] = Outgoing.Status.FAILED
    else:
        fields["due_at"] = timezone.now() + RETRY_AFTER[row.attempts - 1]
    pending = _only(row).filter(status=Outgoing.Status.PENDING)
    pending.update(last_error=storable(error)[:1000], **fields)


def hold_back(rows: QuerySet[Row], error: str) -> None:
    """Spares the rest of a queue from waiting, one by one, for a server that is down."""
    later = timezone.now() + RETRY_AFTER[1]
    due(rows).update(due_at=later, last_error=storable(error)[:1000])


def postpone(row: Row, queue: QuerySet[Row], until: datetime, error: str = "") -> None:
    """For a rate limit: the taken row and its queue wait, in order, and no attempt is counted."""
    cause = {"last_error": error} if error else {}
    pending = queue.filter(status=Outgoing.Status.PENDING)
    pending.filter(pk=row.pk).update(due_at=until, attempts=row.attempts - 1, **cause)
    due(queue).update(due_at=until)


def retry(rows: QuerySet[Row]) -> int:
    """Makes failed and waiting rows due now, with a fresh run of attempts."""
    return unsent(rows).update(status=Outgoing.Status.PENDING, attempts=0, due_at=timezone.now())


def troubled(rows: QuerySet[Row]) -> QuerySet[Row]:
    """Given up on, or still being retried."""
    return unsent(rows).exclude(last_error="")


def dismiss(rows: QuerySet[Row]) -> int:
    return unsent(rows).update(status=Outgoing.Status.CANCELLED)


def unsent(rows: QuerySet[Row]) -> QuerySet[Row]:
    return rows.filter(status__in=[Outgoing.Status.FAILED, Outgoing.Status.PENDING])


def _only(row: Row) -> QuerySet[Row]:
    # Updates rather than saves, so that a row erased meanwhile is not written back.
    return type(row)._default_manager.filter(pk=row.pk)
