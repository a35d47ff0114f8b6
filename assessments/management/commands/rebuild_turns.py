from argparse import ArgumentParser
from typing import Any
from uuid import UUID

from assessments.lib.errors import Refused
from assessments.management.base import HermesCommand
from assessments.models.assessment import Assessment
from assessments.models.enrollment import Enrollment
from assessments.transcript.derive import rebuild_turns


class Command(HermesCommand):
    help = "Derive turns anew from the stored exchanges. Comments and citations stay in place."

    def add_arguments(self, parser: ArgumentParser) -> None:
        which = parser.add_mutually_exclusive_group()
        which.add_argument("--assessment", metavar="SLUG", help="only this assessment's sessions")
        which.add_argument("--enrollment", metavar="ID", type=UUID, help="only this session")

    def handle(
        self, *args: Any, assessment: str | None, enrollment: UUID | None, **options: Any
    ) -> None:
        chosen = Enrollment.objects.all()
        if assessment:
            if not Assessment.objects.filter(slug=assessment).exists():
                raise Refused(f"There is no assessment with the slug {assessment}.")
            chosen = chosen.filter(assessment__slug=assessment)
        if enrollment:
            chosen = chosen.filter(pk=enrollment)
            if not chosen.exists():
                raise Refused(f"There is no enrollment with the id {enrollment}.")
        sessions = turns = 0
        for session in chosen.filter(account__exchanges__isnull=False).distinct():
            rebuild_turns(session)
            sessions, turns = sessions + 1, turns + session.turns.count()
        self.stdout.write(f"Sessions rebuilt: {sessions:,}. Turns: {turns:,}.")
