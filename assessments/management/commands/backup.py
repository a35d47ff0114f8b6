from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.utils import timezone

from assessments.management.base import HermesCommand
from assessments.operations.backup import back_up


class Command(HermesCommand):
    help = "Copy an embedded install, with its generated secrets, to one file. Safe while serving."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path, nargs="?", default=Path(), help="a file or a folder")

    def handle(self, *args: Any, file: Path, **options: Any) -> None:
        if file.is_dir():
            file /= f"hermes-backup-{timezone.now():%Y%m%d-%H%M%S}.zip"
        back_up(file)
        self.stdout.write(f"This holds candidates' data and the keys to it; keep it safe: {file}")
