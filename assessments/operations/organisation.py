from collections.abc import Collection

from django.db import transaction

from assessments import audit
from assessments.models.organisation import Organisation


@transaction.atomic
def save_organisation(
    organisation: Organisation, actor: audit.Actor, changed: Collection[str]
) -> None:
    """Notices shown from now on say the new terms. Those already accepted stay as they were."""
    organisation.save()
    audit.record_change(actor, "organisation", str(organisation), changed)
