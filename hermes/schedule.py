"""The timer that wakes the workers. Any number may run: every sweep is safe to repeat.

Celery's own beat, with this many short intervals, uses more CPU than the sweeps do. So does a trip
through the broker, so a worker's timer hands the sweeps of its queue straight to its threads.
"""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from django.db import close_old_connections

from assessments.lib.task_queue import Sweep, send
from assessments.tasks.registry import SWEEPS
from hermes.celery import app

logger = logging.getLogger(__name__)

# A wake-up that no worker took in time is dropped, since another is on its way.
MIN_LIFE_SECONDS = 10


class OwnSweeps:
    """Runs the sweeps of one queue on `pool`, which is a Celery worker's."""

    def __init__(self, queue: str, pool: Any) -> None:
        # A heartbeat goes the long way, as it is there to show that the broker works too.
        self.names = {s.name for s in sweeps_of(queue) if not s.name.endswith(".heartbeat")}
        self._pool = pool
        self._waiting: set[str] = set()

    def start(self, name: str) -> None:
        if name not in self._waiting:
            self._waiting.add(name)
            # A pool that is shutting down takes no more.
            with suppress(RuntimeError):
                self._pool.apply_async(self._run, (name,), callback=lambda _: None)

    def _run(self, name: str) -> None:
        self._waiting.remove(name)
        try:
            close_old_connections()
            app.tasks[name].run()
        except Exception:
            logger.exception("Task %s failed", name)


def sweeps_of(queue: str) -> list[Sweep]:
    return [s for s in SWEEPS if app.amqp.router.route({}, s.name)["queue"].name == queue]


def run_schedule(sweeps: Sequence[Sweep] = SWEEPS, own: OwnSweeps | None = None) -> None:
    # All are due at once, or an install that is restarted often would never run the slow ones.
    due = {sweep.name: 0.0 for sweep in sweeps}
    while True:
        wake_due(sweeps, due, own)
        time.sleep(1)


def wake_due(sweeps: Sequence[Sweep], due: dict[str, float], own: OwnSweeps | None) -> None:
    now, reachable = time.monotonic(), True
    for sweep in sweeps:
        if due[sweep.name] > now:
            continue
        if own and sweep.name in own.names:
            own.start(sweep.name)
        elif not (reachable := reachable and _send(sweep)):
            continue
        due[sweep.name] = now + sweep.seconds


def _send(sweep: Sweep) -> bool:
    return send(sweep.name, expires=max(sweep.seconds, MIN_LIFE_SECONDS))
