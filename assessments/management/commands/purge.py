from argparse import ArgumentParser
from typing import Any

from django.utils import timezone

from assessments.enrollment.lifecycle import expire_overdue
from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.outbox import expiry
from assessments.privacy import passages, purge, wiping
from proxy.live.store import LiveUnavailable


class Command(HermesCommand):
    help = "Erase whatever has passed its retention period. The schedule does so too."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--dry-run", action="store_true", help="list it, and erase nothing")
        parser.add_argument(
            "--rewrite-now",
            action="store_true",
            help="rewrite a large SQLite file even while a candidate's clock runs",
        )

    def handle(self, *args: Any, dry_run: bool, rewrite_now: bool, **options: Any) -> None:
        listed = purge.coming_up(timezone.now())
        for at, enrollment, scope, cause in listed:
            reason = "waits for a legal hold" if enrollment.legal_hold else cause.label.lower()
            self.stdout.write(
                f"{enrollment.pk} ({enrollment.assessment.slug}): {scope.label.lower()}, "
                f"due {at:%Y-%m-%d}; {reason}"
            )
        if dry_run:
            going = sum(not due.enrollment.legal_hold for due in listed)
            self.stdout.write(f"Erasures due: {going:,}. Nothing was erased.")
            return
        expiry.delete_old_rows()
        try:
            expire_overdue()
            passages.remove_waiting_passages()
            done = purge.purge(slow_rewrite="now" if rewrite_now else "no clock runs")
        except LiveUnavailable as error:
            raise Refused(f"The purge is unfinished; run it again. {error}") from None
        self.stdout.write(f"Erasures done: {done:,}.")
        if waiting := wiping.unwiped_receipts().count():
            self.stdout.write(
                f"Deleted, and waiting for the database's file to be rewritten: {waiting:,}. "
                "The worker does that within a day, if the disk has room; so does --rewrite-now."
            )
