from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from assessments import audit
from assessments.authoring.folder import read_folder
from assessments.authoring.importing import import_task
from assessments.management.base import HermesCommand


class Command(HermesCommand):
    help = "Create an assessment from a task folder, or give it a new version."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)
        parser.add_argument("--slug", required=True, help="the assessment's short name")

    def handle(self, *args: Any, folder: Path, slug: str, **options: Any) -> None:
        imported = import_task(read_folder(folder), slug, audit.SYSTEM)
        self.stdout.write(imported.summary)
        if not imported.version.assessment.upstreams.exists():
            self.stdout.write("Choose its providers on the assessment's page, or through the API.")
