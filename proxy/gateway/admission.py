"""Takes a checked request through the limits and into the journal, waiting where that helps."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from proxy.gateway import refusals
from proxy.gateway.asgi import ClientGone, Receive, Scope
from proxy.gateway.config import Config
from proxy.gateway.directory import Access, Directory
from proxy.gateway.policy import Plan, plan_call
from proxy.gateway.recorder import Recorder
from proxy.live import entries
from proxy.live.store import Admit, Decision, Lapse, LiveUnavailable
from proxy.protocols import edits, headers
from proxy.protocols.errors import Rejected
from proxy.protocols.inspection import Inspection
from proxy.protocols.values import storable

# Token counts are free and come in bursts, so they have a rate allowance of their own.
_COUNTS_PER_MINUTE = 300
# Calls that end in another process are found by asking again.
_POLL_SECONDS = 0.2


@dataclass(slots=True)
class Call:
    """An admitted call: journalled, reserved, and owed exactly one settlement."""

    id: UUID
    access: Access
    request: Inspection
    plan: Plan
    upstream_body: bytes
    # Seconds spent queueing behind the account's other calls.
    waited: float = 0
    admission_seconds: float = 0
    # The provider's key or token, once it has been sent.
    secret: str = field(default="", repr=False)

    def take_body(self) -> bytes:
        """Once, so that a long stream does not keep its request in memory."""
        body, self.upstream_body = self.upstream_body, b""
        return body


@dataclass(slots=True)
class _Queue:
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    freed: asyncio.Event = field(default_factory=asyncio.Event)
    length: int = 0


class Admission:
    def __init__(self, directory: Directory, recorder: Recorder, config: Config) -> None:
        self._directory = directory
        self._recorder = recorder
        self._patience = {
            "concurrency": config.slot_wait_seconds,
            "reserved": config.reservation_wait_seconds,
        }
        self._queues: dict[str, _Queue] = {}

    async def admit(
        self, scope: Scope, receive: Receive, access: Access, request: Inspection, body: bytes
    ) -> Call:
        if request.references:
            ids = sorted(map(storable, request.references))
            live, account_id = self._recorder.live, access.grant.account_id
            if strangers := await asyncio.to_thread(live.unowned, account_id, ids):
                raise refusals.not_owned(strangers[0])
        call, decision = await self._attempt(scope, access, request, body)
        if decision.verdict in self._patience:
            call, decision = await self._queue(scope, receive, call, decision, body)
        if decision.verdict != "admitted":
            raise refusals.over_limit(decision, call.access.grant)
        return call

    def call_ended(self, account: str) -> None:
        if queue := self._queues.get(account):
            queue.freed.set()

    async def _queue(
        self, scope: Scope, receive: Receive, call: Call, decision: Decision, body: bytes
    ) -> tuple[Call, Decision]:
        """Only the call at the head of an account's queue keeps asking."""
        account, began = call.access.account, time.monotonic()
        queue = self._queues.setdefault(account, _Queue())
        queue.length += 1
        hung_up = asyncio.ensure_future(receive())

        def seconds_left() -> float:
            return began + self._patience.get(decision.verdict, 0) - time.monotonic()

        try:
            try:
                await asyncio.wait_for(queue.turn.acquire(), seconds_left())
            except TimeoutError:
                return call, decision
            try:
                while not hung_up.done():
                    queue.freed.clear()
                    call, decision = await self._attempt(scope, call.access, call.request, body)
                    if seconds_left() <= 0:
                        call.waited = time.monotonic() - began
                        return call, decision
                    with suppress(TimeoutError):
                        await asyncio.wait_for(queue.freed.wait(), _POLL_SECONDS)
                raise ClientGone
            finally:
                queue.turn.release()
        finally:
            hung_up.cancel()
            queue.length -= 1
            if not queue.length:
                del self._queues[account]

    async def _attempt(
        self, scope: Scope, access: Access, request: Inspection, body: bytes
    ) -> tuple[Call, Decision]:
        while True:
            try:
                plan = plan_call(access, request)
            except Rejected:
                cached, access = access, await self._directory.load(access.key_hash)
                if access == cached:
                    raise
                continue
            if plan.upstream.api_key is None:
                cached, access = access, await self._directory.load(access.key_hash)
                if access != cached:
                    continue
                await self._recorder.report_upstream(plan.upstream.id, "key_refused")
                raise refusals.provider_key_refused()
            edited = edits.upstream_body(request, body, plan.model_id)
            call = Call(uuid4(), access, request, plan, edited)
            decision = await self._submit(self._admit_write(scope, call, body))
            if decision.verdict != "stale":
                return call, decision
            access = await self._directory.load(access.key_hash)

    async def _submit(self, write: Admit) -> Decision:
        try:
            decision = await self._recorder.committer.submit(write)
        except LiveUnavailable:
            # The write that meets an outage may have landed without its answer.
            self._recorder.undo_later(Lapse(write.account, write.exchange, write.now))
            raise
        assert decision is not None
        return decision

    def _admit_write(self, scope: Scope, call: Call, body: bytes) -> Admit:
        access, request, plan, now = call.access, call.request, call.plan, time.time()
        grant, route = access.grant, request.route
        per_minute, budget = grant.requests_per_minute, grant.budget_micros
        if per_minute is not None and not route.metered:
            per_minute = max(per_minute, _COUNTS_PER_MINUTE)
        began = entries.Began(
            exchange_id=call.id,
            account_id=grant.account_id,
            at=now,
            protocol=route.protocol,
            operation=route.action,
            path=storable(scope["path"]),
            model_requested=storable(request.model),
            model_sent=storable(plan.model),
            upstream_id=plan.upstream.id,
            streamed=request.streamed,
            bridged=request.bridged,
            headers=headers.for_record(scope["headers"]),
        )
        return Admit(
            account=access.account,
            exchange=str(call.id),
            gateway=self._recorder.id,
            now=now,
            expires=now + entries.MAX_CALL_SECONDS,
            account_revision=access.account_revision,
            catalogue_revision=access.catalogue_revision,
            micros=plan.micros,
            tokens=plan.tokens,
            slots=int(route.metered),
            lane="calls" if route.metered else "counts",
            budget_micros=None if budget is None else max(budget + grant.refund_micros, 0),
            budget_tokens=grant.budget_tokens,
            per_minute=per_minute,
            max_concurrent=grant.max_concurrent,
            header=entries.encode(began),
            body=body,
        )
