"""Reads stored exchanges and folds them into rows of turns, ready to be saved together."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields
from datetime import datetime, timedelta
from uuid import UUID

from django.db import Error as DatabaseError

from assessments.models.turn import Turn
from assessments.transcript.drafts import DerivedTurns
from assessments.transcript.folding import PARSER_VERSION, fold_reply, fold_request, is_overtaken
from assessments.transcript.hook_events import REPORT
from assessments.transcript.parts import RecordedRequest
from assessments.transcript.reports import fold_report
from assessments.transcript.state import State
from proxy.archive.bodies import BodyReader
from proxy.archive.describing import PREVIEW_LENGTH
from proxy.archive.handover import Parsed
from proxy.archive.pacing import MAX_STEP_BYTES, MAX_STEP_ROWS
from proxy.models import Exchange
from proxy.protocols.messages import Reply, Request
from proxy.protocols.reading import read_reply, read_request
from proxy.protocols.values import as_dict, load, storable

logger = logging.getLogger(__name__)

MAX_LABEL_CHARS = 200
UNREADABLE = "Unreadable exchange"
# All that a batch reads of an exchange, in the model's order.
EXCHANGE_FIELDS = (
    "id",
    "protocol",
    "operation",
    "path",
    "request_headers",
    "tool",
    "started_at",
    "response_time_ms",
    "outcome",
    "status",
    "response_content_type",
    "error",
    "preview",
    "prompt_length",
    "derived_version",
)


class Batch:
    """Exchanges are folded in the order in which they began: none can repeat a later one."""

    def __init__(
        self, enrollment_id: UUID, state: State, awaiting: set[UUID], wait_from: datetime | None
    ) -> None:
        self.enrollment_id, self.state, self.awaiting = enrollment_id, state, awaiting
        # A request that began after this waits for its conversation's last reply, and then no
        # later exchange may be taken.
        self.wait_from, self.waits = wait_from, False
        self.turns: dict[UUID, Turn] = {}
        self.characters = 0
        # News of turns that are already stored.
        self.amendments: dict[UUID, dict[str, object]] = {}
        self.ended: list[Exchange] = []
        # Exchanges whose preview, as the archive guessed it, is not what the person typed.
        self.previewed: list[Exchange] = []
        self.bodies = BodyReader()
        self.parsed = Parsed()
        self.taken = 0
        # The last exchange that was folded before this batch.
        self.began_after = state.cursor

    @property
    def is_full(self) -> bool:
        return len(self.turns) >= MAX_STEP_ROWS or self.characters >= MAX_STEP_BYTES

    def take(self, exchange: Exchange) -> bool:
        """Fold what is new of an exchange. False if it comes too late to be added at the end."""
        place = (exchange.started_at, exchange.id)
        # A reply that was stored ahead of its request has no path, and comes back with it.
        is_model_call = exchange.path and exchange.operation in ("generate", "compact")
        if exchange.operation == REPORT:
            if self.state.cursor and place <= self.state.cursor:
                return False
            self.state.cursor = place
            with self._folding(exchange, "report", exchange.started_at) as derived:
                event = as_dict(load(self.bodies.read(exchange, "request")))
                fold_report(self.state, derived, event)
            self._set_preview(exchange, derived.typed)
        elif is_model_call and exchange.id not in self.awaiting:
            if self.state.cursor and place <= self.state.cursor:
                return False
            self._take_request(exchange)
            if self.waits:
                return True
        elif exchange.path and not is_model_call:
            self._set_preview(exchange, "")
        if exchange.outcome != Exchange.Outcome.PENDING:
            if exchange.id in self.state.asked and not self._take_reply(exchange):
                return False
            self.state.asked.pop(exchange.id, None)
            self.awaiting.discard(exchange.id)
            self.ended.append(exchange)
        self.parsed.drop(exchange.id)
        self.taken += 1
        return True

    def _take_request(self, exchange: Exchange) -> None:
        before, self.state.cursor = self.state.cursor, (exchange.started_at, exchange.id)
        may_wait = self.wait_from is not None and exchange.started_at > self.wait_from
        with self._folding(exchange, "request", exchange.started_at) as derived:
            self.waits = not fold_request(self.state, derived, self._recorded(exchange), may_wait)
        if self.waits:
            self.state.cursor = before
            return
        self.awaiting.add(exchange.id)
        self._set_preview(exchange, derived.typed)

    def _set_preview(self, exchange: Exchange, typed: str) -> None:
        preview = storable(typed[:PREVIEW_LENGTH])
        if (exchange.preview, exchange.prompt_length) != (preview, len(typed)):
            exchange.preview, exchange.prompt_length = preview, len(typed)
            self.previewed.append(exchange)

    def _take_reply(self, exchange: Exchange) -> bool:
        ended_at = exchange.started_at + timedelta(milliseconds=exchange.response_time_ms or 0)
        with self._folding(exchange, "response", ended_at) as derived:
            reply = self._reply(exchange)
            is_latest = self.state.cursor == (exchange.started_at, exchange.id)
            if not is_latest and is_overtaken(self.state, exchange.id, reply):
                return False
            client_left = exchange.outcome == Exchange.Outcome.CLIENT_CLOSED
            fold_reply(self.state, derived, reply, client_left)
        return True

    @contextmanager
    def _folding(self, exchange: Exchange, half: str, at: datetime) -> Iterator[DerivedTurns]:
        """Whatever goes wrong with one body becomes a turn that says so, and blocks nothing."""
        derived = DerivedTurns(exchange.id)
        try:
            yield derived
        except DatabaseError:
            raise
        except Exception as error:
            # The error's own message may quote the candidate, and logs outlive erasure.
            where = "".join(traceback.format_tb(error.__traceback__))
            logger.error("%s in the %s of %s\n%s", type(error).__name__, half, exchange, where)
            text = f"This {half} could not be read in full. See the raw exchange."
            derived.add(f"unreadable {half}", "context", text, UNREADABLE)
        self._keep(exchange, derived, at)

    def _keep(self, exchange: Exchange, derived: DerivedTurns, at: datetime) -> None:
        for draft in derived.drafts:
            values = {field.name: getattr(draft, field.name) for field in fields(draft)}
            values.update(
                text=storable(draft.text),
                path=storable(draft.path),
                label=storable(draft.label[:MAX_LABEL_CHARS]),
                prompt_id=self._stored_id(draft.prompt_id),
                call_turn_id=self._stored_id(draft.call_turn_id),
            )
            self.characters += len(draft.text)
            self.turns[draft.id] = Turn(
                enrollment_id=self.enrollment_id,
                exchange=exchange,
                at=at,
                parser_version=PARSER_VERSION,
                **values,
            )
        for turn_id, values in derived.amendments.items():
            if turn := self.turns.get(turn_id):
                for name, value in values.items():
                    setattr(turn, name, value)
            else:
                stored_id = self.state.kept_ids.get(turn_id, turn_id)
                self.amendments.setdefault(stored_id, {}).update(values)

    def _stored_id(self, turn_id: UUID | None) -> UUID | None:
        return turn_id and self.state.kept_ids.get(turn_id, turn_id)

    def _recorded(self, exchange: Exchange) -> RecordedRequest:
        request = self.parsed.get(exchange.id, "request")
        if not isinstance(request, Request):
            body = self.bodies.read(exchange, "request")
            request = read_request(exchange.protocol, body, exchange.path)
        path = exchange.path.partition("?")[0]
        return RecordedRequest(request, exchange.request_headers, exchange.tool, path)

    def _reply(self, exchange: Exchange) -> Reply:
        if exchange.status != 200:
            return Reply(error=exchange.error)
        if isinstance(reply := self.parsed.get(exchange.id, "response"), Reply):
            return reply
        body = self.bodies.read(exchange, "response")
        return read_reply(exchange.protocol, body, exchange.response_content_type)
