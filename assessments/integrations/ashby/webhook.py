"""Ashby's webhooks: https://developers.ashbyhq.com/docs/setting-up-webhooks"""

from collections.abc import Mapping
from urllib.parse import quote

import msgspec

from assessments.integrations.system import Change, Kind, Person, Standing, Time, has_hmac

_KINDS = {
    "candidateStageChange": Kind.MOVE,
    "applicationUpdate": Kind.UPDATE,
    "candidateHire": Kind.UPDATE,
}
_STANDINGS = {"Active": Standing.ACTIVE, "Archived": Standing.CLOSED}
_PROFILES = "https://app.ashbyhq.com/candidate-searches/new/right-side/candidates"


class _Address(msgspec.Struct):
    value: str | None = None


class _Candidate(msgspec.Struct, rename="camel"):
    id: str
    name: str | None = None
    primary_email_address: _Address | None = None


class _Titled(msgspec.Struct):
    id: str = ""
    title: str | None = None


class Application(msgspec.Struct, rename="camel"):
    id: str
    candidate: _Candidate
    status: str | None = None
    updated_at: Time | None = None
    current_interview_stage: _Titled | None = None
    job: _Titled | None = None

    def change(self, action: str = "") -> Change:
        candidate = self.candidate
        job, stage = self.job or _Titled(), self.current_interview_stage or _Titled()
        address = candidate.primary_email_address or _Address()
        return Change(
            action=action,
            kind=_KINDS.get(action, Kind.OTHER),
            external_id=self.id,
            external_url=f"{_PROFILES}/{quote(candidate.id)}/applications/{quote(self.id)}/feed",
            candidate_id=candidate.id,
            job=job.id,
            job_name=job.title or "",
            stage=stage.id,
            stage_name=stage.title or "",
            standing=_STANDINGS.get(self.status or "", Standing.OTHER),
            changed_at=self.updated_at,
            person=Person(candidate.name or "", address.value or ""),
        )


class _Data(msgspec.Struct):
    application: Application


class _Envelope(msgspec.Struct):
    action: str = ""
    data: msgspec.Raw = msgspec.Raw(b"null")


def is_signed(secret: str, headers: Mapping[str, str], body: bytes) -> bool:
    return has_hmac(headers.get("Ashby-Signature", ""), "sha256=", secret, body)


def read(body: bytes) -> Change:
    envelope = msgspec.json.decode(body, type=_Envelope)
    action = envelope.action
    if action not in _KINDS:
        return Change(action, Kind.PING if action == "ping" else Kind.OTHER)
    return msgspec.json.decode(envelope.data, type=_Data).application.change(action)
