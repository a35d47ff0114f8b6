"""Keeps each session's turns up to date with its exchanges.

Folding happens outside any transaction. The result is saved only if nobody else has saved since
the state was read, so two workers may repeat each other's work but never each other's turns.
"""

import logging
import time
from collections import defaultdict
from datetime import datetime, timedelta
from uuid import UUID

from django.db import transaction
from django.db.models import F, Max, QuerySet
from django.utils import timezone

from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Derivation, Turn
from assessments.transcript.batches import EXCHANGE_FIELDS, Batch
from assessments.transcript.folding import PARSER_VERSION
from assessments.transcript.stable_ids import COMPARED_FIELDS, keep_ids, with_placeholders
from assessments.transcript.state import State
from proxy.archive import handover
from proxy.archive.persist import lock_account
from proxy.models import Exchange

logger = logging.getLogger(__name__)

BATCH_EXCHANGES = 100
ROWS_PER_QUERY = 500
# A session whose exchanges keep arriving out of order rests this many times as long as its
# last rebuild took, so that it cannot fill a worker.
REST_PER_REBUILD = 5
# After an upgrade, a sweep spends about this long on old sessions, and leaves the rest to the next.
MAX_UPGRADE_SECONDS = 3


def derive_turns(enrollment: Enrollment) -> None:
    """Add the turns of every exchange that has none yet. A repeat changes nothing."""
    while _advance(enrollment.pk, may_rest=False):
        pass


def rebuild_turns(enrollment: Enrollment) -> None:
    """Derive the session anew from its stored bodies. Turns keep their ids."""
    with transaction.atomic():
        if not _lock(enrollment.pk):
            return
        # From here on no worker can save what it read earlier, and a sweep would finish the job.
        Derivation.objects.get_or_create(enrollment=enrollment)
        Derivation.objects.filter(pk=enrollment.pk).update(
            parser_version=0, revision=F("revision") + 1
        )
        Exchange.objects.filter(account=enrollment.pk).update(derived_version=0)
    derive_turns(enrollment)


def derive_waiting() -> None:
    """Derive what is new, then correct sessions that earlier rules derived, one at a time."""
    deadline = time.monotonic() + MAX_UPGRADE_SECONDS
    failed: set[UUID] = set()
    upgraded: set[UUID] = set()
    outdated = Exchange.objects.filter(derived_version__in=range(1, PARSER_VERSION)).order_by()
    while True:
        # A batch of each in turn, so that no session waits for another.
        if sum(_try(each, failed) for each in _sessions_behind() - failed):
            continue
        old = outdated.exclude(account__in=upgraded).values_list("account", flat=True)[:1]
        if not old or (upgraded and time.monotonic() > deadline):
            return
        upgraded.add(old[0])
        _try(old[0], failed)


def _try(enrollment_id: UUID, failed: set[UUID]) -> bool:
    try:
        return _advance(enrollment_id, may_rest=True)
    except Exception:
        logger.exception("Could not derive the turns of enrollment %s", enrollment_id)
        failed.add(enrollment_id)
        return False


def _underived() -> QuerySet[Exchange]:
    return Exchange.objects.filter(derived_version__in=range(PARSER_VERSION))


def _derivable() -> QuerySet[Enrollment]:
    return Enrollment.objects.filter(content_erased_at=None)


def _sessions_behind() -> set[UUID]:
    new = Exchange.objects.filter(derived_version=0).order_by()
    found = set(new.values_list("account", "outcome").distinct())
    behind = {account for account, outcome in found if outcome != Exchange.Outcome.PENDING}
    if not (only_pending := {account for account, _ in found} - behind):
        return behind
    pending = defaultdict(set)
    unended = new.filter(account__in=only_pending)
    for enrollment_id, exchange_id in unended.values_list("account", "id"):
        pending[enrollment_id].add(str(exchange_id))
    current = Derivation.objects.filter(pk__in=list(pending), parser_version=PARSER_VERSION)
    for enrollment_id, awaiting in current.values_list("pk", "awaiting"):
        pending[enrollment_id].difference_update(awaiting)
    return behind | {enrollment_id for enrollment_id, unread in pending.items() if unread}


def _advance(enrollment_id: UUID, *, may_rest: bool) -> bool:
    """Fold and save one batch. True if there may be more to do."""
    if not _derivable().filter(pk=enrollment_id).exists():
        return False
    read = next(iter(Derivation.objects.filter(pk=enrollment_id)), None)
    if read and read.parser_version != PARSER_VERSION:
        return _rebuild(read)
    read = read or Derivation(enrollment_id=enrollment_id)
    awaiting = {UUID(exchange_id) for exchange_id in read.awaiting}
    underived = _in_order(_underived().filter(account=enrollment_id))
    found = [
        exchange
        for exchange in underived[: BATCH_EXCHANGES + len(awaiting)]
        if exchange.outcome != Exchange.Outcome.PENDING or exchange.pk not in awaiting
    ][:BATCH_EXCHANGES]
    if not found:
        return False
    state = State.from_bytes(bytes(read.state)) if read.state else State()
    batch = Batch(enrollment_id, state, awaiting)
    batch.parsed = handover.collect(found)
    resting = may_rest and read.rebuild_after and read.rebuild_after > timezone.now()
    for exchange in found:
        if not batch.take(exchange) and not resting:
            return _rebuild(read)
    if not batch.taken:
        return False
    with transaction.atomic():
        if not _claim(read, batch, read.rebuild_after):
            return True
        _append(batch, read.revision + 1)
    _refresh_prompt_lengths(batch)
    return len(found) == BATCH_EXCHANGES


