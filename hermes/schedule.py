"""The timer that wakes the workers. Any number may run: every sweep is safe to repeat.

Celery's own beat, with this many short intervals, uses more CPU than the sweeps do.
"""

import time

from assessments.lib.task_queue import SCHEDULE, send
from hermes.celery import app

# A wake-up that no worker took in time is dropped, since another is on its way.
MIN_LIFE_SECONDS = 10


def run_schedule() -> None:
    app.loader.import_default_modules()
    # All are due at once, or an install that is restarted often would never run the slow ones.
    due = dict.fromkeys(SCHEDULE, 0.0)
    while True:
        now = time.monotonic()
        for name, seconds in SCHEDULE.items():
            if due[name] <= now:
                if not send(name, expires=max(seconds, MIN_LIFE_SECONDS)):
                    break
                due[name] = now + seconds
        time.sleep(1)
