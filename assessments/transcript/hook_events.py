"""Stores what an editor's hooks report. Each event is kept as an exchange that called no model.

So events are filtered, exported, open to passage removal and erased as recorded calls are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID, uuid5

from django.utils import timezone

from assessments import masking
from assessments.enrollment.keys import holds_key
from assessments.enrollment.standing import work_ended_at
from assessments.enrollment.summary import refresh_summary
from assessments.enrollment.terms import records_cursor_hooks
from assessments.lib.errors import Refused
from assessments.models.enrollment import Enrollment
from proxy.archive import persist
from proxy.live.entries import Began, Ended, Entry, encode
from proxy.models import Exchange
from proxy.protocols.values import as_text, dump, storable

REPORT = "report"
PATH = "/api/v1/me/hook-events/"
MAX_EVENTS_AT_ONCE = 100
MAX_EVENTS = 20_000
# They say who the candidate is, and nothing of their work.
DROPPED_FIELDS = ("user_email", "transcript_path")


class HooksNotAllowed(Refused):
    pass


@dataclass(frozen=True)
class HookEvent:
    id: UUID
    at: datetime
    payload: dict[str, Any]


def record_events(enrollment: Enrollment, events: Sequence[HookEvent]) -> int:
    """Returns how many are kept: those from consent until the work ended. A repeat adds nothing."""
    closed = enrollment.revoked_at or enrollment.restricted_at or not holds_key(enrollment)
    if closed or not (records_cursor_hooks(enrollment) and enrollment.consented_at):
        raise HooksNotAllowed("The notice that you accepted does not cover Cursor's hooks.")
    stored = Exchange.objects.filter(account=enrollment.account_id, operation=REPORT)
    if stored.count() + len(events) > MAX_EVENTS:
        raise Refused(f"Cursor has reported {MAX_EVENTS:,} events, which is the limit.")
    now = timezone.now()
    last = work_ended_at(enrollment) or now
    entries: list[Entry] = []
    before = None
    for event in events:
        at = min(event.at, now)
        if not enrollment.consented_at <= at <= last:
            continue
        # Events keep their order even where a coarse or fast clock gives them one time.
        before = at = max(at, before + timedelta(microseconds=10)) if before else at
        entries += _entries(enrollment, event, at)
    if entries and persist.store(enrollment.account_id, entries):
        refresh_summary(enrollment.pk)
        # Turns hold paths from the project's root, so the home folder is only here.
        roots = {str(event.payload.get("workspace_roots"))[:2000] for event in events}
        masking.learn(enrollment, *roots)
    return len(entries) // 2


def _entries(enrollment: Enrollment, event: HookEvent, at: datetime) -> list[Entry]:
    account_id, exchange_id = enrollment.account_id, uuid5(enrollment.pk, str(event.id))
    payload = {name: value for name, value in event.payload.items() if name not in DROPPED_FIELDS}
    began = Began(
        exchange_id=exchange_id,
        account_id=account_id,
        at=at.timestamp(),
        protocol="hook",
        operation=REPORT,
        path=PATH,
        headers={"user-agent": "Cursor/"},
    )
    ended = Ended(
        exchange_id=exchange_id,
        account_id=account_id,
        at=at.timestamp(),
        outcome="completed",
        model=storable(as_text(payload.get("model"))[:200]),
    )
    return [
        Entry(f"{exchange_id}.began", account_id, encode(began), dump(payload)),
        Entry(f"{exchange_id}.ended", account_id, encode(ended), b""),
    ]