def _rebuild(read: Derivation) -> bool:
    began = time.monotonic()
    batch = Batch(read.pk, State(), set())
    for exchange in list(_in_order(Exchange.objects.filter(account=read.pk))):
        batch.take(exchange)
    stored = Turn.objects.filter(enrollment=read.pk)
    turns = list(batch.turns.values())
    old = list(stored.only(*COMPARED_FIELDS))
    batch.state.kept_ids = keep_ids(old, turns)
    turns = with_placeholders(old, turns, PARSER_VERSION)
    for sequence, turn in enumerate(turns, 1):
        turn.sequence, turn.revision = sequence, read.revision + 1
    rest = timedelta(seconds=(time.monotonic() - began) * REST_PER_REBUILD)
    with transaction.atomic():
        if _claim(read, batch, timezone.now() + rest):
            stored.delete()
            Turn.objects.bulk_create(turns, ROWS_PER_QUERY)
    _refresh_prompt_lengths(batch)
    return True


def _refresh_prompt_lengths(batch: Batch) -> None:
    if batch.previewed:
        refresh_summary(batch.enrollment_id)


def _in_order(exchanges: QuerySet[Exchange]) -> QuerySet[Exchange]:
    return exchanges.order_by("started_at", "id").only(*EXCHANGE_FIELDS)


def _lock(enrollment_id: UUID) -> bool:
    """Hold off erasure until the transaction ends. False if it has already happened."""
    return lock_account(enrollment_id) and _derivable().filter(pk=enrollment_id).exists()


def _claim(read: Derivation, batch: Batch, rebuild_after: datetime | None) -> bool:
    """Save the batch's state, unless the session was erased or saved by another meanwhile."""
    if not _lock(read.pk):
        return False
    if not read.revision:
        Derivation.objects.get_or_create(enrollment_id=read.pk)
    if not Derivation.objects.filter(pk=read.pk, revision=read.revision).update(
        revision=read.revision + 1,
        parser_version=PARSER_VERSION,
        state=batch.state.to_bytes(),
        awaiting=sorted(map(str, batch.awaiting)),
        rebuild_after=rebuild_after,
    ):
        return False
    _mark_derived(batch.ended)
    Exchange.objects.bulk_update(batch.previewed, ["preview", "prompt_length"], ROWS_PER_QUERY // 5)
    return True


def _mark_derived(ended: list[Exchange]) -> None:
    """An exchange that has gained its other half since it was read is left for another run."""
    as_read = defaultdict(list)
    for exchange in ended:
        as_read[exchange.outcome, exchange.path].append(exchange.pk)
    for (outcome, path), ids in as_read.items():
        unchanged = Exchange.objects.filter(outcome=outcome, path=path)
        for start in range(0, len(ids), ROWS_PER_QUERY):
            some = unchanged.filter(pk__in=ids[start : start + ROWS_PER_QUERY])
            some.update(derived_version=PARSER_VERSION)


def _append(batch: Batch, revision: int) -> None:
    for turn_id, values in batch.amendments.items():
        Turn.objects.filter(pk=turn_id).update(revision=revision, **values)
    new = list(batch.turns.values())
    if not new:
        return
    earliest = min(map(_place, new))
    overlapped = []
    if batch.began_after and earliest < batch.began_after:
        # A slow reply goes in beside its request, ahead of exchanges that began meanwhile.
        recent = Exchange.objects.filter(account=batch.enrollment_id, started_at__gte=earliest[0])
        theirs = Turn.objects.filter(exchange__in=recent).select_related("exchange")
        overlapped = list(theirs.only("sequence", "exchange__started_at"))
    stored = Turn.objects.filter(enrollment=batch.enrollment_id)
    first = (stored.aggregate(last=Max("sequence"))["last"] or 0) - len(overlapped) + 1
    moved = []
    for sequence, turn in enumerate(sorted([*overlapped, *new], key=_place), first):
        if turn.id not in batch.turns and turn.sequence != sequence:
            moved.append(turn)
        turn.sequence, turn.revision = sequence, revision
    Turn.objects.bulk_update(moved, ["sequence", "revision"], ROWS_PER_QUERY)
    Turn.objects.bulk_create(new, ROWS_PER_QUERY)


def _place(turn: Turn) -> tuple[datetime, UUID]:
    return turn.exchange.started_at, turn.exchange_id
