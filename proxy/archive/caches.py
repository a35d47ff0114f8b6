"""What a process keeps of the bodies that it has stored: a limited amount, for a limited time."""

import threading
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

from proxy.archive.bodies import Recent

Held = TypeVar("Held")

_CHECKS_PER_LIFE = 6


class Cache(Generic[Held]):
    """Safe for threads. An entry goes when its time is up, even if the process is idle."""

    def __init__(self, limit: int, seconds: float) -> None:
        self._seconds = seconds
        self._recent: Recent[Held] = Recent(limit)
        self._expiry: dict[Hashable, float] = {}
        self._lock = threading.Lock()

    def put(self, key: Hashable, value: Held, size: int) -> None:
        with self._lock:
            if not self._expiry:
                threading.Thread(target=self._expire, daemon=True).start()
            self._recent.put(key, value, size)
            self._expiry[key] = time.monotonic() + self._seconds

    def get(self, key: Hashable) -> Held | None:
        with self._lock:
            return self._recent.get(key)

    def take(self, key: Hashable) -> Held | None:
        with self._lock:
            return self._recent.take(key)

    def _expire(self) -> None:
        while True:
            time.sleep(self._seconds / _CHECKS_PER_LIFE)
            with self._lock:
                now = time.monotonic()
                for key in [key for key, at in self._expiry.items() if at <= now]:
                    del self._expiry[key]
                    self._recent.take(key)
                if not self._expiry:
                    return
