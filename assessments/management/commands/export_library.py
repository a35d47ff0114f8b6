from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from assessments.authoring.task_library import export_library
from assessments.management.base import HermesCommand


class Command(HermesCommand):
    help = "Write each task that ships with Hermes as a folder in DIR."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("folder", metavar="DIR", type=Path)

    def handle(self, *args: Any, folder: Path, **_: Any) -> None:
        for name, task in export_library(folder).items():
            title, minutes = task.manifest.title, task.manifest.duration_minutes
            self.stdout.write(f"{folder / name}: {title}, {minutes} minutes")
        self.stdout.write(
            "These tasks are public, with their solutions. Vary one before you use it: "
            "its guide.md says how."
        )
