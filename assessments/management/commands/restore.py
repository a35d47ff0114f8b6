from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from assessments import audit
from assessments.management.base import HermesCommand
from assessments.management.schema import migrate
from assessments.operations.backup import restore_embedded
from assessments.operations.restore_to_postgres import restore_scaled


class Command(HermesCommand):
    help = "Load a backup into an empty data folder or, with DATABASE_URL, an empty PostgreSQL."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if settings.SCALED:
            migrate()
            restore_scaled(file)
        else:
            restore_embedded(file)
            migrate()
        audit.record(audit.SYSTEM, "restored")
        self.stdout.write("Restored. Repeat any erasure that was asked for since this backup.")
