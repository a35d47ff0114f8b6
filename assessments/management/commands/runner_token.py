from argparse import ArgumentParser
from typing import Any

from assessments import audit
from assessments.checks.runners import issue_token
from assessments.management.base import HermesCommand
from assessments.management.schema import migrate


class Command(HermesCommand):
    help = (
        "Print a token for a runner. A name that is in use gets a new one, and the old one stops."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("name", help="what admins see it as, such as the machine's name")

    def handle(self, *args: Any, name: str, **options: Any) -> None:
        migrate()
        token = issue_token(name, audit.SYSTEM)
        self.stdout.write(f"Set HERMES_RUNNER_TOKEN to this, which is shown only once: {token}")
