from argparse import ArgumentParser
from typing import Any

from assessments import audit
from assessments.management.base import HermesCommand
from assessments.management.schema import migrate
from assessments.models.staff import User
from assessments.team.management import reset_second_factor
from assessments.team.members import ensure_member, issue_link


class Command(HermesCommand):
    help = "Print a one-time link at which a staff member, created if needed, sets a password."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--role", choices=User.Role.values, help="admin, for a new member")
        parser.add_argument(
            "--reset-second-factor", action="store_true", help="for a member who has lost theirs"
        )

    def handle(self, *args: Any, email: str, role: str | None, **options: Any) -> None:
        migrate()
        user = ensure_member(email, role, audit.SYSTEM)
        if options["reset_second_factor"]:
            reset_second_factor(user, audit.SYSTEM)
            self.stdout.write(f"{user.email} is signed out, and their two-step sign-in is off.")
        audit.record(audit.SYSTEM, "staff_link_issued", detail=user.email)
        self.stdout.write(f"One-time link for {user.email} ({user.role}): {issue_link(user)}")
