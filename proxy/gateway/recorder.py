"""Everything that a gateway writes to live state, and the heartbeat behind its reservations."""

import asyncio
import logging
import secrets
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from proxy.gateway.config import Config
from proxy.live.committer import Committer
from proxy.live.documents import Problem, Refusal, Trouble, encode
from proxy.live.store import Beat, Lapse, Live, LiveUnavailable, NoteRefusal, Write
from proxy.protocols.errors import Rejected
from proxy.protocols.values import storable

logger = logging.getLogger(__name__)

_RETRY_SECONDS = 0.25
_REPEAT_REPORT_SECONDS = 5
# Providers drop the odd call; only a run of failures is worth an admin's attention.
_FAILURES_TO_REPORT = 3
_UNPRICED_KEPT = 100
# Any beyond these are freed when their reservations expire.
_DOUBTS_KEPT = 10_000


class Recorder:
    def __init__(self, live: Live, config: Config) -> None:
        self.id = secrets.token_hex(6)
        self.live = live
        self.committer = Committer(live)
        self._config = config
        self._tasks: set[asyncio.Task[None]] = set()
        self._reported: dict[str, tuple[Problem | None, float]] = {}
        self._failures: Counter[str] = Counter()
        self._unpriced: set[str] = set()
        self._doubtful: list[Lapse] = []

    def in_background(self, work: Coroutine[Any, Any, None]) -> "asyncio.Task[None]":
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def write(self, *changes: Write) -> bool:
        """Make writes that are safe to repeat. On False they are still being tried."""
        try:
            await self.committer.submit(*changes)
        except LiveUnavailable:
            retrying = self.in_background(self.insist(*changes))
            done, _ = await asyncio.wait([retrying], timeout=self._config.journal_wait_seconds)
            return bool(done) and not retrying.cancelled()
        return True

    async def insist(self, *changes: Write) -> None:
        while True:
            with suppress(LiveUnavailable):
                await self.committer.submit(*changes)
                return
            await asyncio.sleep(_RETRY_SECONDS)

    def undo_later(self, lapse: Lapse) -> None:
        """With the first heartbeat that gets through."""
        if len(self._doubtful) < _DOUBTS_KEPT:
            self._doubtful.append(lapse)

    async def beat(self) -> bool:
        beat = Beat(self.id, time.time() + self._config.lease_seconds)
        try:
            await self.committer.submit(beat)
            if lapses := self._doubtful.copy():
                await self.committer.submit(*lapses)
                undone = {lapse.exchange for lapse in lapses}
                self._doubtful = [one for one in self._doubtful if one.exchange not in undone]
        except LiveUnavailable:
            return False
        return True

    async def note_refusal(self, account: str, refusal: Rejected) -> None:
        """For the candidate's page, since some tools hide what they are told."""
        note = Refusal(datetime.now(UTC), refusal.status, refusal.reason, storable(refusal.message))
        if self.committer.healthy:
            with suppress(LiveUnavailable):
                await self.committer.submit(NoteRefusal(account, encode(note)))

    async def report_upstream(self, upstream_id: str, problem: Problem | None) -> None:
        """Raise or clear a provider's alert."""
        self._failures[upstream_id] = self._failures[upstream_id] + 1 if problem else 0
        if problem == "failing" and self._failures[upstream_id] < _FAILURES_TO_REPORT:
            return
        now = time.monotonic()
        last = self._reported.get(upstream_id)
        # Repeated now and then, because another process may have reported the opposite.
        if last and last[0] == problem and now - last[1] < _REPEAT_REPORT_SECONDS:
            return
        self._reported[upstream_id] = (problem, now)
        with suppress(LiveUnavailable):
            if problem:
                logger.warning("Provider %s: %s", upstream_id, problem)
                trouble = encode(Trouble(problem, datetime.now(UTC)))
                await asyncio.to_thread(self.live.put, "health", upstream_id, trouble)
            else:
                await asyncio.to_thread(self.live.remove, "health", upstream_id)

    async def report_unpriced(self, model: str) -> None:
        if model in self._unpriced or len(self._unpriced) >= _UNPRICED_KEPT:
            return
        with suppress(LiveUnavailable):
            await asyncio.to_thread(self.live.put, "unpriced", storable(model)[:200], b"")
            self._unpriced.add(model)

    async def close(self) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=self._config.journal_wait_seconds)
        for task in self._tasks:
            task.cancel()
        with suppress(LiveUnavailable):
            await self.committer.submit(Beat(self.id, 0))
            await asyncio.to_thread(self.live.reap)
        await self.committer.close()
