from typing import Any

from django.core.management.base import BaseCommand, CommandError

from proxy.archive.verification import check_bodies, missing_bodies
from proxy.models import SetAsideEntry


class Command(BaseCommand):
    help = "Check every stored body against its hash. Exits non-zero on damage."
    requires_system_checks: list[str] = []

    def handle(self, *args: Any, **options: Any) -> None:
        total = damaged = 0
        for findings in (check_bodies(), missing_bodies()):
            for finding in findings:
                total += 1
                if finding.problem:
                    damaged += 1
                    self.stdout.write(finding.problem)
        for entry in SetAsideEntry.objects.defer("header", "body").order_by("at"):
            self.stdout.write(
                f"Note: a journal entry of account {entry.account_id} could not be read "
                f"({entry.reason}), and is kept as {entry.pk}."
            )
        if damaged:
            raise CommandError(
                f"{damaged:,} of {total:,} stored bodies cannot be read. Restore a backup."
            )
        self.stdout.write(f"Checked {total:,} stored bodies. Each matches its hash.")
