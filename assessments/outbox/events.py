"""Who hears of a state change. Call inside the transaction that made it."""

from django.conf import settings
from django.template.loader import render_to_string

from assessments.models.enrollment import Enrollment, State
from assessments.models.organisation import Organisation
from assessments.outbox import mail, notes, webhooks

_RECEIPTS = {State.CONSENTED, State.SUBMITTED, State.WITHDRAWN, State.DECLINED}
_NOTICES = {
    State.DECLINED: "declined",
    State.WITHDRAWN: "withdrew from",
    State.SUBMITTED: "submitted",
}


def state_changed(enrollment: Enrollment) -> None:
    webhooks.announce([enrollment])
    notes.queue_notes(enrollment, admin_url(enrollment))
    if enrollment.is_trial or not settings.MAIL_ENABLED:
        return
    state = State(enrollment.state)
    # Taking a withdrawal back returns to a state whose mail has already gone.
    once = f"{state}:{enrollment.id}:{getattr(enrollment, f'{state}_at')}"
    if state in _RECEIPTS:
        subject, text = write_letter(state, enrollment, Organisation.load())
        mail.to_candidate(enrollment, "receipt", subject, text, once=f"receipt:{once}")
    if state in _NOTICES:
        # No name: an admin's mailbox is beyond the reach of erasure and of blind review.
        news = f"{enrollment} {_NOTICES[state]} “{enrollment.assessment.title}”"
        mail.notify_admins(news, f"{news}.\n\n{admin_url(enrollment)}\n", enrollment, once=once)


def write_letter(
    name: str, enrollment: Enrollment, organisation: Organisation, link: str = ""
) -> tuple[str, str]:
    """The subject, which is the template's first line, and the text of a candidate's mail."""
    context = {
        "enrollment": enrollment,
        "title": " ".join(enrollment.assessment.title.split()),
        "organisation": organisation,
        "link": link,
    }
    subject, _, text = render_to_string(f"outbox/{name}.txt", context).strip().partition("\n")
    return subject, text.strip() + "\n"


def admin_url(enrollment: Enrollment) -> str:
    # A worker's first `reverse` imports every page, here with the database's lock held.
    return f"{settings.PUBLIC_URL}/admin/assessments/enrollment/{enrollment.pk}/change/"
