from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from assessments import audit
from assessments.authoring.exporting import export_task
from assessments.authoring.folder import write_folder
from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.models.assessment import Assessment


class Command(HermesCommand):
    help = "Write an assessment's task as a folder."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("slug", metavar="SLUG")
        parser.add_argument("folder", metavar="DIR", type=Path, help="new or empty")
        parser.add_argument("--number", type=int, help="an earlier version")

    def handle(self, *args: Any, slug: str, folder: Path, number: int | None, **_: Any) -> None:
        assessment = Assessment.objects.filter(slug=slug).first()
        if assessment is None:
            raise Refused(f"There is no assessment with the short name {slug}.")
        write_folder(export_task(assessment, audit.SYSTEM, number), folder)
        self.stdout.write(f"Wrote {slug} to {folder}.")
