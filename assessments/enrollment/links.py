"""The private link that admits a candidate to their page."""

import secrets

from django.conf import settings
from django.db import transaction
from django.http import Http404
from django.utils import timezone

from assessments import audit
from assessments.enrollment.keys import stop_key
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, Holder, State
from proxy.encryption import hash_token
from proxy.models.secrets import decrypt, encrypt

NO_LINK = "This candidate has been erased, or is about to be, and has no link."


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
        raise Conflict(NO_LINK)
    enrollment.link_copied_at = timezone.now()
    enrollment.save(update_fields=["link_copied_at"])
    audit.record(actor, "link_copied", enrollment)
    return portal_url(enrollment)


@transaction.atomic
def replace_link(enrollment: Enrollment, actor: audit.Actor) -> None:
    """The old link stops working at once, and so does any key that came from it."""
    enrollment.lock_and_reload()
    if not enrollment.link_encrypted or enrollment.state == State.ERASED:
        raise Conflict(NO_LINK)
    set_new_link(enrollment)
    enrollment.holder = Holder.UNCONFIRMED if enrollment.was_used else ""
    enrollment.save(update_fields=["link_hash", "link_encrypted", "link_copied_at", "holder"])
    if enrollment.consented_at:
        stop_key(enrollment)
    detail = "its key stopped too" if enrollment.consented_at else ""
    audit.record(actor, "link_replaced", enrollment, detail)


def lock_by_link(enrollment: Enrollment) -> None:
    """Inside a transaction: refuses a request that came by a link which was replaced meanwhile."""
    link_hash = enrollment.link_hash
    enrollment.lock_and_reload()
    if enrollment.link_hash != link_hash:
        raise Http404("This link has just been replaced.")
