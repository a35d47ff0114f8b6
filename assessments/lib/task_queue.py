"""Waking the worker. Pending work is always a row, so a lost wake-up only costs time."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass
from uuid import UUID

from celery import current_app, shared_task
from django.db import transaction
from kombu.exceptions import OperationalError
from redis import RedisError

logger = logging.getLogger(__name__)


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


@dataclass(frozen=True)
class Sweep:
    """A task that runs at start-up and then every `seconds`, never twice at once in one process.

    If `run` returns true, the task named `then` follows in this process, beside its next run.
    """

    name: str
    seconds: int
    run: Callable[[], object]
    then: str = ""

    def register(self) -> None:
        running = threading.Lock()

        def run_unless_running() -> None:
            if not running.acquire(blocking=False):
                return
            try:
                left_work = self.run()
            finally:
                running.release()
            if self.then and left_work:
                current_app.tasks[self.then].run()

        shared_task(name=self.name)(run_unless_running)
