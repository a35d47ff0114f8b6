"""Saves folded turns, in transactions that stay short whatever the size of the session.

Each is made only if nobody else has saved since the state was read, so two workers may repeat
each other's work but never each other's turns.
"""

from collections.abc import Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from assessments.enrollment.summary import refresh_summary
from assessments.models.enrollment import Enrollment
from assessments.models.turn import Derivation, Turn
from assessments.transcript.batches import Batch
from assessments.transcript.folding import PARSER_VERSION
from proxy.archive.pacing import MAX_STEP_BYTES, MAX_STEP_ROWS, by_size, paced
from proxy.archive.persist import lock_account
from proxy.archive.statements import insert, prepared, update
from proxy.models import Exchange

# A batch ends once it fills a step, so it takes a very large exchange to pass these.
MAX_APPENDED_ROWS = 5 * MAX_STEP_ROWS
MAX_APPENDED_CHARS = 3 * MAX_STEP_BYTES


def lock_session(enrollment_id: UUID) -> bool:
    """Hold off erasure until the transaction ends. False if it has already happened."""
    # The enrollment first, as all who take both do. Inserting a turn would take it last.
    return bool(_not_erased(enrollment_id)) and lock_account(enrollment_id)


@prepared
def _not_erased(enrollment_id: UUID) -> QuerySet[Any, Any]:
    found = Enrollment.objects.filter(pk=enrollment_id, content_erased_at=None)
    return found.select_for_update(no_key=True).order_by().values_list("pk")


class TooLarge(Exception):
    """The batch changes too much for one transaction."""


def append(read: Derivation, batch: Batch) -> bool:
    """Add a batch's turns to the session. False if it was erased or saved by another meanwhile."""
    new, moved = list(batch.turns.values()), _number(batch)
    if len(new) + len(moved) > MAX_APPENDED_ROWS or batch.characters > MAX_APPENDED_CHARS:
        raise TooLarge
    state = _state_fields(batch, read.rebuild_after)
    with transaction.atomic():
        if not _claim(read, state):
            return False
        for turn_id, values in batch.amendments.items():
            update(Turn, {**values, "revision": read.revision}, id=turn_id)
        for turn_id, sequence in moved.items():
            update(Turn, {"sequence": sequence, "revision": read.revision}, id=turn_id)
        _insert(new, read.revision)
        _mark_derived(batch.ended)
        changes_summary = _set_previews(batch.previewed)
    if changes_summary:
        refresh_summary(read.pk)
    return True


def replace(
    read: Derivation, batch: Batch, old: list[Turn], new: list[Turn], rebuild_after: datetime
) -> None:
    """Put `new` in place of all the session's turns, unless it is erased or saved by another.

    Until the last step the session has no current state and an underived exchange, so that a
    sweep starts again if this is cut short.
    """
    sizes = {turn.id: len(turn.text) for turn in old}
    gone = sizes.keys() - {turn.id for turn in new}
    for sequence, turn in enumerate(new, 1):
        turn.sequence = sequence
        sizes[turn.id] = sizes.get(turn.id, 0) + len(turn.text)
    underived = [each for each in batch.ended if each.derived_version != PARSER_VERSION]
    writes: list[tuple[str, Any]] = [("gone", turn) for turn in old if turn.id in gone]
    writes += (("new", turn) for turn in new)
    writes += (("previewed", exchange) for exchange in batch.previewed)
    writes += (("derived", exchange) for exchange in underived)
    steps = list(by_size(writes, lambda write: sizes.get(write[1].pk, 0))) or [[]]
    state = _state_fields(batch, rebuild_after)
    for step in paced(steps):
        with transaction.atomic():
            if not _claim(read, state if step is steps[-1] else {"parser_version": 0}):
                return
            Turn.objects.filter(pk__in=[turn.pk for turn in _of("gone", step)]).delete()
            _insert(_of("new", step), read.revision, replacing=True)
            _set_previews(_of("previewed", step))
            _mark_derived(_of("derived", step))
    refresh_summary(read.pk)


def _of(kind: str, writes: list[tuple[str, Any]]) -> list[Any]:
    return [row for its_kind, row in writes if its_kind == kind]


def _state_fields(batch: Batch, rebuild_after: datetime | None) -> dict[str, object]:
    return {
        "parser_version": PARSER_VERSION,
        "state": batch.state.to_bytes(),
        "awaiting": sorted(map(str, batch.awaiting)),
        "rebuild_after": rebuild_after,
    }


def _claim(read: Derivation, fields: dict[str, object]) -> bool:
    """Move on to the next revision, unless the session was erased or saved by another."""
    if not lock_session(read.pk):
        return False
    if not read.revision:
        Derivation.objects.get_or_create(enrollment_id=read.pk)
    fields = {**fields, "revision": read.revision + 1}
    if not update(Derivation, fields, enrollment=read.pk, revision=read.revision):
        return False
    read.revision += 1
    return True


def _insert(turns: Sequence[Turn], revision: int, *, replacing: bool = False) -> None:
    for turn in turns:
        turn.revision = revision
    insert(turns, replacing=replacing)


def _mark_derived(ended: Sequence[Exchange]) -> None:
    """An exchange that has gained its other half since it was read is left for another run."""
    for each in ended:
        as_read = {"id": each.pk, "outcome": each.outcome, "path": each.path}
        update(Exchange, {"derived_version": PARSER_VERSION}, **as_read)


def _set_previews(exchanges: Sequence[Exchange]) -> bool:
    """True if one of them has ended, and so counts in the summary already."""
    any_ended = False
    for each in exchanges:
        fields = {"preview": each.preview, "prompt_length": each.prompt_length}
        if not update(Exchange, fields, id=each.pk, outcome=Exchange.Outcome.PENDING):
            any_ended = bool(update(Exchange, fields, id=each.pk)) or any_ended
    return any_ended


@prepared
def _last_sequence(enrollment_id: UUID) -> QuerySet[Any, Any]:
    turns = Turn.objects.filter(enrollment=enrollment_id)
    return turns.order_by("-sequence").values_list("sequence")[:1]


def _number(batch: Batch) -> dict[UUID, int]:
    """Give the new turns their sequence. Returns that of each stored turn which must move."""
    new = list(batch.turns.values())
    if not new:
        return {}
    earliest = min(map(_place, new))
    overlapped = []
    if batch.began_after and earliest < batch.began_after:
        # A slow reply goes in beside its request, ahead of exchanges that began meanwhile.
        recent = Exchange.objects.filter(account=batch.enrollment_id, started_at__gte=earliest[0])
        theirs = Turn.objects.filter(exchange__in=recent).select_related("exchange")
        overlapped = list(theirs.only("sequence", "exchange__started_at"))
    [(last,)] = _last_sequence(batch.enrollment_id) or [(0,)]
    moved = {}
    in_order = sorted([*overlapped, *new], key=_place)
    for sequence, turn in enumerate(in_order, last - len(overlapped) + 1):
        if turn.id not in batch.turns and turn.sequence != sequence:
            moved[turn.id] = sequence
        turn.sequence = sequence
    return moved


def _place(turn: Turn) -> tuple[datetime, UUID]:
    return turn.exchange.started_at, turn.exchange_id
