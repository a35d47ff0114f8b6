from typing import Any

from assessments.management.base import HermesCommand
from assessments.operations.key_rotation import rotate


class Command(HermesCommand):
    help = "Encrypt every stored secret again, with the first key in HERMES_ENCRYPTION_KEYS."

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(f"Secrets encrypted again: {rotate():,}. The other keys can now go.")
