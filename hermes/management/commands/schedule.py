from contextlib import suppress
from typing import Any

from assessments.management.base import HermesCommand
from hermes.schedule import run_schedule


class Command(HermesCommand):
    help = "Run only the timer that wakes the workers, for workers started with --no-schedule."

    def handle(self, *args: Any, **options: Any) -> None:
        with suppress(KeyboardInterrupt):
            run_schedule()
