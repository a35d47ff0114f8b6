"""Ashby's API. A failure can come with status 200, so every reply's `success` is read."""

from typing import Any

import msgspec

from assessments.integrations import calls
from assessments.integrations.ashby import webhook
from assessments.integrations.system import Change
from assessments.models.integrations import Application, ApplicationEvent, Integration

_NO_PERMISSION = "missing_endpoint_permission"


class _Reply(msgspec.Struct):
    success: bool
    results: msgspec.Raw = msgspec.Raw(b"null")
    errors: list[Any] | None = None


class _Key(msgspec.Struct):
    scopes: list[str] | None = None


def test(integration: Integration) -> str:
    try:
        results = _call(integration, "apiKey.info", {}, "API Keys: read")
    except calls.NotAllowed as error:
        if _NO_PERMISSION not in str(error):
            raise
        scopes = None
    else:
        scopes = calls.decoded(integration, results, _Key).scopes
    if scopes is None:
        return "Ashby accepts the key, but did not say whether it may write notes."
    if "candidates:write" not in scopes:
        raise calls.NotAllowed("The key cannot write notes. Give it “Candidates: write” in Ashby.")
    if "candidates:read" not in scopes:
        return "The key can write notes. Without “Candidates: read” it cannot look up an address."
    return "Ashby accepts the key, and it has the permissions that Hermes needs."


def look_up(integration: Integration, event: ApplicationEvent) -> Change:
    asked = {"applicationId": event.external_id}
    results = _call(integration, "application.info", asked, "Candidates: read")
    return calls.decoded(integration, results, webhook.Application).change()


def write_note(application: Application, text: str) -> None:
    # A bare string is taken as plain text.
    note = {"candidateId": application.candidate_id, "note": text, "sendNotifications": False}
    _call(application.integration, "candidate.createNote", note, "Candidates: write")


def _call(integration: Integration, name: str, asked: dict[str, Any], permission: str) -> bytes:
    headers = {
        "Accept": "application/json; version=1",
        "Authorization": calls.basic(integration.credentials["api_key"]),
        "Content-Type": "application/json",
    }
    url = f"{integration.api_base_url}/{name}"
    answer = calls.call("POST", url, headers, msgspec.json.encode(asked))
    calls.check(integration, answer, f"the permission “{permission}”")
    reply = calls.decoded(integration, answer.body, _Reply)
    if reply.success:
        return bytes(reply.results)
    errors = ", ".join(map(str, reply.errors or ["no reason given"]))[:200]
    if _NO_PERMISSION in errors:
        raise calls.NotAllowed(f"Ashby refused: {errors}. The key needs “{permission}”.")
    raise calls.CallFailed(f"Ashby refused: {errors}.")
