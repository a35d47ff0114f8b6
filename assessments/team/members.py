"""Staff members, and the one-time links by which they first get in."""

import secrets
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.urls import reverse
from django.utils import timezone

from assessments import audit
from assessments.lib.errors import Refused
from assessments.models.staff import StaffLink, User, active_admins
from proxy.encryption import hash_token

LINK_LIFETIME = timedelta(days=7)


def ensure_member(email: str, role: str | None, actor: audit.Actor, name: str = "") -> User:
    """Find or create a member. With no role given, a new one is an admin."""
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refused(f"{email!r} is not an email address.") from None
    user, created = User.objects.get_or_create(
        email=email, defaults={"role": role or User.Role.ADMIN, "name": name, "password": "!"}
    )
    if created:
        audit.record(actor, "staff_added", detail=f"{email} as {user.role}")
    if not user.is_active:
        raise Refused(f"{email} has been deactivated. An admin can change that under Settings.")
    if role and user.role != role:
        raise Refused(f"{email} has the role {user.role}. An admin can change it under Settings.")
    return user


def issue_link(user: User | None, *, skips_password: bool = False) -> str:
    """Replaces any earlier link for the same person."""
    token = secrets.token_urlsafe(32)
    StaffLink.objects.filter(user=user).delete()
    StaffLink.objects.create(
        user=user,
        token_hash=hash_token(token),
        skips_password=skips_password,
        expires_at=timezone.now() + LINK_LIFETIME,
    )
    return settings.PUBLIC_URL + reverse("staff-join", args=[token])


def has_admin() -> bool:
    """An admin made by `hermes token` alone cannot sign in, and so does not count."""
    return active_admins().exclude(password__startswith="!", last_login=None).exists()


def usable_link(token: str) -> StaffLink | None:
    links = StaffLink.objects.select_related("user").filter(expires_at__gt=timezone.now())
    link = links.filter(token_hash=hash_token(token)).first()
    if link is None or (not link.user.is_active if link.user else has_admin()):
        return None
    return link
