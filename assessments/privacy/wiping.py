"""Making files forget what has been deleted from them, which completes an erasure or a removal.

SQLite overwrites deleted rows at once, but not the stray copies that it leaves when it moves rows
between pages. Only rewriting the file ends those, and every writer waits for a rewrite. So one
rewrite serves all who are waiting, and a slow one is put off until nobody is at work.
"""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Literal

from django.conf import settings
from django.db import OperationalError, connection
from django.db.models import Min, QuerySet
from django.utils import timezone

from assessments.lib import disk
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment, State, Summary
from assessments.models.retention import ErasureReceipt, RightsRequest
from proxy.archive.pacing import in_steps, paced
from proxy.archive.removal import wipe_deleted
from proxy.connection import live

logger = logging.getLogger(__name__)

# A database of this size is rewritten in about half a second.
QUICK_BYTES = 16 * 2**20
# Nobody has done anything for this long.
LULL = timedelta(minutes=10)
# Where some clock always runs, a lull will do after the first, and any moment after the second.
WAIT_FOR_NO_CLOCK, WAIT_FOR_LULL = timedelta(hours=18), timedelta(hours=23)

# When a slow rewrite may be done. An operator's own command need not wait for a lull.
When = Literal["never", "quiet", "no clock runs", "now"]


def unwiped_receipts() -> QuerySet[ErasureReceipt]:
    return ErasureReceipt.objects.filter(finished_at=None, deleted_at__isnull=False)


def unwiped_requests() -> QuerySet[RightsRequest]:
    return RightsRequest.objects.filter(answered_at=None, removed_at__isnull=False)


def wipe_logs() -> bool:
    """Call after deleting. It leaves only the stray copies, and holds nobody up."""
    live().wipe()
    return wipe_deleted()


def complete(slow_rewrite: When = "quiet") -> int:
    """Wipe the files if that is due, and say so on what waited. Returns how many erasures did."""
    if not (since := _waiting_since()) or not _may_rewrite(since, slow_rewrite):
        return 0
    with _one_at_a_time(wait=slow_rewrite != "quiet") as is_ours:
        # Listed first: what is deleted during the rewrite has to wait for the next.
        receipts = list(unwiped_receipts().values_list("pk", flat=True))
        requests = list(unwiped_requests().values_list("pk", flat=True))
        if not (is_ours and (receipts or requests) and wipe_files()):
            return 0
        now = timezone.now()
        for some in in_steps(receipts):
            unwiped_receipts().filter(pk__in=some).update(finished_at=now)
        for some in in_steps(requests):
            unwiped_requests().filter(pk__in=some).update(answered_at=now)
    return len(receipts)


def wipe_files() -> bool:
    """False if the disk has no room, or a long read is using the log. The gateway never waits."""
    if connection.vendor != "sqlite":
        return True
    # While the log cannot be emptied, each rewrite would add a copy of the database to it.
    if not wipe_deleted() or disk.missing_room():
        return False
    try:
        for _ in paced([None]):
            _rewrite()
    except OperationalError as error:
        logger.warning("The database could not be rewritten: %s", error)
        wipe_deleted()
        return False
    return wipe_deleted()


def _rewrite() -> None:
    folder = str(settings.DATA_DIR).replace("'", "''")
    with connection.cursor() as cursor:
        # The copy belongs on the disk whose room was checked. This holds for the whole process.
        if not cursor.execute("PRAGMA temp_store_directory").fetchone():
            cursor.execute(f"PRAGMA temp_store_directory = '{folder}'")
        cursor.execute("VACUUM")


def _waiting_since() -> datetime | None:
    times = (
        unwiped_receipts().aggregate(at=Min("deleted_at"))["at"],
        unwiped_requests().aggregate(at=Min("removed_at"))["at"],
    )
    return min(filter(None, times), default=None)


def _may_rewrite(waiting_since: datetime, when: When) -> bool:
    if connection.vendor != "sqlite" or when == "now" or disk.database_bytes() <= QUICK_BYTES:
        return True
    if when == "never":
        return False
    now = timezone.now()
    waited = now - waiting_since
    if waited > WAIT_FOR_LULL:
        return True
    clocks = Enrollment.objects.filter(state=State.STARTED, deadline__gt=now)
    if waited > WAIT_FOR_NO_CLOCK:
        clocks = clocks.filter(deadline__lt=now + LULL)
    return not clocks.exists() and (when == "no clock runs" or _is_lull(now))


def _is_lull(now: datetime) -> bool:
    acts = AuditEntry.objects.filter(at__gt=now - LULL).exclude(channel=AuditEntry.Channel.SYSTEM)
    return not (acts.exists() or Summary.objects.filter(last_exchange_at__gt=now - LULL).exists())


@contextmanager
def _one_at_a_time(wait: bool) -> Iterator[bool]:
    """A file lock, since the database's is the one in question. It ends with its process."""
    if connection.vendor != "sqlite":
        yield True
        return
    with (settings.DATA_DIR / "rewrite.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX if wait else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True
