"""Queues plain-text mail in the caller's transaction. Without EMAIL_URL nothing is queued."""

from collections.abc import Iterable

from django.conf import settings

from assessments.models.enrollment import Enrollment
from assessments.models.outbox import Mail
from assessments.models.staff import active_admins
from proxy.models.secrets import encrypt


def compose(
    recipient: str,
    kind: str,
    subject: str,
    text: str,
    *,
    enrollment: Enrollment | None = None,
    link: str = "",
    once: str = "",
) -> Mail:
    """An unsaved mail. A secret `link` is kept encrypted, and out of the text until it is sent."""
    return Mail(
        enrollment=enrollment,
        kind=kind,
        recipient=recipient,
        subject=" ".join(subject.split())[:300],
        text=text.replace(link, Mail.LINK_MARK) if link else text,
        link_encrypted=encrypt(link),
        once=once,
    )


def queue(mails: Iterable[Mail]) -> None:
    if settings.MAIL_ENABLED:
        addressed = [mail for mail in mails if mail.recipient]
        Mail.objects.bulk_create(addressed, batch_size=500, ignore_conflicts=True)


def to_address(address: str, kind: str, subject: str, text: str, *, link: str = "") -> None:
    queue([compose(address, kind, subject, text, link=link)])


def to_candidate(
    enrollment: Enrollment, kind: str, subject: str, text: str, *, link: str = "", once: str = ""
) -> None:
    address = enrollment.email
    queue([compose(address, kind, subject, text, enrollment=enrollment, link=link, once=once)])


def notify_admins(
    subject: str, text: str, enrollment: Enrollment | None = None, *, once: str = ""
) -> None:
    """Pass the enrollment that a notice is about, so that erasure finds it."""
    queue(
        compose(admin.email, "notice", subject, text, enrollment=enrollment, once=once)
        for admin in active_admins()
    )
