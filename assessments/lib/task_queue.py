"""Waking the worker. Pending work is always a row, so a lost wake-up only costs time."""

import functools
import logging
import threading
from collections.abc import Callable
from uuid import UUID

from celery import current_app, shared_task
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)

Sweep = Callable[[], bool | None]

# Task name to seconds between runs.
SCHEDULE: dict[str, int] = {}


def wake(task_name: str, *ids: UUID | int | str) -> None:
    """Queue a task once the present transaction has committed."""
    transaction.on_commit(lambda: send(task_name, *ids))


def send(task_name: str, *ids: UUID | int | str, expires: float | None = None) -> bool:
    """Queue a task now. False if the broker cannot be reached."""
    try:
        arguments = [str(id_) for id_ in ids]
        current_app.send_task(task_name, args=arguments, expires=expires, ignore_result=True)
    except (OperationalError, RedisError, OSError):
        logger.warning("The broker is unreachable; a sweep will pick up %s", task_name)
        return False
    return True


def periodic(name: str, *, every: int, then: str = "") -> Callable[[Sweep], Sweep]:
    """Run a sweep at start-up and then `every` seconds, never twice at once in one process.

    If it returns true, the task named `then` follows in this process, beside its next run.
    """

    def register(sweep: Sweep) -> Sweep:
        running = threading.Lock()

        @functools.wraps(sweep)
        def run_unless_running() -> None:
            if not running.acquire(blocking=False):
                return
            try:
                left_work = sweep()
            finally:
                running.release()
            if then and left_work:
                current_app.tasks[then].run()

        SCHEDULE[name] = every
        shared_task(name=name)(run_unless_running)
        return sweep

    return register
