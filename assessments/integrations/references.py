"""A candidate's reference in a system that has no integration, as a program gives it."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction

from assessments import audit
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, State

FIELDS = ("external_id", "external_url")


@transaction.atomic
def set_reference(enrollment: Enrollment, given: Mapping[str, Any], actor: audit.Actor) -> None:
    changed = [
        name for name in FIELDS if name in given and given[name] != getattr(enrollment, name)
    ]
    if not changed:
        return
    enrollment.lock_and_reload()
    if enrollment.state == State.ERASED:
        raise Conflict("This candidate has been erased.")
    if link := enrollment.applications.first():
        raise Conflict(f"This candidate's reference comes from {link.integration}.")
    for name in changed:
        setattr(enrollment, name, given[name])
    enrollment.save(update_fields=changed)
    audit.record(actor, "candidate_changed", enrollment, ", ".join(changed))
