"""Harvest v3, with a token got by the client-credentials grant."""

from datetime import timedelta

import msgspec
from django.utils import timezone

from assessments.integrations import calls
from assessments.integrations.greenhouse.webhook import Candidate
from assessments.integrations.system import Change
from assessments.models.integrations import Application, ApplicationEvent, Integration
from proxy.models.secrets import decrypt, encrypt

NOTES_SCOPE = "harvest:notes:create"
CANDIDATES_SCOPE = "harvest:candidates:list"

_RENEW_EARLY_SECONDS = 60
_MAX_TOKEN_SECONDS = 86_400


class _Token(msgspec.Struct):
    access_token: str
    expires_in: float = 3600


def test(integration: Integration) -> str:
    _new_token(integration)
    return "Greenhouse accepts the credentials. A missing scope shows only when it is first needed."


def look_up(integration: Integration, event: ApplicationEvent) -> Change:
    body = _call(integration, "GET", f"candidates?ids={event.candidate_id}", CANDIDATES_SCOPE)
    for candidate in calls.decoded(integration, body, list[Candidate]):
        if str(candidate.id) == event.candidate_id:
            return Change(person=candidate.person())
    raise calls.Rejected(
        "Greenhouse no longer has this candidate, or does not show them to Hermes."
    )


def write_note(application: Application, text: str) -> None:
    note = {
        "candidate_id": int(application.candidate_id),
        "application_id": int(application.external_id),
        "body": text,
        "note_type": "NOTE",
        # Interviewers read public notes, and the link would tell a blind reviewer who is who.
        "visibility": "admin_only",
    }
    _call(application.integration, "POST", "notes", NOTES_SCOPE, msgspec.json.encode(note))


def _call(
    integration: Integration, method: str, route: str, scope: str, content: bytes | None = None
) -> bytes:
    url = f"{integration.api_base_url}/v3/{route}"
    headers = {"Accept": "application/json", "Content-Type": "application/json"}
    for get_token in (_token, _new_token):
        headers["Authorization"] = f"Bearer {get_token(integration)}"
        answer = calls.call(method, url, headers, content)
        if answer.status != 401:
            break
    calls.check(integration, answer, f"the scope {scope}")
    return answer.body


def _token(integration: Integration) -> str:
    if integration.token_expires_at and timezone.now() < integration.token_expires_at:
        return decrypt(integration.token_encrypted)
    return _new_token(integration)


def _new_token(integration: Integration) -> str:
    credentials = integration.credentials
    headers = {
        "Authorization": calls.basic(credentials["client_id"], credentials["client_secret"]),
        "Content-Type": "application/x-www-form-urlencoded",
    }
    url = f"{integration.auth_base_url}/token"
    answer = calls.call("POST", url, headers, b"grant_type=client_credentials")
    try:
        calls.check(integration, answer, "the type Harvest V3 (OAuth)")
    except calls.Rejected as error:
        # OAuth answers 400 to a bad client, which is no fault of the waiting note.
        raise calls.NotAllowed(f"{error} It gave no token for the credentials.") from None
    token = calls.decoded(integration, answer.body, _Token)
    if not (token.access_token.isascii() and token.access_token.isprintable()):
        raise calls.CallFailed("Greenhouse's token cannot be sent in a header.")
    seconds = min(max(token.expires_in - _RENEW_EARLY_SECONDS, 0), _MAX_TOKEN_SECONDS)
    # Not if an admin has replaced the credentials meanwhile.
    Integration.objects.filter(
        pk=integration.pk, credentials_encrypted=integration.credentials_encrypted
    ).update(
        token_encrypted=encrypt(token.access_token),
        token_expires_at=timezone.now() + timedelta(seconds=seconds),
    )
    return token.access_token
