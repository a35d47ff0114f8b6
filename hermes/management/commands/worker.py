import gc
import os
import threading
import warnings
from argparse import SUPPRESS, ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from celery.signals import task_prerun, worker_ready
from django.conf import settings
from django.db import close_old_connections

from assessments.management.base import HermesCommand
from assessments.operations.heartbeats import QUEUES
from assessments.tasks.registry import SWEEPS
from hermes import cli
from hermes.celery import app
from hermes.memory import manage_memory
from hermes.processes import exit_with_parent, start_children, supervised
from hermes.schedule import OwnSweeps, run_schedule, sweeps_of

THREADS = 8


class Command(HermesCommand):
    help = "Run the background work: storing exchanges, transcripts, mail, analysis and retention."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "--queue", choices=QUEUES, help="serve one queue; the default is a process for each"
        )
        parser.add_argument(
            "--no-schedule", action="store_true", help="leave the timer to `hermes schedule`"
        )
        parser.add_argument("--child", action="store_true", help=SUPPRESS)

    def handle(
        self, *args: Any, queue: str | None, no_schedule: bool, child: bool, **options: Any
    ) -> None:
        if child:
            exit_with_parent(str(queue))
        app.loader.import_default_modules()
        other = ["worker", "--queue", "background", *(["--no-schedule"] if no_schedule else [])]
        with supervised(start_children([] if queue else [other], cli.run)):
            if not no_schedule:
                _schedule(queue or "records", alone=bool(queue) and not child)
            _work(queue or "records")


def _schedule(queue: str, *, alone: bool) -> None:
    """Workers that were started together each time their own queue. One `alone` times them all."""

    def start(sender: Any, **_: Any) -> None:
        plan = (SWEEPS if alone else sweeps_of(queue), OwnSweeps(queue, sender.pool))
        threading.Thread(target=run_schedule, args=plan, daemon=True).start()

    worker_ready.connect(start, weak=False)


def _work(queue: str) -> None:
    # Tasks are JSON, so Celery's warning about running as root does not apply.
    warnings.simplefilter("ignore", SecurityWarning)
    _keep_connections()
    manage_memory()
    # What start-up made is never garbage, so collections need not walk it.
    gc.freeze()
    app.Worker(
        queues=[queue],
        hostname=f"{queue}-{os.getpid()}@%h",
        pool_cls="threads",
        concurrency=THREADS,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    ).start()


def _keep_connections() -> None:
    """Opening one costs more than most tasks do. A broken one is still replaced."""
    settings.DATABASES["default"].update(CONN_MAX_AGE=None, CONN_HEALTH_CHECKS=True)
    task_prerun.connect(close_old_connections)
