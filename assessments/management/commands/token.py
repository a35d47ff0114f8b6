from argparse import ArgumentParser
from typing import Any

from assessments import audit
from assessments.management.base import HermesCommand
from assessments.management.schema import migrate
from assessments.models.staff import User
from assessments.team.members import ensure_member
from assessments.team.tokens import issue_token


class Command(HermesCommand):
    help = "Print a new API token for a staff member, who is created if needed."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("email")
        parser.add_argument("--role", choices=User.Role.values, help="admin, for a new member")

    def handle(self, *args: Any, email: str, role: str | None, **options: Any) -> None:
        migrate()
        user = ensure_member(email, role, audit.SYSTEM)
        token = issue_token(user, audit.SYSTEM, "Command line")
        self.stdout.write(f"API token for {user.email} ({user.role}), shown only once: {token}")
