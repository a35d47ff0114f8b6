"""Remembers when a submission first arrived, until it is stored.

A full disk still lets a file be overwritten, so the times go in one of fixed size that was made
beforehand. Hosts that share a database also share them through Redis.
"""

import fcntl
import hashlib
import logging
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from uuid import UUID

from django.conf import settings
from django.core.cache import cache
from redis import RedisError

logger = logging.getLogger(__name__)

REMEMBERED_FOR = timedelta(hours=24)
SLOTS = 2048

# A key, and seconds since the epoch.
_SLOT = struct.Struct("<24sd")


class Attempt:
    """One candidate's sending of one diff."""

    def __init__(self, sender_id: UUID, diff: bytes) -> None:
        self._key = hashlib.sha256(sender_id.bytes + diff).digest()[:24]
        self._cache_key = f"submission-attempt:{self._key.hex()}"
        self.is_remembered = False

    def noted_arrival(self, now: datetime) -> datetime:
        """When it first arrived, as far as that was noted."""
        first = now
        if settings.SCALED:
            with suppress(RedisError):
                first = min(first, cache.get(self._cache_key, first))
        with suppress(OSError), _opened() as (_, slots):
            index = self._index(slots)
            if index is not None and slots[index][1] > (now - REMEMBERED_FOR).timestamp():
                first = min(first, datetime.fromtimestamp(slots[index][1], UTC))
        return first

    def first_arrival(self, now: datetime) -> datetime:
        """Note that it has arrived, and return when it first did."""
        first = self.noted_arrival(now)
        if settings.SCALED:
            with suppress(RedisError):
                cache.add(self._cache_key, first, REMEMBERED_FOR.total_seconds())
                self.is_remembered = True
        expired = (now - REMEMBERED_FOR).timestamp()
        with suppress(OSError), _opened() as (file, slots):
            if (index := self._index(slots)) is None:
                index = next((n for n, (_, at) in enumerate(slots) if at <= expired), None)
            if index is not None:
                if not expired < slots[index][1] <= first.timestamp():
                    _write(file, index, self._key, first.timestamp())
                self.is_remembered = True
        return first

    def forget(self) -> None:
        if settings.SCALED:
            with suppress(RedisError):
                cache.delete(self._cache_key)
        with suppress(OSError), _opened() as (file, slots):
            if (index := self._index(slots)) is not None:
                _write(file, index, b"", 0)

    def _index(self, slots: list[tuple[bytes, float]]) -> int | None:
        return next((n for n, (key, _) in enumerate(slots) if key == self._key), None)


def reserve() -> None:
    """Make the file while the disk has room."""
    try:
        with _opened():
            pass
    except OSError as error:
        logger.warning("No room is set aside for the times of submissions: %s", error)


@contextmanager
def _opened() -> Iterator[tuple[int, list[tuple[bytes, float]]]]:
    file = os.open(settings.DATA_DIR / "submission-attempts", os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(file, fcntl.LOCK_EX)
        size = SLOTS * _SLOT.size
        held = os.pread(file, size, 0)
        if len(held) < size:
            os.pwrite(file, bytes(size - len(held)), len(held))
        yield file, list(_SLOT.iter_unpack(held.ljust(size, b"\0")))
    finally:
        os.close(file)


def _write(file: int, index: int, key: bytes, at: float) -> None:
    os.pwrite(file, _SLOT.pack(key, at), index * _SLOT.size)
    os.fsync(file)
