from typing import Any

from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from hermes.doctor import examine


class Command(HermesCommand):
    help = "Check the settings, database, Redis, worker, mail, public URL, providers and runners."

    def handle(self, *args: Any, **options: Any) -> None:
        failed = []
        for verdict, part, message in examine():
            self.stdout.write(f"{verdict:<5} {part}: {message}")
            if verdict == "FAIL":
                failed.append(part)
        if failed:
            raise Refused(f"These need attention: {', '.join(failed)}.")
