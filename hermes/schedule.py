"""The timer that wakes the workers. Any number may run: every sweep is safe to repeat."""

from datetime import UTC, datetime

from celery import beat

from assessments.wakeups import SCHEDULE
from hermes.celery import app

LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def run_schedule() -> None:
    app.loader.import_default_modules()
    app.conf.beat_schedule = {
        name: {
            "task": name,
            "schedule": seconds,
            # Due at once, or an install that is restarted often would never run the slow sweeps.
            "last_run_at": LONG_AGO,
            "options": {"expires": max(seconds, 10)},
        }
        for name, seconds in SCHEDULE.items()
    }
    beat.Service(app, scheduler_cls="celery.beat:Scheduler").start()
