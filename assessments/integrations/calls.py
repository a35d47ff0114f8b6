"""Calling a system's API, and sorting its failures by what to do about them."""

import base64
import re
from datetime import timedelta
from typing import TypeVar

import msgspec
from django.conf import settings

from assessments.lib import http
from assessments.lib.errors import Refused
from assessments.models.integrations import Integration

Shape = TypeVar("Shape")

_MAX_QUOTED_CHARS = 200


class CallFailed(Exception):
    """Tried again for about a day."""


class Rejected(CallFailed):
    """The system will never take this call."""


class NotAllowed(CallFailed):
    """Tried again until an admin mends the credentials or the address."""


class Unavailable(CallFailed):
    """Tried again until the system is back."""


class RateLimited(CallFailed):
    def __init__(self, message: str, wait: timedelta) -> None:
        super().__init__(message)
        self.wait = wait


def basic(user: str, password: str = "") -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def call(method: str, url: str, headers: dict[str, str], content: bytes | None) -> http.Answer:
    private = settings.ALLOW_PRIVATE_WEBHOOKS
    try:
        return http.guarded_call(method, url, headers, content, allow_private=private)
    except http.Unreachable as error:
        raise Unavailable(str(error)) from None
    except Refused as refusal:
        raise NotAllowed(str(refusal)) from None


def check(integration: Integration, answer: http.Answer, needs: str) -> None:
    """`needs` says what the credentials must be allowed for this call."""
    status = answer.status
    if 200 <= status < 300:
        return
    said = f"{integration} answered {status}{_quoted(integration, answer.body)}."
    if status == 429:
        raise RateLimited(f"{integration}'s rate limit was reached.", answer.retry_after)
    if status == 401:
        raise NotAllowed(f"{said} It does not accept the credentials.")
    if status == 403:
        raise NotAllowed(f"{said} Check that the credentials are active and have {needs}.")
    if status < 400:
        raise NotAllowed(f"{said} Redirects are not followed: check the address.")
    raise Unavailable(said) if status >= 500 or status == 408 else Rejected(said)


def decoded(integration: Integration, body: bytes, shape: type[Shape]) -> Shape:
    try:
        return msgspec.json.decode(body, type=shape)
    except (ValueError, RecursionError) as error:
        raise CallFailed(f"{integration}'s reply could not be read: {error}.") from None


def _quoted(integration: Integration, body: bytes) -> str:
    text = " ".join(body[:2000].decode(errors="replace").split())
    if not text or text.startswith("<"):
        return ""
    for secret in integration.credentials.values():
        text = re.sub(rf"\b{re.escape(secret)}\b", "…", text)
    return f": {text[:_MAX_QUOTED_CHARS]}"
