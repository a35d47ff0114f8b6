"""Greenhouse's webhooks: https://developers.greenhouse.io/webhooks.html"""

from collections.abc import Mapping

import msgspec

from assessments.integrations.system import Change, Kind, Person, Standing, Time, has_hmac

_DELETED = "delete_application"
_KINDS = {
    "candidate_stage_change": Kind.MOVE,
    "unreject_candidate": Kind.REOPENING,
    "reject_candidate": Kind.UPDATE,
    "hire_candidate": Kind.UPDATE,
    "application_updated": Kind.UPDATE,
    _DELETED: Kind.UPDATE,
}


class _Address(msgspec.Struct):
    value: str | None = None
    type: str | None = None


class Candidate(msgspec.Struct):
    id: int
    first_name: str | None = None
    last_name: str | None = None
    can_email: bool | None = None
    email_addresses: list[_Address] | None = None

    def person(self) -> Person:
        # Their present employer may read a work address.
        order = {"personal": 0, "work": 2}
        listed = sorted(self.email_addresses or [], key=lambda a: order.get(a.type or "", 1))
        email = next((address.value for address in listed if address.value), "")
        name = f"{self.first_name or ''} {self.last_name or ''}"
        return Person(name, email, self.can_email is not False)


class _Named(msgspec.Struct):
    id: int
    name: str | None = None


class _Application(msgspec.Struct):
    id: int
    url: str | None = None
    status: str | None = None
    prospect: bool | None = None
    last_activity_at: Time | None = None
    rejected_at: Time | None = None
    current_stage: _Named | None = None
    jobs: list[_Named] | None = None
    candidate: Candidate | None = None


class _Payload(msgspec.Struct):
    application: _Application


class _Envelope(msgspec.Struct):
    action: str = ""
    payload: msgspec.Raw = msgspec.Raw(b"null")


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    return has_hmac(headers.get("Signature", ""), "sha256 ", secret, body)


def read(body: bytes) -> Change:
    envelope = msgspec.json.decode(body, type=_Envelope)
    action = envelope.action
    if action not in _KINDS:
        return Change(action, Kind.PING if action == "ping" else Kind.OTHER)
    application = msgspec.json.decode(envelope.payload, type=_Payload, strict=False).application
    if action == _DELETED:
        return Change(action, Kind.UPDATE, str(application.id), standing=Standing.CLOSED)
    if not (candidate := application.candidate):
        raise msgspec.ValidationError("The application has no candidate")
    job, stage = next(iter(application.jobs or []), None), application.current_stage
    times = filter(None, (application.last_activity_at, application.rejected_at))
    usual_url = f"https://app.greenhouse.io/people/{candidate.id}?application_id={application.id}"
    return Change(
        action=action,
        kind=_KINDS[action],
        external_id=str(application.id),
        external_url=application.url or usual_url,
        candidate_id=str(candidate.id),
        job=str(job.id) if job else "",
        job_name=(job.name or "") if job else "",
        stage=str(stage.id) if stage else "",
        stage_name=(stage.name or "") if stage else "",
        standing=_standing(action, application),
        changed_at=max(times, default=None),
        person=candidate.person(),
    )


def _standing(action: str, application: _Application) -> str:
    # Greenhouse files a candidate's own withdrawal as a rejection.
    if application.status == "rejected" or action == "reject_candidate":
        return Standing.CLOSED
    is_active = application.status == "active" and not application.prospect
    return Standing.ACTIVE if is_active else Standing.OTHER
