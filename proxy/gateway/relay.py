"""Carries one admitted call to its provider and back.

Whatever happens, the call is settled once, and before the client has the end of the reply.
"""

import asyncio
import logging
import time
from dataclasses import dataclass, replace
from functools import partial

from proxy.credentials import CredentialError
from proxy.gateway import refusals
from proxy.gateway.admission import Call
from proxy.gateway.asgi import SEND_NOW, Headers, Receive, Scope, Send, SendNow, respond
from proxy.gateway.config import Config
from proxy.gateway.connections import BrokenReply, Connection, Pool, Shortcut
from proxy.gateway.providers import TRANSPORT_ERRORS, describe_failure, diagnose, outgoing
from proxy.gateway.recorder import Recorder
from proxy.gateway.settlement import Received, ending_of, settlement_of, without_key
from proxy.gateway.tokens import Tokens
from proxy.live.documents import Problem
from proxy.live.entries import Ended, Outcome
from proxy.live.store import Own, Write
from proxy.protocols import headers
from proxy.protocols.errors import Rejected
from proxy.protocols.events import DONE
from proxy.protocols.faults import Fault, classify
from proxy.protocols.watching import WORTH_DECODING, StreamWatcher, Watcher, watch

logger = logging.getLogger(__name__)

# Asks a proxy in front to pass each event on at once.
_UNBUFFERED = [(b"cache-control", b"no-cache"), (b"x-accel-buffering", b"no")]
_BROKE_OFF = "The model provider's reply broke off before its end."
# How an HTTP chunk of a few whole events begins and ends. Any other is left to the parser.
_CHUNK_SIZES = {form % size: size for size in range(1, 2048) for form in (b"%x", b"%X")}
_CHUNK_ENDS = (b"\n\n\r\n", b"\n\r\n\r\n")


@dataclass(slots=True)
class Verdict:
    outcome: Outcome
    error: str = ""
    # What admins should hear about the provider.
    problem: Problem | None = None
    # What the client gets in place of the provider's reply, or of its end.
    refusal: Rejected | None = None
    fault: str = ""


def _failure(outcome: Outcome, error: str, problem: Problem | None = "failing") -> Verdict:
    return Verdict(outcome, error, problem, refusals.provider_failed(error))


def _no_token(error: CredentialError) -> Verdict:
    logger.warning("%s", error)
    if error.transient:
        return _failure(
            "unreachable", "The model provider's sign-in did not answer.", "unreachable"
        )
    refusal = refusals.provider_key_refused()
    return Verdict("unreachable", refusal.message, "key_refused", refusal, "key")


def _diagnosed(call: Call, fault: Fault) -> tuple[Problem | None, Rejected | None]:
    message = without_key(call, fault.message.encode()).decode()
    return diagnose(replace(fault, message=message), call.plan.upstream.endpoint)


def _reworded(call: Call, fault: Fault) -> Rejected | None:
    return _diagnosed(call, fault)[1]


def _shortcut(watcher: Watcher, body: bytearray, limit: int, send_now: SendNow) -> Shortcut:
    """All that `Relay` does with most events, in few calls and without waking its task."""
    worth_decoding, keep = WORTH_DECODING[watcher.protocol].search, body.extend

    def pass_on(framed: bytes) -> bool:
        size, _, rest = framed.partition(b"\r\n")
        events = rest[:-2]
        if _CHUNK_SIZES.get(size) != len(events) or not rest.endswith(_CHUNK_ENDS):
            return False
        if len(body) + len(events) > limit or worth_decoding(events) or events.find(DONE) >= 0:
            return False
        if not send_now(framed):
            return False
        keep(events)
        return True

    return pass_on


