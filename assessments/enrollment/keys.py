"""A candidate's personal key. Only its hash is kept, so it can be shown just once."""

import secrets

from django.db import transaction
from django.db.models import QuerySet

from assessments import audit
from assessments.enrollment.accounts import sync_account
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State
from proxy.accounts import publish
from proxy.encryption import hash_token
from proxy.models import Account
from proxy.protocols.headers import KEY_PREFIX


def _key_holders() -> QuerySet[Enrollment]:
    return Enrollment.objects.filter(
        consented_at__isnull=False, revoked_at=None, restricted_at=None, content_erased_at=None
    ).exclude(state__in=[State.WITHDRAWN, State.ERASED])


def holds_key(enrollment: Enrollment) -> bool:
    return _key_holders().filter(pk=enrollment.pk).exists()


def issue_key(enrollment: Enrollment) -> str:
    """Any earlier key stops working."""
    key = KEY_PREFIX + secrets.token_hex(24)
    Account.objects.filter(pk=enrollment.account_id).update(key_hash=hash_token(key))
    sync_account(enrollment)
    return key


def stop_key(enrollment: Enrollment) -> None:
    """For good, and without a successor. Call inside a transaction."""
    Account.objects.filter(pk=enrollment.account_id).update(key_hash=None)
    publish(Account.objects.get(pk=enrollment.account_id))


@transaction.atomic
def replace_key(enrollment: Enrollment, actor: audit.Actor = audit.CANDIDATE) -> str:
    if not _key_holders().select_for_update().filter(pk=enrollment.pk).first():
        raise Conflict("There is no working key to replace.")
    audit.record(actor, "key_replaced", enrollment)
    return issue_key(enrollment)


def enrollment_for_key(key: str) -> Enrollment | None:
    """For the candidate's API, which still answers after submission and the deadline."""
    holders = _key_holders().select_related("assessment")
    return holders.filter(account__key_hash=hash_token(key)).first()
