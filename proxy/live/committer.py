"""Group commit: one thread makes every write that queued up during the previous commit."""

import asyncio
import logging
import threading
from itertools import accumulate
from queue import SimpleQueue

from proxy.live.store import Beat, Decision, Live, LiveUnavailable, Settle, Write

logger = logging.getLogger(__name__)

_MAX_BATCH = 256

_Job = tuple[tuple[Write, ...], "asyncio.Future[Decision | None]"]
_Result = Decision | LiveUnavailable | None


class Committer:
    """Create and use it on one event loop."""

    def __init__(self, live: Live) -> None:
        self._live = live
        self._loop = asyncio.get_running_loop()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._thread = threading.Thread(target=self._work, name="journal", daemon=True)
        self._thread.start()
        self.healthy = True

    def submit(self, *writes: Write) -> "asyncio.Future[Decision | None]":
        """Gives the first write's result once all are durable, or raises `LiveUnavailable`."""
        done = self._loop.create_future()
        self._jobs.put((writes, done))
        return done

    async def close(self) -> None:
        self._jobs.put(None)
        await asyncio.to_thread(self._thread.join)

    def _work(self) -> None:
        while self._commit_next_batch():
            pass

    def _commit_next_batch(self) -> bool:
        batch: list[_Job] = []
        while (job := self._jobs.get()) is not None:
            batch.append(job)
            if self._jobs.empty() or len(batch) == _MAX_BATCH:
                break
        if batch:
            results = self._apply([writes for writes, _ in batch])
            self._loop.call_soon_threadsafe(self._resolve, [done for _, done in batch], results)
        return job is not None

    def _apply(self, groups: list[tuple[Write, ...]]) -> list[_Result]:
        batch = [write for writes in groups for write in writes]
        try:
            results = self._live.apply(batch)
        except LiveUnavailable as error:
            if self.healthy:
                logger.error("Refusing calls. %s", error)
            self.healthy = False
            return [LiveUnavailable(str(error)) for _ in groups]
        except Exception:
            # One candidate's odd write must not fail the others that shared its commit.
            if len(groups) > 1:
                return [self._apply([writes])[0] for writes in groups]
            logger.exception("A journal write was rejected")
            return [LiveUnavailable("The journal rejected the write.")]
        # Other writes can succeed by changing nothing, which says nothing of the disk.
        self.healthy = self.healthy or any(isinstance(write, Beat | Settle) for write in batch)
        return [results[first] for first in accumulate(map(len, groups[:-1]), initial=0)]

    @staticmethod
    def _resolve(waiting: "list[asyncio.Future[Decision | None]]", results: list[_Result]) -> None:
        for done, result in zip(waiting, results, strict=True):
            if done.cancelled():
                continue
            if isinstance(result, LiveUnavailable):
                done.set_exception(result)
            else:
                done.set_result(result)
