"""What a system's folder provides, and the shapes that it translates to."""

import hmac
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

import msgspec

from assessments.models.integrations import Application, ApplicationEvent, Integration

Kind = ApplicationEvent.Kind
Standing = ApplicationEvent.Standing
Time = Annotated[datetime, msgspec.Meta(tz=True)]


@dataclass(frozen=True)
class Person:
    """Stored only by enrolling them."""

    name: str = ""
    email: str = ""
    may_email: bool = True
    # By an admin, who has seen why the event waits.
    is_typed: bool = False


@dataclass(frozen=True)
class Change:
    """All that Hermes takes from a webhook."""

    action: str = ""
    kind: str = Kind.OTHER
    external_id: str = ""
    external_url: str = ""
    candidate_id: str = ""
    job: str = ""
    job_name: str = ""
    stage: str = ""
    stage_name: str = ""
    standing: str = ""
    changed_at: datetime | None = None
    person: Person = Person()


@dataclass(frozen=True)
class System:
    # The label of each credential, by its name in the API.
    credentials: Mapping[str, str]
    api_base_url: str
    auth_base_url: str
    # Markdown, for the settings page.
    credentials_help: str
    webhook_help: str
    # Takes the webhook's secret, headers and body.
    is_signed: Callable[[str, Mapping[str, str], bytes], bool]
    # Tells apart two deliveries with the same body.
    delivery_header: str
    # Raises `msgspec.DecodeError`.
    read: Callable[[bytes], Change]
    # These call the system, and raise `calls.CallFailed`. `test` says what it found.
    test: Callable[[Integration], str]
    look_up: Callable[[Integration, ApplicationEvent], Change]
    write_note: Callable[[Application, str], None]


def has_hmac(header: str, prefix: str, secret: str, body: bytes) -> bool:
    expected = prefix + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return header.isascii() and hmac.compare_digest(header, expected)