class Relay:
    def __init__(self, call: Call, recorder: Recorder, config: Config, send: Send) -> None:
        self.call = call
        self.outcome: Outcome = "interrupted"
        self.recording_seconds = 0.0
        self._recorder = recorder
        self._config = config
        self._send = send
        self._received = Received()
        self._headers: Headers = []
        self._started = False
        # The end of the reply, which waits for the journal.
        self._held: list[bytes] = []
        self._reading: asyncio.Timeout | None = None
        self._stopped: Verdict | None = None
        self._progress = (0, self._received.sent_at)

    async def run(self, pool: Pool, tokens: Tokens, scope: Scope, receive: Receive) -> None:
        """Raises `Rejected` if the client is still to be answered, and not by the provider."""
        # A plain call is left to finish when its client goes, since the provider bills it in full.
        hang_up = asyncio.ensure_future(receive()) if self.call.request.streamed else None
        if hang_up:
            hang_up.add_done_callback(self._client_left)
        try:
            reading = self._read(pool, tokens, scope)
            # In a task of its own, so that each chunk wakes three coroutines and not a dozen.
            verdict = await (asyncio.create_task(reading) if hang_up else reading)
        except BaseException:
            cut_short = Verdict("interrupted", "The gateway stopped before this call ended.")
            _, writes = self._closing_writes(cut_short)
            self._recorder.in_background(self._recorder.insist(*writes))
            raise
        finally:
            if hang_up:
                hang_up.cancel()
        await self._finish(verdict)

    def check_progress(self, now: float) -> None:
        """Called every few seconds, in place of timers of the call's own."""
        size = len(self._received.body)
        if size != self._progress[0]:
            self._progress = (size, now)
        if now - self._progress[1] > self._config.silence_seconds:
            self._stop(_failure("truncated", "The reply stalled, so Hermes ended the call."))
        elif now - self._received.sent_at > self._config.call_seconds:
            self._stop(_failure("truncated", "The call ran too long, so Hermes ended it.", None))

    def _client_left(self, _: object) -> None:
        watcher = self._received.watcher
        # After the last word, only the usage is still to come, and that is worth a moment.
        delay = self._config.linger_seconds if watcher and watcher.finished else 0
        self._stop(Verdict("cancelled", "The client hung up before the reply ended."), delay)

    def _stop(self, verdict: Verdict | None, delay: float = 0) -> None:
        self._stopped = self._stopped or verdict
        if self._reading and not self._reading.expired():
            self._reading.reschedule(asyncio.get_running_loop().time() + delay)

    async def _read(self, pool: Pool, tokens: Tokens, scope: Scope) -> Verdict:
        connection = None
        try:
            async with asyncio.timeout(None) as self._reading:
                if self._stopped:
                    raise TimeoutError
                credential = await tokens.credential(self.call.plan.upstream)
                origin, head = outgoing(self.call, scope, credential)
                connection = await pool.take(origin)
                await connection.send(head, self.call.take_body())
                await self._read_reply(connection, scope.get(SEND_NOW))
        except CredentialError as error:
            return _no_token(error)
        except TRANSPORT_ERRORS as error:
            if self._received.status:
                return self._judge(whole=False)
            # A provider may close an idle connection just as it is reused, which is no outage.
            problem: Problem = "failing" if connection else "unreachable"
            return self._stopped or _failure("unreachable", describe_failure(error), problem)
        finally:
            self._reading = None
            if connection:
                pool.give_back(connection)
        return self._judge(whole=True)

    async def _read_reply(self, connection: Connection, send_now: SendNow | None) -> None:
        received, request = self._received, self.call.request
        received.status, self._headers = connection.status, headers.for_client(connection.headers)
        received.content_type = dict(self._headers).get(b"content-type", b"").decode()
        if received.status < 300:
            received.watcher = watch(request, received.content_type)
            received.watcher.reword = partial(_reworded, self.call)
        watcher, body = received.watcher, received.body
        shortcut = None
        if watcher and watcher.streams:
            await self._start()
            shortcut = send_now and _shortcut(watcher, body, self._config.max_reply_bytes, send_now)
        while chunk := await connection.read(shortcut if watcher and watcher.is_coasting else None):
            if not body:
                received.first_byte_at = time.monotonic()
            body += chunk
            if len(body) > self._config.max_reply_bytes:
                self._stopped = _failure("truncated", "The reply was too large to record.", None)
                raise BrokenReply
            if watcher is None or not (passing := watcher.feed(chunk)):
                continue
            if watcher.error:
                passing = without_key(self.call, passing)
            if watcher.ended:
                self._hold(passing, watcher)
                continue
            if ids := watcher.take_ids():
                await self._recorder.write(Own(self.call.access.account, ids))
            if not self._started:
                await self._start()
            await self._send({"type": "http.response.body", "body": passing, "more_body": True})

    def _hold(self, passing: bytes, watcher: Watcher) -> None:
        # Gemini has no last event: usage and further candidates can follow a finish reason.
        if not self._held or watcher.protocol == "gemini":
            self._stop(None, self._config.linger_seconds)
        self._held.append(passing)

    async def _start(self) -> None:
        self._started = True
        start = {"status": self._received.status, "headers": self._headers + _UNBUFFERED}
        await self._send({"type": "http.response.start", **start})

    def _judge(self, *, whole: bool) -> Verdict:
        """`whole` is whether the provider ended its body properly."""
        watcher = self._received.watcher
        if watcher is None:
            return self._judge_error(whole=whole)
        self._held.append(watcher.close())
        if fault := watcher.fault:
            verdict = self._judge_fault(fault, watcher.error)
            if isinstance(watcher, StreamWatcher):
                verdict.refusal = None  # It has been sent, as an event.
            return verdict
        if watcher.finished and (watcher.ended or whole):
            return Verdict("completed")
        if whole and not watcher.streams and not watcher.is_cut_short:
            return Verdict(
                "provider_error", "The reply is not in the protocol's format.", "failing"
            )
        return self._stopped or _failure("truncated", _BROKE_OFF)

    def _judge_error(self, *, whole: bool) -> Verdict:
        status, body = self._received.status or 0, bytes(self._received.body)
        self._held = [body]
        cloud = self.call.plan.upstream.endpoint.is_cloud
        fault = classify(status, without_key(self.call, body), cloud=cloud)
        verdict = self._judge_fault(fault, fault.message or f"The provider answered {status}.")
        wait = dict(self._headers).get(b"retry-after", b"")[:6]
        if isinstance(verdict.refusal, refusals.TryLater) and wait.isdigit():
            verdict.refusal.seconds = int(wait)
        if not (whole or verdict.refusal):
            verdict.refusal = refusals.provider_failed(_BROKE_OFF)
        return verdict

    def _judge_fault(self, fault: Fault, error: str) -> Verdict:
        tokens = self.call.plan.upstream.tokens
        if tokens and fault.cause in ("key", "denied"):
            tokens.refused()
        problem, refusal = _diagnosed(self.call, fault)
        return Verdict("provider_error", error, problem, refusal, fault.cause)

    def _closing_writes(self, verdict: Verdict) -> tuple[Ended, list[Write]]:
        call, received = self.call, self._received
        ended = ending_of(call, received, verdict.outcome, verdict.error, verdict.fault)
        writes: list[Write] = [settlement_of(call, received, ended)]
        if received.watcher and (ids := received.watcher.take_ids()):
            writes.append(Own(call.access.account, ids))
        return ended, writes

    async def _finish(self, verdict: Verdict) -> None:
        recorder, plan, began = self._recorder, self.call.plan, time.monotonic()
        ended, writes = self._closing_writes(verdict)
        recorded = await recorder.write(*writes)
        self.outcome, self.recording_seconds = verdict.outcome, time.monotonic() - began
        if recorded and (verdict.problem or verdict.outcome == "completed"):
            await recorder.report_upstream(plan.upstream.id, verdict.problem)
        if recorded and ended.price_assumed:
            await recorder.report_unpriced(plan.model)
        _log(ended)
        if verdict.outcome == "cancelled":
            return
        if refusal := verdict.refusal if recorded else refusals.reply_not_recorded():
            await self._break_off(refusal)
            return
        rest = b"".join(self._held)
        if verdict.error:
            rest = without_key(self.call, rest)
        if self._started:
            await self._send({"type": "http.response.body", "body": rest})
        else:
            await respond(self._send, self._received.status or 200, rest, self._headers)

    async def _break_off(self, refusal: Rejected) -> None:
        watcher = self._received.watcher
        if not (self._started and watcher):
            raise refusal
        # Without an event to say so, the body is left unended and the server drops the connection.
        if event := watcher.fail(refusal.message):
            await self._send({"type": "http.response.body", "body": event})


def _log(ended: Ended) -> None:
    level = logging.DEBUG if ended.outcome == "completed" else logging.INFO
    if logger.isEnabledFor(level):
        fields = ("outcome", "status", "response_time_ms", "cost_micros")
        extra = {name: getattr(ended, name) for name in fields}
        ids = {"exchange": str(ended.exchange_id), "account": str(ended.account_id)}
        logger.log(level, "Call ended", extra=ids | extra)
