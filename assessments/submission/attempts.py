"""Remembers when a submission first arrived, if it could not be stored then."""

import hashlib
from contextlib import suppress
from datetime import datetime, timedelta
from uuid import UUID

from django.core.cache import cache
from redis import RedisError

REMEMBERED_FOR = timedelta(hours=24)
MAX_REMEMBERED = 10_000

# On a full disk the cache cannot be written either.
_in_memory: dict[str, datetime] = {}


def first_arrival(enrollment_id: UUID, diff: bytes, now: datetime) -> datetime:
    key = _key(enrollment_id, diff)
    times = [_in_memory.get(key)]
    with suppress(OSError, RedisError):
        times.append(cache.get(key))
    return min([now, *(at for at in times if at and now - at < REMEMBERED_FOR)])


def remember(enrollment_id: UUID, diff: bytes, at: datetime) -> None:
    key = _key(enrollment_id, diff)
    _in_memory[key] = at
    if len(_in_memory) > MAX_REMEMBERED:
        _in_memory.pop(next(iter(_in_memory)), None)
    with suppress(OSError, RedisError):
        cache.set(key, at, REMEMBERED_FOR.total_seconds())


def forget(enrollment_id: UUID, diff: bytes) -> None:
    key = _key(enrollment_id, diff)
    _in_memory.pop(key, None)
    with suppress(OSError, RedisError):
        cache.delete(key)


def _key(enrollment_id: UUID, diff: bytes) -> str:
    return f"submission-attempt:{hashlib.sha256(enrollment_id.bytes + diff).hexdigest()}"
