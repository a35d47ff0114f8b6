"""Keeps each session's turns up to date with its exchanges. Folding holds no lock."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from assessments.models.enrollment import Enrollment
from assessments.models.turn import Derivation, Turn
from assessments.transcript import saving
from assessments.transcript.batches import EXCHANGE_FIELDS, Batch
from assessments.transcript.folding import PARSER_VERSION
from assessments.transcript.stable_ids import COMPARED_FIELDS, keep_ids, with_placeholders
from assessments.transcript.state import State
from proxy.archive.handover import Parsed
from proxy.archive.statements import prepared
from proxy.models import Exchange

logger = logging.getLogger(__name__)

BATCH_EXCHANGES = 100
# A session whose exchanges keep arriving out of order rests this many times as long as its
# last rebuild took, so that it cannot fill a worker.
REST_PER_REBUILD = 5
# How long a request waits for the reply to an earlier one in the same conversation. Folding it
# first is right too, but costs a rebuild once that reply comes.
MAX_WAIT = timedelta(seconds=10)
# After an upgrade, a sweep spends about this long on old sessions, and leaves the rest to the next.
MAX_UPGRADE_SECONDS = 3

_PENDING = Exchange.Outcome.PENDING
_DERIVATION_FIELDS = ("revision", "parser_version", "state", "awaiting", "rebuild_after")


def derive_turns(enrollment: Enrollment) -> None:
    """Add the turns of every exchange that has none yet. A repeat changes nothing."""
    while _advance(enrollment.pk, may_wait=False):
        pass


def rebuild_turns(enrollment: Enrollment) -> None:
    """Derive the session anew from its stored bodies. Turns keep their ids.

    It writes in short transactions, so call it outside one. If it is cut short, a sweep finishes.
    """
    request_rebuild(enrollment.pk)
    derive_turns(enrollment)


@transaction.atomic
def request_rebuild(enrollment_id: UUID) -> None:
    """Leave a rebuild to the next sweep. From here on no worker can save what it read earlier."""
    exchanges = Exchange.objects.filter(account=enrollment_id)
    if not saving.lock_session(enrollment_id) or not (last := exchanges.only("pk").last()):
        return
    Derivation.objects.get_or_create(enrollment_id=enrollment_id)
    Derivation.objects.filter(pk=enrollment_id).update(parser_version=0, revision=F("revision") + 1)
    # One is enough for the sweep to find the session.
    exchanges.filter(pk=last.pk).update(derived_version=0)


def derive_waiting() -> None:
    """Derive what is new, then correct sessions that earlier rules derived, one at a time."""
    deadline = time.monotonic() + MAX_UPGRADE_SECONDS
    failed: set[UUID] = set()
    upgraded: set[UUID] = set()
    while True:
        # A batch of each in turn, so that no session waits for another.
        if sum(_try(each, failed) for each in _sessions_behind() - failed):
            continue
        old = _outdated_session(PARSER_VERSION, *upgraded)
        if not old or (upgraded and time.monotonic() > deadline):
            return
        upgraded.add(old[0][0])
        _try(old[0][0], failed)


def _try(enrollment_id: UUID, failed: set[UUID]) -> bool:
    try:
        return _advance(enrollment_id, may_wait=True)
    except Exception:
        logger.exception("Could not derive the turns of enrollment %s", enrollment_id)
        failed.add(enrollment_id)
        return False


def _sessions_behind() -> set[UUID]:
    behind = {account for (account,) in _sessions_with_endings()}
    pending = defaultdict(set)
    for enrollment_id, exchange_id in _pending():
        pending[enrollment_id].add(str(exchange_id))
    for enrollment_id, awaiting in _awaited(PARSER_VERSION) if pending.keys() - behind else ():
        pending[enrollment_id].difference_update(awaiting)
    return behind | {enrollment_id for enrollment_id, unread in pending.items() if unread}


def _advance(enrollment_id: UUID, *, may_wait: bool) -> bool:
    """Fold and save one batch. True if there may be more to do."""
    if not (read := _read_derivation(enrollment_id)):
        return False
    if read.revision and read.parser_version != PARSER_VERSION:
        return _rebuild(read)
    awaiting = {UUID(exchange_id) for exchange_id in read.awaiting}
    limit = BATCH_EXCHANGES + len(awaiting)
    underived = _exchanges(_underived(enrollment_id, PARSER_VERSION, limit))
    found = [each for each in underived if each.outcome != _PENDING or each.pk not in awaiting]
    if not (found := found[:BATCH_EXCHANGES]):
        return False
    state = State.from_bytes(bytes(read.state)) if read.state else State()
    now = timezone.now()
    # What has been folded before must not wait in a rebuild, or its turns would go meanwhile.
    wait_from = max(now - MAX_WAIT, state.cursor[0] if state.cursor else now - MAX_WAIT)
    batch = Batch(enrollment_id, state, awaiting, wait_from if may_wait else None)
    batch.parsed = Parsed(found)
    resting = may_wait and read.rebuild_after and read.rebuild_after > now
    for exchange in found:
        if not batch.take(exchange) and not resting:
            return _rebuild(read, batch.wait_from)
        if batch.waits or batch.is_full:
            break
    try:
        if batch.taken and not saving.append(read, batch):
            return True
    except saving.TooLarge:
        return _rebuild(read, batch.wait_from)
    is_cut_short = batch.is_full or len(found) == BATCH_EXCHANGES
    return bool(batch.taken) and is_cut_short and not batch.waits


def _rebuild(read: Derivation, wait_from: datetime | None = None) -> bool:
    began = time.monotonic()
    batch = Batch(read.pk, State(), set(), wait_from)
    for exchange in _exchanges(_in_order(Exchange.objects.filter(account=read.pk))):
        batch.take(exchange)
        if batch.waits:
            break
    turns = list(batch.turns.values())
    old = list(Turn.objects.filter(enrollment=read.pk).only(*COMPARED_FIELDS))
    batch.state.kept_ids = keep_ids(old, turns)
    turns = with_placeholders(old, turns, PARSER_VERSION)
    rest = timedelta(seconds=(time.monotonic() - began) * REST_PER_REBUILD)
    saving.replace(read, batch, old, turns, timezone.now() + rest)
    return True


def _read_derivation(enrollment_id: UUID) -> Derivation | None:
    """A blank one if the session has none yet, and None if it has been erased."""
    for row in _derivation(enrollment_id):
        values = dict(zip(_DERIVATION_FIELDS, row, strict=True)) if row[0] else {}
        return Derivation(enrollment_id=enrollment_id, **values)
    return None


def _exchanges(rows: Iterable[Sequence[Any]]) -> list[Exchange]:
    return [Exchange.from_db(DEFAULT_DB_ALIAS, EXCHANGE_FIELDS, row) for row in rows]


def _in_order(exchanges: QuerySet[Exchange]) -> QuerySet[Any, Any]:
    return exchanges.order_by("started_at", "id").values_list(*EXCHANGE_FIELDS)


def _new() -> QuerySet[Exchange]:
    return Exchange.objects.filter(derived_version=0).order_by()


@prepared
def _derivation(enrollment_id: UUID) -> QuerySet[Any, Any]:
    found = Enrollment.objects.filter(
        pk=enrollment_id, content_erased_at=None, account__erased_at=None
    )
    return found.order_by().values_list(*(f"derivation__{name}" for name in _DERIVATION_FIELDS))


@prepared
def _underived(enrollment_id: UUID, version: int, limit: int) -> QuerySet[Any, Any]:
    found = Exchange.objects.filter(account=enrollment_id, derived_version__in=range(version))
    return _in_order(found)[:limit]


@prepared
def _sessions_with_endings() -> QuerySet[Any, Any]:
    return _new().exclude(outcome=_PENDING).values_list("account").distinct()


@prepared
def _pending() -> QuerySet[Any, Any]:
    return _new().filter(outcome=_PENDING).values_list("account", "id")


@prepared
def _awaited(version: int) -> QuerySet[Any, Any]:
    current = Derivation.objects.filter(pk__in=_new().values("account"), parser_version=version)
    return current.values_list("pk", "awaiting")


@prepared
def _outdated_session(version: int, *passed: UUID) -> QuerySet[Any, Any]:
    outdated = Exchange.objects.filter(derived_version__in=range(1, version)).order_by()
    return outdated.exclude(account__in=passed).values_list("account")[:1]
