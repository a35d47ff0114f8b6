"""What the journal holds: two entries for each exchange, a small JSON header and a raw body each.

Entries outlive an upgrade. A new field needs a default; any other change needs a new version.
"""

from dataclasses import dataclass
from typing import Any, Literal
from uuid import UUID

import msgspec

from proxy.protocols.messages import Usage

VERSION = 1

# The gateway ends every call by this age, so anything still open after it has been lost.
MAX_CALL_SECONDS = 3600

Outcome = Literal[
    "completed",
    "provider_error",  # an error status, or an error inside a 200
    "unreachable",  # the provider gave no reply at all
    "truncated",  # the provider's reply broke off
    "cancelled",  # the client hung up on a stream
    "interrupted",  # the gateway stopped; a later entry for the same exchange knows better
]


class Began(msgspec.Struct, tag="began", kw_only=True):
    """Written before forwarding. Its body is the request as the client sent it, decompressed."""

    version: int = VERSION
    exchange_id: UUID
    account_id: UUID
    at: float
    # The protocol of both stored bodies: "responses" for a request bridged from the chat route.
    protocol: str
    operation: str = "generate"
    # As called, less the query string.
    path: str = ""
    model_requested: str = ""
    # Differs from `model_requested` when that is an alias.
    model_sent: str = ""
    upstream_id: str = ""
    streamed: bool = False
    bridged: bool = False
    # The forwarded headers, by lower-case name. Never a credential.
    headers: dict[str, str] = {}


class Assumption(msgspec.Struct):
    """What it takes to price a call again, once its model has a price."""

    upstream_id: str
    model: str
    usage: Usage


class Ended(msgspec.Struct, tag="ended", kw_only=True):
    """Written before the client has the whole reply. Its body is the provider's, decompressed."""

    version: int = VERSION
    exchange_id: UUID
    account_id: UUID
    at: float
    outcome: Outcome
    protocol: str = ""
    # The provider's status; None when it gave none.
    status: int | None = None
    content_type: str = ""
    model: str = ""
    error: str = ""
    first_byte_ms: int | None = None
    response_time_ms: int | None = None
    # Exactly what the meter charged, so that stored exchanges add up to the spend.
    usage: Usage | None = None
    usage_estimated: bool = False
    # None for a model without a price, when there is no dollar budget to protect.
    cost_micros: int | None = None
    assumption: Assumption | None = None
    # The cause of a provider's error, as `protocols.faults` names it.
    fault: str = ""

    @property
    def price_assumed(self) -> bool:
        return self.assumption is not None

    @property
    def stored_assumption(self) -> dict[str, Any] | None:
        return msgspec.to_builtins(self.assumption) if self.assumption else None


class UnreadableEntry(ValueError):
    """The header is damaged, or from a newer version of Hermes."""


encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Began | Ended).decode


@dataclass(frozen=True, slots=True)
class Entry:
    """An entry as a worker claims it. `id` is unique within the account's entries."""

    id: str
    account_id: UUID
    header: bytes
    body: bytes

    def read(self) -> Began | Ended:
        try:
            event: Began | Ended = _decode(self.header)
        except (ValueError, RecursionError) as error:
            raise UnreadableEntry(str(error)) from error
        if event.version > VERSION:
            raise UnreadableEntry(f"Entry version {event.version} is newer than {VERSION}.")
        return event


def interruption(exchange_id: str, account_id: str, at: float) -> bytes:
    """The header that closes a call whose gateway can no longer do so."""
    return encode(
        Ended(
            exchange_id=UUID(exchange_id),
            account_id=UUID(account_id),
            at=at,
            outcome="interrupted",
            error="The gateway stopped before this call ended.",
        )
    )
