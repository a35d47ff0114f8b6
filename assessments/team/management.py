"""Inviting staff, and changing what they may do."""

from collections.abc import Mapping
from typing import Any

from allauth.mfa.models import Authenticator
from django.contrib.auth import SESSION_KEY
from django.contrib.sessions.models import Session
from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.organisation import Organisation
from assessments.models.outbox import Mail
from assessments.models.staff import User, active_admins
from assessments.outbox import attempts, mail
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
    # Locked, so that two admins cannot each remove the other.
    list(active_admins().select_for_update())
    someone_could_sign_in = members.has_admin()
    was_active = User.objects.filter(pk=member.pk, is_active=True).exists()
    own_fields = {name: value for name, value in changes.items() if name != "assessments"}
    User.objects.filter(pk=member.pk).update(**own_fields)
    if not active_admins().exists() or someone_could_sign_in > members.has_admin():
        raise Conflict("That would leave no admin who can sign in. Make someone else one first.")
    if "assessments" in changes:
        member.assessments.set(changes["assessments"])
    member.refresh_from_db()
    # On the way back too, for those whom an earlier release deactivated.
    if member.is_active != was_active:
        _end_sessions(member)
        member.api_tokens.all().delete()
        member.links.all().delete()
        attempts.dismiss(Mail.objects.filter(kind="staff_link", recipient=member.email))
    described = [f"{name} {changes[name]}" if name in own_fields else name for name in changes]
    audit.record_change(actor, "staff", member.email, described)


@transaction.atomic
def reset_second_factor(member: User, actor: audit.Actor) -> None:
    """For a lost device, which may be signed in: every session ends, and the password stays."""
    deleted, _ = Authenticator.objects.filter(user=member).delete()
    if not deleted:
        raise Conflict(f"{member} does not use two-step sign-in.")
    _end_sessions(member)
    audit.record(actor, "second_factor_reset", detail=member.email)
    text = (
        f"{actor.user or 'An admin'} has turned off two-step sign-in for your Hermes account, and "
        "signed you out everywhere. Sign in with your password, and set it up again under Your "
        "account.\n\nIf you did not ask for this, tell an admin at once.\n"
    )
    mail.to_address(member.email, "second_factor", "Your two-step sign-in was reset", text)


def _end_sessions(member: User) -> None:
    current = Session.objects.filter(expire_date__gt=timezone.now())
    theirs = [each.pk for each in current if each.get_decoded().get(SESSION_KEY) == str(member.pk)]
    Session.objects.filter(pk__in=theirs).delete()
