"""The state that the gateway needs while it serves, behind one interface.

A store only appends, compares and counts. What the amounts and documents mean is decided above it.
"""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple
from uuid import UUID

import msgspec

from proxy.live.entries import Entry

RATE_WINDOW_SECONDS = 60
CLAIM_BYTES = 32 * 2**20
REFUSALS_KEPT = 20
# How long a freed reservation is remembered, in case its gateway was only cut off and settles it.
LAPSED_SECONDS = 24 * 3600

Shelf = Literal["key", "account", "install", "health", "unpriced", "metrics", "gauges", "erased"]
Verdict = Literal[
    "admitted",
    "stale",  # the account or the catalogue changed since the gateway read it
    "dollars_spent",
    "tokens_spent",
    "rate",
    "concurrency",
    "reserved",  # only other calls' reservations stand in the way
]


class LiveUnavailable(Exception):
    """The store cannot be read or written. A write may or may not have happened."""


class Spend(NamedTuple):
    micros: int = 0
    tokens: int = 0


class Backlog(NamedTuple):
    entries: int
    oldest_seconds: float


class Decision(NamedTuple):
    verdict: Verdict
    retry_after: float = 0


class Admit(msgspec.Struct, kw_only=True):
    """Check the limits, reserve and journal the request: all of it, or none."""

    account: str
    exchange: str
    gateway: str
    now: float
    expires: float
    account_revision: str
    catalogue_revision: str
    micros: int = 0
    tokens: int = 0
    # 0 for a call that takes no concurrency slot and need not wait for reservations.
    slots: int = 1
    # Calls are counted against `per_minute` within their lane.
    lane: str = "calls"
    budget_micros: int | None = None
    budget_tokens: int | None = None
    per_minute: int | None = None
    max_concurrent: int | None = None
    header: bytes
    body: bytes


class Settle(msgspec.Struct, kw_only=True):
    """Journal the reply and swap the reservation for the real cost. A repeat charges nothing."""

    account: str
    exchange: str
    micros: int
    tokens: int
    header: bytes
    body: bytes


class Lapse(msgspec.Struct):
    """Free a reservation, if it is still open, and journal its call as interrupted."""

    account: str
    exchange: str
    now: float


class Own(msgspec.Struct):
    """Remember that the provider issued these ids to this account."""

    account: str
    ids: Sequence[str]


class NoteRefusal(msgspec.Struct):
    account: str
    note: bytes


class Beat(msgspec.Struct):
    """Keep a gateway's reservations alive until the given time."""

    gateway: str
    until: float


Write = Admit | Settle | Lapse | Own | NoteRefusal | Beat


def revision_of(document: bytes) -> str:
    return hashlib.blake2b(document, digest_size=8).hexdigest()


class Live(ABC):
    """Safe to share between threads, and correct between processes. Calls block."""

    # Whether it can come back empty while the database, and so every key, lives on.
    can_be_wiped = False

    @abstractmethod
    def apply(self, writes: Sequence[Write]) -> list[Decision | None]:
        """Make the writes in order, each atomically, in one commit. `Admit` gives a decision."""

    # The journal

    @abstractmethod
    def append(self, account_id: UUID, header: bytes, body: bytes) -> None: ...

    def claim(self, limit: int = 200, lease_seconds: float = 60) -> list[Entry]:
        """Lease the oldest entries. One account's entries go to one worker at a time, in order."""
        self.reap()
        return self._claim(limit, lease_seconds)

    @abstractmethod
    def _claim(self, limit: int, lease_seconds: float) -> list[Entry]: ...

    @abstractmethod
    def acknowledge(self, entries: Sequence[Entry]) -> None:
        """Delete the entries, and end the lease on their accounts."""

    @abstractmethod
    def release(self, entries: Sequence[Entry]) -> None:
        """End the lease on the entries' accounts, so that the next claim tries them again."""

    @abstractmethod
    def backlog(self) -> Backlog: ...

    # The meter

    @abstractmethod
    def spend(self, account_id: UUID) -> Spend: ...

    @abstractmethod
    def reserved(self, account_id: UUID) -> Spend: ...

    @abstractmethod
    def raise_spend(self, account_id: UUID, floor: Spend) -> None:
        """Bring the spend up to at least `floor`."""

    @abstractmethod
    def has_gateway(self) -> bool:
        """Whether any gateway process has given a sign of life within its lease."""

    def reap(self) -> int:
        """Close the calls that have expired or lost their gateway. Returns how many."""
        now = time.time()
        lapses = [Lapse(account, exchange, now) for account, exchange in self._abandoned(now)]
        if lapses:
            self.apply(lapses)
        return len(lapses)

    @abstractmethod
    def _abandoned(self, now: float) -> list[tuple[str, str]]: ...

    # Documents

    @abstractmethod
    def get(self, shelf: Shelf, name: str) -> bytes | None: ...

    @abstractmethod
    def put(self, shelf: Shelf, name: str, document: bytes) -> None: ...

    @abstractmethod
    def remove(self, shelf: Shelf, name: str) -> None: ...

    @abstractmethod
    def shelf(self, shelf: Shelf) -> dict[str, bytes]: ...

    # The rest of an account

    @abstractmethod
    def unowned(self, account_id: UUID, ids: Collection[str]) -> list[str]:
        """Those of the provider-side ids that were not issued to this account."""

    @abstractmethod
    def refusal_notes(self, account_id: UUID) -> list[bytes]:
        """Newest first."""

    @abstractmethod
    def erase(self, account_id: UUID) -> None:
        """Drop all that is held for an account, from disk too, and whatever arrives later."""

    @abstractmethod
    def wipe(self) -> None:
        """Make the store's files forget the entries that have been deleted."""

    def finish_erasing(self) -> None:  # noqa: B027
        """Complete any wiping of files that `erase` had to put off. Called on a schedule."""

    # The store itself

    @abstractmethod
    def durability_problem(self) -> str:
        """Why a restart could lose entries, with the remedy; empty if it could not."""

    @abstractmethod
    def close(self) -> None: ...
