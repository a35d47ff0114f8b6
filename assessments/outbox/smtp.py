"""Hands queued mail to the mail server."""

import contextlib
import smtplib
from email.utils import format_datetime

from django.conf import settings
from django.core.mail import EmailMessage, get_connection
from django.utils import timezone

from assessments.models.enrollment import Enrollment, State
from assessments.models.organisation import Organisation
from assessments.models.outbox import Mail
from assessments.outbox import attempts
from proxy.encryption import UnreadableSecret
from proxy.models.secrets import decrypt


def send_due_mail() -> None:
    if not settings.MAIL_ENABLED:
        return
    connection = get_connection()
    try:
        for mail in attempts.take_due(Mail.objects.all()):
            if _is_overtaken(mail):
                attempts.dismiss(Mail.objects.filter(pk=mail.pk))
                continue
            try:
                connection.open()
                connection.send_messages([_message(mail)])
            except smtplib.SMTPRecipientsRefused as refusal:
                _refused(mail, *next(iter(refusal.recipients.values())))
            except smtplib.SMTPDataError as refusal:
                _refused(mail, refusal.smtp_code, refusal.smtp_error)
            except OSError as error:  # every other SMTP error too: the server, not this mail
                cause = f"Could not send through {settings.EMAIL_HOST}: {error}"
                attempts.fail(mail, cause)
                attempts.hold_back(Mail.objects.all(), cause)
                return
            except (ValueError, UnreadableSecret) as error:
                attempts.fail(mail, f"This mail cannot be sent: {error}", for_good=True)
            else:
                attempts.succeed(mail, link_encrypted="")
    finally:
        with contextlib.suppress(OSError):
            connection.close()


def _is_overtaken(mail: Mail) -> bool:
    """An invitation that waited while the candidate was revoked, or said no."""
    if mail.kind not in (Mail.INVITATION, Mail.REMINDER):
        return False
    still_wanted = Enrollment.objects.filter(revoked_at=None, restricted_at=None).exclude(
        state__in=[State.DECLINED, State.ERASED]
    )
    return not still_wanted.filter(mails=mail).exists()


def _refused(mail: Mail, code: int, reply: bytes | str) -> None:
    said = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    attempts.fail(mail, f"The mail server answered {code}: {said}", for_good=code >= 500)


def _message(mail: Mail) -> EmailMessage:
    contact = Organisation.load().contact_email
    return EmailMessage(
        mail.subject,
        mail.text.replace(Mail.LINK_MARK, decrypt(mail.link_encrypted)),
        to=[mail.recipient],
        reply_to=[contact] if contact else [],
        headers={
            # The same on every attempt, so that a mailbox can drop a repeat.
            "Message-ID": f"<{mail.id}@{settings.PUBLIC_HOST}>",
            "Date": format_datetime(timezone.now()),
            "Auto-Submitted": "auto-generated",
        },
    )
