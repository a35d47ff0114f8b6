"""The private link that admits a candidate to their page."""

import secrets

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from proxy.encryption import hash_token
from proxy.models.secrets import decrypt, encrypt


def set_new_link(enrollment: Enrollment) -> None:
    """Changes the fields without saving them."""
    token = secrets.token_urlsafe(32)
    enrollment.link_hash = hash_token(token)
    enrollment.link_encrypted = encrypt(token)
    enrollment.link_copied_at = None


def portal_url(enrollment: Enrollment) -> str:
    """For mail to the candidate. Anything that shows it to staff uses `copy_link`."""
    return f"{settings.PUBLIC_URL}/c/{decrypt(enrollment.link_encrypted)}/"


def enrollment_for_link(token: str) -> Enrollment | None:
    matching = Enrollment.objects.select_related("assessment").filter(link_hash=hash_token(token))
    return matching.first()


@transaction.atomic
def copy_link(enrollment: Enrollment, actor: audit.Actor) -> str:
    """Whoever holds the link can consent, so each showing is logged and noted on the consent."""
    if not enrollment.link_encrypted:
        raise Conflict("This candidate has been erased, and has no link.")
    enrollment.link_copied_at = timezone.now()
    enrollment.save(update_fields=["link_copied_at"])
    audit.record(actor, "link_copied", enrollment)
    return portal_url(enrollment)


@transaction.atomic
def replace_link(enrollment: Enrollment, actor: audit.Actor) -> None:
    """The old link stops working at once."""
    set_new_link(enrollment)
    replaced = (
        Enrollment.objects.filter(pk=enrollment.pk)
        .exclude(state=State.ERASED)
        .update(
            link_hash=enrollment.link_hash,
            link_encrypted=enrollment.link_encrypted,
            link_copied_at=None,
        )
    )
    if not replaced:
        raise Conflict("This candidate has been erased, and has no link.")
    audit.record(actor, "link_replaced", enrollment)
