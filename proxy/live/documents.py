"""What Django publishes for the gateway, and what the gateway reports back. Stored as JSON."""

from datetime import datetime
from typing import Literal
from uuid import UUID

import msgspec

from proxy.protocols.endpoints import Endpoint
from proxy.rates import Override

CATALOGUE = "catalogue"
# Present once every account has been published, so that an unknown key really is unknown.
COMPLETE = "complete"


class Grant(msgspec.Struct, frozen=True, kw_only=True):
    """An account's key and limits. The `key` shelf leads from a key's hash to the account's id."""

    account_id: UUID
    key_hash: str | None
    closed_reason: str = ""
    upstream_ids: tuple[str, ...] = ()
    allowed_models: tuple[str, ...] = ()
    model_aliases: dict[str, str] = {}
    allow_web_search: bool = True
    budget_micros: int | None = None
    budget_tokens: int | None = None
    requests_per_minute: int | None = None
    max_concurrent: int | None = None
    deadline: float | None = None
    # What the meter charged too much at assumed prices, or too little if negative.
    refund_micros: int = 0


class Provider(Endpoint, frozen=True, kw_only=True):
    id: str
    api_key_encrypted: str = ""
    served_models: tuple[str, ...] = ()
    fetched_models: tuple[str, ...] = ()


class Catalogue(msgspec.Struct, frozen=True):
    providers: tuple[Provider, ...] = ()
    overrides: tuple[Override, ...] = ()


class Refusal(msgspec.Struct, frozen=True):
    at: datetime
    status: int
    reason: str
    message: str


Problem = Literal[
    "key_refused",
    "needs_workspace",
    "suspended",
    "forbidden",
    "out_of_credit",
    "unreachable",
    "failing",
]


# The alert for each cause that only an admin can cure.
ACCOUNT_PROBLEMS: dict[str, Problem] = {
    "key": "key_refused",
    "workspace": "needs_workspace",
    "suspended": "suspended",
    "denied": "forbidden",
    "credit": "out_of_credit",
}


class Trouble(msgspec.Struct, frozen=True):
    """On the `health` shelf, by provider id, until a call to that provider succeeds."""

    problem: Problem
    at: datetime


encode = msgspec.json.Encoder(order="sorted").encode
