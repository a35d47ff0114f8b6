import uuid
from collections.abc import Iterable
from datetime import timedelta

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment.invitations import compose_invitations
from assessments.enrollment.links import set_new_link
from assessments.lib.errors import Conflict, Refused
from assessments.models.assessment import Assessment
from assessments.models.audit import AuditEntry
from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from assessments.outbox import mail, webhooks
from proxy.archive.pacing import in_steps
from proxy.encryption import hash_token
from proxy.models import Account
from proxy.protocols.values import is_storable

PEOPLE_PER_STEP = 200


def enrol(
    assessment: Assessment, *, name: str, email: str, actor: audit.Actor, invite: bool = True
) -> Enrollment:
    added = enrol_many(assessment, [(name, email)], actor=actor, invite=invite)
    if not added:
        raise Conflict(f"{email} is already enrolled in this assessment.")
    return added[0]


def enrol_many(
    assessment: Assessment,
    people: Iterable[tuple[str, str]],
    *,
    actor: audit.Actor,
    invite: bool = True,
) -> list[Enrollment]:
    """Enrol (name, address) pairs, or none if one is refused. Those enrolled are passed over."""
    known = enrolled_addresses(assessment)
    added = []
    for name, email in people:
        if (address := email.strip().lower()) not in known:
            added.append(_draft(assessment, name, email))
            known.add(address)
    # In one order, or two imports of the same people deadlock on PostgreSQL.
    ordered = sorted(added, key=lambda draft: draft.email.lower())
    for number, drafts in enumerate(in_steps(ordered, PEOPLE_PER_STEP)):
        try:
            _save(drafts, compose_invitations(drafts) if invite else [], actor)
        except IntegrityError:
            saved = number * PEOPLE_PER_STEP
            outcome = f"{saved:,} were added; import the list again for the rest."
            raise Conflict(
                "Someone enrolled the same address just now. "
                + (outcome if saved else "Nobody was added.")
            ) from None
    return added


@transaction.atomic
def _save(drafts: list[Enrollment], invitations: Iterable[Mail], actor: audit.Actor) -> None:
    Account.objects.bulk_create(Account(id=draft.id) for draft in drafts)
    Enrollment.objects.bulk_create(drafts)
    AuditEntry.objects.bulk_create(
        AuditEntry(user=actor.user, channel=actor.channel, action="invited", enrollment=new)
        for new in drafts
    )
    webhooks.announce(drafts)
    mail.queue(invitations)


@transaction.atomic
def enrol_trial(assessment: Assessment, actor: audit.Actor) -> Enrollment:
    """A real run for a member of staff. It has no address, so it sends no mail."""
    trial = _draft(assessment, "Trial by staff", "trial@example.com")
    trial.is_trial, trial.email = True, ""
    Account.objects.create(id=trial.id)
    trial.save()
    audit.record(actor, "trial_added", trial)
    return trial


def enrolled_addresses(assessment: Assessment) -> set[str]:
    addresses = assessment.enrollments.exclude(email="").values_list("email", flat=True)
    return {address.lower() for address in addresses}


def address_hash(address: str) -> str:
    return hash_token(address.lower())


def _draft(assessment: Assessment, name: str, email: str) -> Enrollment:
    shared_id = uuid.uuid4()
    draft = Enrollment(
        id=shared_id,
        account_id=shared_id,
        assessment=assessment,
        name=" ".join(name.split()),
        email=email.strip(),
        invitation_expires_at=timezone.now() + timedelta(days=assessment.invitation_days),
    )
    for field in ("name", "email"):
        value = getattr(draft, field)
        if not is_storable(value):
            raise Refused(f"The {field} holds a character that cannot be stored.")
        try:
            Enrollment._meta.get_field(field).clean(value, draft)  # type: ignore[union-attr]
        except ValidationError as error:
            raise Refused(f"The {field} {value[:80]!r} is refused: {error.messages[0]}") from None
    set_new_link(draft)
    return draft
