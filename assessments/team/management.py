"""Inviting staff, and changing what they may do."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.organisation import Organisation
from assessments.models.staff import User
from assessments.outbox import mail
from assessments.team import members


@transaction.atomic
def invite(email: str, role: str, actor: audit.Actor, name: str = "") -> tuple[User, str]:
    """The new member, and the one-time link that they are sent."""
    if User.objects.filter(email__iexact=email).exists():
        raise Conflict(f"{email} is already on the staff.")
    member = members.ensure_member(email, role, actor, name)
    return member, send_link(member, actor)


@transaction.atomic
def send_link(member: User, actor: audit.Actor) -> str:
    """Also how a forgotten password is replaced."""
    if not member.is_active:
        raise Conflict(f"{member} may not sign in. Change that first.")
    link = members.issue_link(member)
    audit.record(actor, "staff_link_issued", detail=member.email)
    text = (
        f"{actor.user or 'An admin'} has given you access to Hermes, where "
        f"{Organisation.load().name or 'your team'} reviews take-home assessments. "
        f"Choose your password here:\n\n{link}\n\n"
        f"The link works once, within {members.LINK_LIFETIME.days} days.\n"
    )
    mail.to_address(member.email, "staff_link", "Your link to Hermes", text, link=link)
    return link


@transaction.atomic
def change(member: User, changes: Mapping[str, Any], actor: audit.Actor) -> None:
    """Set `name`, `role`, `is_active` or `assessments`. Some admin must be left to sign in."""
    admins = User.objects.filter(role=User.Role.ADMIN, is_active=True)
    # Locked, so that two admins cannot each remove the other.
    list(admins.select_for_update())
    someone_could_sign_in = members.has_admin()
    own_fields = {name: value for name, value in changes.items() if name != "assessments"}
    User.objects.filter(pk=member.pk).update(**own_fields)
    if not admins.exists() or someone_could_sign_in > members.has_admin():
        raise Conflict("That would leave no admin who can sign in. Make someone else one first.")
    if "assessments" in changes:
        member.assessments.set(changes["assessments"])
    member.refresh_from_db()
    described = [f"{name} {changes[name]}" if name in own_fields else name for name in changes]
    audit.record_change(actor, "staff", member.email, described)
