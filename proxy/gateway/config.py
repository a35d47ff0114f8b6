from collections.abc import Sequence
from dataclasses import dataclass, field

from proxy.live.entries import MAX_CALL_SECONDS


@dataclass(frozen=True, slots=True, kw_only=True)
class Config:
    """What a gateway is handed, and the limits that it keeps. Times are in seconds."""

    live_url: str = field(repr=False)
    encryption_keys: Sequence[str] = field(repr=False)
    metrics_token: str = field(default="", repr=False)

    max_request_bytes: int = 32 * 2**20
    # Request bodies that one key may have in this process at once, before they are admitted.
    max_waiting_bytes: int = 128 * 2**20
    max_reply_bytes: int = 64 * 2**20

    upload_seconds: float = 300
    connect_seconds: float = 15
    # Longer than any coding tool waits, so that the tool is always the one to give up.
    silence_seconds: float = 1200
    call_seconds: float = MAX_CALL_SECONDS - 120
    # How long a provider may keep its connection open after the stream's last event.
    linger_seconds: float = 2

    slot_wait_seconds: float = 2
    reservation_wait_seconds: float = 45
    # How long a finished reply waits for the journal, which covers a restart of Redis.
    journal_wait_seconds: float = 30
    beat_seconds: float = 2
    token_check_seconds: float = 10
    lease_seconds: float = 10
