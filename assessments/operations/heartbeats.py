"""When each queue last ran a scheduled task, which shows that timer, broker and worker all work."""

import time

from django.core.cache import cache

QUEUES = ("records", "background")
BEAT_SECONDS = 5


def beat(queue: str) -> None:
    cache.set(f"heartbeat:{queue}", time.time(), timeout=None)


def last_beat(queue: str) -> float:
    return float(cache.get(f"heartbeat:{queue}", 0))
