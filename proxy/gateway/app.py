"""The gateway as an ASGI application: finds the route and the key, then hands the call on."""

import asyncio
import hmac
import logging
import time
from collections import Counter
from contextlib import suppress

from proxy import rates
from proxy.encryption import Cipher, hash_token
from proxy.gateway import metrics, policy, refusals
from proxy.gateway.admission import Admission, Call
from proxy.gateway.asgi import PLAIN, ClientGone, Receive, Scope, Send, header, respond
from proxy.gateway.bodies import read_body
from proxy.gateway.config import Config
from proxy.gateway.connections import Pool
from proxy.gateway.directory import Access, Directory
from proxy.gateway.recorder import Recorder
from proxy.gateway.relay import Relay
from proxy.gateway.tokens import Tokens
from proxy.live import open_live
from proxy.live.store import LiveUnavailable
from proxy.protocols import headers, listings, routes
from proxy.protocols.errors import Rejected, error_body, status_for
from proxy.protocols.inspection import inspect_request
from proxy.protocols.routes import Route

logger = logging.getLogger(__name__)

# A larger body is inspected on a thread, so that other candidates' streams keep flowing.
_INSPECTED_INLINE_BYTES = 2**20


class Gateway:
    """Create and use it on one event loop, between `start` and `close`."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._live = open_live(config.live_url)
        self._recorder = Recorder(self._live, config)
        self._directory = Directory(self._live, Cipher(config.encryption_keys))
        self._admission = Admission(self._directory, self._recorder, config)
        self._pool = Pool(config.connect_seconds)
        self._tokens = Tokens()
        self._counts = metrics.Counts()
        self._relays: set[Relay] = set()
        self._waiting_bytes: Counter[str] = Counter()
        self._chores: list[asyncio.Task[None]] = []

    async def start(self) -> None:
        # Loaded now, so that the first call does not wait for it.
        rates.library()
        await self._recorder.beat()
        chores = (self._beat(), self._watch_calls(), self._renew_tokens())
        self._chores = [asyncio.create_task(chore) for chore in chores]

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        self._pool.close_idle(0)
        await self._recorder.close()
        with suppress(LiveUnavailable):
            self._live.remove("metrics", self._recorder.id)
        self._live.close()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["path"] == "/healthz":
            await self._report_health(send)
        elif scope["path"] == "/metrics":
            await self._report_metrics(scope, send)
        else:
            await self._serve(scope, receive, send)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        access = None
        try:
            route = _route_of(scope)
            key = headers.find_key(scope["headers"], scope["query_string"])
            if key is None:
                raise refusals.no_key()
            key_hash = hash_token(key)
            # A listing passes no admission, which is what notices an outdated copy.
            cached = self._directory.cached(key_hash) if scope["method"] == "POST" else None
            access = cached or await self._directory.load(key_hash)
            if scope["method"] == "POST":
                call = await self._admit(scope, receive, route, access)
                await self._relay(call, scope, receive, send)
            else:
                await respond(send, 200, _listing(scope, route, access))
        except ClientGone:
            pass
        except Rejected as refusal:
            await self._refuse(scope, send, refusal, access)
        except LiveUnavailable:
            await self._refuse(scope, send, refusals.cannot_record(), None)
        except Exception:
            logger.exception("A call failed in the gateway")
            # The server refuses a second answer if the first had begun, and drops the connection.
            with suppress(RuntimeError):
                await self._refuse(scope, send, refusals.internal_error(), None)

    async def _admit(self, scope: Scope, receive: Receive, route: Route, access: Access) -> Call:
        waiting, account, mine = self._waiting_bytes, access.account, 0

        def count(size: int) -> None:
            nonlocal mine
            if waiting[account] + size > self._config.max_waiting_bytes:
                raise refusals.too_much_at_once()
            waiting[account] += size
            mine += size

        try:
            body = await read_body(scope, receive, self._config, count)
            arrived = time.monotonic()
            if len(body) > _INSPECTED_INLINE_BYTES:
                request = await asyncio.to_thread(inspect_request, route, body)
            else:
                request = inspect_request(route, body)
            call = await self._admission.admit(scope, receive, access, request, body)
            call.admission_seconds = time.monotonic() - arrived - call.waited
            return call
        finally:
            waiting[account] -= mine
            if not waiting[account]:
                del waiting[account]

    async def _relay(self, call: Call, scope: Scope, receive: Receive, send: Send) -> None:
        relay = Relay(call, self._recorder, self._config, send)
        self._relays.add(relay)
        try:
            await relay.run(self._pool, self._tokens, scope, receive)
        finally:
            self._relays.remove(relay)
            self._admission.call_ended(call.access.account)
            self._counts.ended(relay.outcome, call.admission_seconds + relay.recording_seconds)

    async def _refuse(
        self, scope: Scope, send: Send, refusal: Rejected, access: Access | None
    ) -> None:
        self._counts.refused(refusal.reason)
        if access:
            await self._recorder.note_refusal(access.account, refusal)
            logger.info("Refused", extra={"account": access.account, "reason": refusal.reason})
        protocol = routes.protocol_of(scope["path"], scope["headers"])
        body = error_body(protocol, refusal.status, refusal.message, refusal.reason)
        status = status_for(protocol, refusal.status, header(scope, b"user-agent"))
        await respond(send, status, body, refusals.reply_headers(refusal))

    async def _report_health(self, send: Send) -> None:
        if await self._recorder.beat():
            await respond(send, 200, b"ok\n", PLAIN)
        else:
            await respond(send, 503, b"The journal cannot be written.\n", PLAIN)

    async def _report_metrics(self, scope: Scope, send: Send) -> None:
        token = self._config.metrics_token.encode()
        if not token:
            await respond(send, 404, b"Set HERMES_METRICS_TOKEN to serve metrics.\n", PLAIN)
        elif not hmac.compare_digest(header(scope, b"authorization"), b"Bearer " + token):
            challenge = [*PLAIN, (b"www-authenticate", b"Bearer")]
            await respond(send, 401, b"Send HERMES_METRICS_TOKEN as a bearer token.\n", challenge)
        else:
            own = {self._recorder.id: self._snapshot()}
            page = await asyncio.to_thread(metrics.exposition, self._live, own)
            await respond(send, 200, page, metrics.HEADERS)

    def _snapshot(self) -> bytes:
        self._counts.open_calls = len(self._relays)
        self._counts.open_streams = sum(relay.call.request.streamed for relay in self._relays)
        return self._counts.snapshot()

    async def _beat(self) -> None:
        while True:
            await asyncio.sleep(self._config.beat_seconds)
            if await self._recorder.beat():
                with suppress(LiveUnavailable):
                    await asyncio.to_thread(self._tidy, self._snapshot())

    def _tidy(self, snapshot: bytes) -> None:
        # Here as well as in the worker, so that a dead gateway's reservations never outlast it.
        self._live.reap()
        if self._config.metrics_token:
            self._live.put("metrics", self._recorder.id, snapshot)

    async def _renew_tokens(self) -> None:
        while True:
            with suppress(LiveUnavailable, Rejected):
                self._tokens.renew_due(await asyncio.to_thread(self._directory.upstreams))
            await asyncio.sleep(self._config.token_check_seconds)

    async def _watch_calls(self) -> None:
        while True:
            await asyncio.sleep(self._config.beat_seconds)
            now = time.monotonic()
            for relay in self._relays:
                relay.check_progress(now)
            self._pool.close_idle()


def _route_of(scope: Scope) -> Route:
    if route := routes.match(scope["method"], scope["path"]):
        return route
    if b"websocket" in header(scope, b"upgrade").lower():
        raise refusals.no_websocket()
    raise refusals.unknown_route()


def _listing(scope: Scope, route: Route, access: Access) -> bytes:
    policy.check_open(access.grant)
    protocol = routes.protocol_of(scope["path"], scope["headers"])
    if route.action == "list_models":
        return listings.model_list(protocol, policy.offered_models(access))
    if not policy.is_offered(access.grant, route.model):
        raise refusals.model_not_allowed(route.model, access.grant.allowed_models)
    return listings.model_entry(protocol, route.model)
