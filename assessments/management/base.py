from typing import Any

from django.core.management.base import BaseCommand, CommandError

from assessments.lib.errors import Refused


class HermesCommand(BaseCommand):
    """Prints a refusal as one line and exits non-zero."""

    requires_system_checks: list[str] = []

    def execute(self, *args: Any, **options: Any) -> str | None:
        try:
            return super().execute(*args, **options)
        except Refused as refusal:
            raise CommandError(str(refusal)) from None
