"""Encrypting every stored secret again, under the first of the encryption keys."""

from collections.abc import Iterator, Sequence
from typing import Any

from allauth.mfa.models import Authenticator
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet

from assessments import audit
from assessments.lib.errors import Refused
from proxy.accounts import publish_catalogue
from proxy.archive.pacing import in_steps
from proxy.encryption import Cipher, UnreadableSecret


def rotate(other_keys: Sequence[str] = ()) -> int:
    """Returns how many secrets there were. `other_keys` may also have encrypted some.

    All are read before any is written. Both keys work meanwhile, so a crash leaves nothing broken.
    """
    cipher = Cipher([*settings.ENCRYPTION_KEYS, *other_keys])
    try:
        changes = list(_column_changes(cipher))
        count = _rotate_second_factors(cipher)
    except UnreadableSecret as error:
        raise Refused(f"{error} Add that key after the new one. Nothing was changed.") from None
    for some in in_steps(changes, 200):
        with transaction.atomic():
            count += sum(row.update(**{name: new}) for row, name, new in some)
    publish_catalogue()
    audit.record(audit.SYSTEM, "encryption_key_rotated", detail=f"{count} secrets")
    return count


def _column_changes(cipher: Cipher) -> Iterator[tuple[QuerySet[Any], str, str]]:
    for model in apps.get_models():
        rows = model._base_manager.all()
        for field in model._meta.concrete_fields:
            if field.name.endswith("_encrypted"):
                for pk, old in list(rows.exclude(**{field.name: ""}).values_list("pk", field.name)):
                    # A secret that was replaced meanwhile is left as it is.
                    unchanged = rows.filter(pk=pk, **{field.name: old})
                    yield unchanged, field.name, cipher.encrypt(cipher.decrypt(old))


@transaction.atomic
def _rotate_second_factors(cipher: Cipher) -> int:
    factors = list(Authenticator.objects.select_for_update())
    for factor in factors:
        for name in {"secret", "seed"} & factor.data.keys():
            factor.data[name] = cipher.encrypt(cipher.decrypt(factor.data[name]))
        factor.save(update_fields=["data"])
    return len(factors)
