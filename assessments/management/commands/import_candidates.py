import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings

from assessments import audit
from assessments.candidate_import import candidate_list
from assessments.candidate_import.planning import plan_import
from assessments.candidate_import.spreadsheets import MAX_FILE_BYTES
from assessments.enrollment.enrol import enrol_many
from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.models.assessment import Assessment
from proxy.protocols.values import storable


class Command(HermesCommand):
    help = "Enrol the people in a CSV or XLSX file. One bad row refuses it all."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", help="the list, or - for standard input")
        parser.add_argument("--assessment", required=True, metavar="SLUG", dest="slug")
        parser.add_argument("--dry-run", action="store_true", help="list who would be enrolled")
        parser.add_argument("--no-mail", action="store_true", help="send no invitations")
        parser.add_argument("--sheet", default="", help="the workbook's sheet, if it has several")
        parser.add_argument("--encoding", default="", help="in case the guess is wrong")

    def handle(self, *args: Any, file: str, slug: str, **options: Any) -> None:
        assessment = _assessment(slug)
        try:
            found = candidate_list.read_file(
                _read(file), encoding=options["encoding"], sheet=options["sheet"]
            )
        except Refused as refusal:
            raise Refused(f"Nobody was imported from {file}.\n{refusal}") from None
        plan = plan_import(assessment, found.people)
        for note in found.notes + plan.notes:
            self.stdout.write(note)
        if options["dry_run"]:
            for person in plan.new:
                self.stdout.write(f"  {person.name} <{person.email}>")
            verb, count = "Would enrol", len(plan.new)
        else:
            invite = not options["no_mail"]
            added = enrol_many(assessment, plan.pairs, actor=audit.SYSTEM, invite=invite)
            verb, count = "Enrolled", len(added)
            if added and invite and not settings.MAIL_ENABLED:
                self.stdout.write("EMAIL_URL is not set, so copy each link from Candidates.")
        already = len(found.people) - count
        self.stdout.write(f"{verb} {count:,} in {slug}; {already:,} already enrolled.")


def _assessment(slug: str) -> Assessment:
    if assessment := Assessment.objects.filter(slug=storable(slug)).first():
        return assessment
    known = ", ".join(Assessment.objects.values_list("slug", flat=True)[:20]) or "none yet"
    raise Refused(f"There is no assessment {slug!r}. There are: {known}.")


def _read(file: str) -> bytes:
    """One byte past the limit is enough to refuse a file of any size."""
    if file == "-":
        return sys.stdin.buffer.read(MAX_FILE_BYTES + 1)
    try:
        with Path(file).open("rb") as opened:
            return opened.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise Refused(f"It cannot be read: {error.strerror}.") from None
