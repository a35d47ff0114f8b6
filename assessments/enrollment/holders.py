"""Whose session it is, once a link that was already used has been replaced.

Hermes cannot know who used the old link. So the new one shows nothing of the session until its
holder says that it is theirs; if it is not, they get an enrollment of their own.
"""

from django.db import transaction
from django.utils import timezone

from assessments import audit
from assessments.enrollment import keys
from assessments.enrollment.accounts import OVERRIDABLE_LIMITS
from assessments.enrollment.enrol import enrol
from assessments.lib.errors import Conflict
from assessments.models.enrollment import Enrollment, Holder
from assessments.outbox import attempts, mail, notes
from assessments.outbox.events import admin_url

_CARRIED_OVER = ("former_addresses", "external_id", "external_url", *OVERRIDABLE_LIMITS)


@transaction.atomic
def confirm(enrollment: Enrollment) -> str | None:
    """The candidate says that the session is theirs. Returns a new key, if they may hold one."""
    _answer(enrollment, "", "session_confirmed")
    return keys.replace_key(enrollment) if keys.holds_key(enrollment) else None


@transaction.atomic
def dispute(enrollment: Enrollment) -> Enrollment | None:
    """The candidate says that someone else used their link. Returns their new enrollment, if any.

    Once the brief has been shown, a new clock is an advantage, and so is an admin's to give.
    """
    _answer(enrollment, Holder.DISPUTED, "session_disputed")
    if not (enrollment.started_at or enrollment.revoked_at):
        return start_afresh(enrollment, audit.CANDIDATE)
    news = f"{enrollment} says that someone else used their link to “{enrollment.assessment}”"
    text = f"{news}. They wait for you to start them afresh:\n\n{admin_url(enrollment)}\n"
    mail.notify_admins(news, text, enrollment, once=f"disputed:{enrollment.link_hash}")
    return None


@transaction.atomic
def start_afresh(enrollment: Enrollment, actor: audit.Actor) -> Enrollment:
    """Invite the person anew. The session loses their name at once, and is queued for erasure."""
    enrollment.lock_and_reload()
    if not (enrollment.email and enrollment.was_used):
        raise Conflict("Nobody has used their link, or they were started afresh already.")
    if enrollment.restricted_at and not enrollment.holder:
        raise Conflict("This candidate's data is waiting to be erased.")
    name, email = enrollment.name, enrollment.email
    carried = {field: getattr(enrollment, field) for field in _CARRIED_OVER}
    Enrollment.objects.filter(pk=enrollment.pk).update(
        name="",
        email="",
        external_id="",
        external_url="",
        link_hash=None,
        link_encrypted="",
        holder="",
        restricted_at=enrollment.restricted_at or timezone.now(),
    )
    enrollment.refresh_from_db()
    keys.stop_key(enrollment)
    attempts.dismiss(enrollment.mails.all())

    fresh = enrol(enrollment.assessment, name=name, email=email, actor=actor)
    for field, value in carried.items():
        setattr(fresh, field, value)
    fresh.extra_minutes = enrollment.extra_minutes - enrollment.outage_minutes
    fresh.save(update_fields=[*_CARRIED_OVER, "extra_minutes"])
    fresh.reviewers.set(enrollment.reviewers.all())
    enrollment.applications.update(enrollment=fresh)
    enrollment.application_events.update(enrollment=fresh)
    notes.queue_correction(fresh, admin_url(fresh))
    audit.record(actor, "session_set_aside", enrollment, f"the person is now {fresh}")
    audit.record(actor, "started_afresh", fresh, f"was {enrollment}")
    return fresh


def _answer(enrollment: Enrollment, holder: str, action: str) -> None:
    enrollment.lock_and_reload()
    if not enrollment.holder:
        raise Conflict("That has been answered already.")
    if enrollment.holder != holder:
        enrollment.holder = holder
        enrollment.save(update_fields=["holder"])
        audit.record(audit.CANDIDATE, action, enrollment)
