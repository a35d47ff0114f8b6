"""The timer that wakes the workers. Any number may run: every sweep is safe to repeat.

Celery's own beat, with this many short intervals, uses more CPU than the sweeps do.
"""

import time

from assessments.lib.task_queue import send
from assessments.tasks.registry import SWEEPS

# A wake-up that no worker took in time is dropped, since another is on its way.
MIN_LIFE_SECONDS = 10


def run_schedule() -> None:
    # All are due at once, or an install that is restarted often would never run the slow ones.
    due = {sweep.name: 0.0 for sweep in SWEEPS}
    while True:
        now = time.monotonic()
        for sweep in SWEEPS:
            if due[sweep.name] <= now:
                if not send(sweep.name, expires=max(sweep.seconds, MIN_LIFE_SECONDS)):
                    break
                due[sweep.name] = now + sweep.seconds
        time.sleep(1)
