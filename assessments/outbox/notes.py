"""Queues notes for a candidate's applications. `integrations` sends them.

A note outlives erasure, so it holds no name, score, decision, content or private link.
"""

from django.utils import timezone

from assessments.lib.task_queue import wake
from assessments.models.enrollment import Enrollment, State
from assessments.models.integrations import Application, ApplicationNote

SEND_TASK = "hermes.integrations.send"

_NEWS: dict[str, str] = {
    State.SUBMITTED: "The candidate's work has been submitted.",
    State.DECLINED: "The candidate declined.",
    State.WITHDRAWN: "The candidate withdrew.",
    State.EXPIRED: "The candidate ran out of time.",
    State.REVIEWED: "The review is done.",
}
_ENDINGS = (State.DECLINED, State.WITHDRAWN, State.EXPIRED)


def queue_notes(enrollment: Enrollment, staff_url: str) -> None:
    for application in enrollment.applications.select_related("integration"):
        last = application.notes.values_list("state", flat=True).first()
        if news := _news(enrollment, last):
            _queue(application, enrollment, news, staff_url)


def queue_correction(fresh: Enrollment, staff_url: str) -> None:
    """For someone who was started afresh, where notes told of what another did with their link."""
    news = "The candidate has been invited afresh. Earlier notes were not about what they did."
    for application in fresh.applications.select_related("integration"):
        if application.notes.exclude(text="").exists():
            _queue(application, fresh, news, staff_url)


def _queue(application: Application, enrollment: Enrollment, news: str, staff_url: str) -> None:
    title, now = " ".join(enrollment.assessment.title.split()), timezone.now()
    text = f"Hermes assessment “{title}”, {now.day} {now:%B %Y, %H:%M} UTC: {news}"
    note = ApplicationNote(
        application=application, state=enrollment.state, text=f"{text}\n\n{staff_url}"
    )
    if _notice_allows(application, enrollment):
        wake(SEND_TASK)
    else:
        note.status, note.text = ApplicationNote.Status.CANCELLED, ""
        note.last_error = (
            f"The notice that this candidate accepted did not name {application.integration}."
        )
    note.save()


def _news(enrollment: Enrollment, last_noted: str | None) -> str:
    state = enrollment.state
    # Someone whose access was stopped did not run out of time.
    if state == State.ERASED or (state == State.EXPIRED and enrollment.revoked_at):
        return ""
    if last_noted == State.WITHDRAWN:
        return "The candidate took back their withdrawal."
    if state == State.EXPIRED and not enrollment.started_at:
        return "The invitation expired before the candidate started."
    if state not in _NEWS and last_noted in _ENDINGS:
        return "The assessment is open to the candidate again."
    return _NEWS.get(state, "")


def _notice_allows(application: Application, enrollment: Enrollment) -> bool:
    """Someone who has accepted nothing is shown the present notice, which names the system."""
    consent = enrollment.consent
    return not consent or str(application.integration) in consent.terms.get("tracking_systems", ())
