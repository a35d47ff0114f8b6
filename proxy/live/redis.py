"""Live state on Redis, shared by any number of hosts. The atomic steps are in `redis.lua`."""

import logging
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha1
from importlib.resources import files
from typing import Any
from uuid import UUID

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from proxy.live.entries import Entry, interruption
from proxy.live.store import (
    CLAIM_BYTES,
    LAPSED_SECONDS,
    RATE_WINDOW_SECONDS,
    REFUSALS_KEPT,
    Admit,
    Backlog,
    Beat,
    Decision,
    Lapse,
    Live,
    LiveUnavailable,
    NoteRefusal,
    Own,
    Settle,
    Shelf,
    Spend,
    Write,
    revision_of,
)

logger = logging.getLogger(__name__)

_PREFIX = "hermes:live:"
_SCRIPT = files(__package__).joinpath("redis.lua").read_bytes()
_SCRIPT_ID = sha1(_SCRIPT, usedforsecurity=False).hexdigest()

Step = tuple[str | bytes | float, ...]


class RedisLive(Live):
    can_be_wiped = True

    def __init__(self, url: str) -> None:
        # No retries: only the caller knows whether a write is safe to repeat.
        self._client: Any = redis.Redis.from_url(
            url, socket_connect_timeout=2, socket_timeout=10, retry=Retry(NoBackoff(), 0)
        )

    @contextmanager
    def _redis(self) -> Iterator[Any]:
        try:
            yield self._client
        except (redis.RedisError, OSError) as error:
            raise LiveUnavailable(f"Redis cannot be used: {error}") from error

    def _run(self, *steps: Step) -> list[Any]:
        """Run functions of the script in one round trip."""
        with self._redis() as client:
            try:
                return _evaluate(client, steps)
            except NoScriptError:
                client.script_load(_SCRIPT)
                return _evaluate(client, steps)

    def apply(self, writes: Sequence[Write]) -> list[Decision | None]:
        replies = self._run(*map(_step, writes))
        return [Decision(r[0].decode(), *map(float, r[1:])) if r else None for r in replies]

    def append(self, account_id: UUID, header: bytes, body: bytes) -> None:
        self._run(("append", str(account_id), header, body))

    def _claim(self, limit: int, lease_seconds: float) -> list[Entry]:
        [rows] = self._run(("claim", limit, CLAIM_BYTES, int(lease_seconds * 1000)))
        return [Entry(row[0].decode(), UUID(row[1].decode()), row[2], row[3]) for row in rows]

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        ids: dict[UUID, list[str]] = {}
        for entry in entries:
            ids.setdefault(entry.account_id, []).append(entry.id)
        self._run(*(("finish", str(a), msgspec.json.encode(done)) for a, done in ids.items()))

    def release(self, entries: Sequence[Entry]) -> None:
        self._run(*{("finish", str(entry.account_id), "[]") for entry in entries})

    def backlog(self) -> Backlog:
        [(count, age_ms)] = self._run(("backlog",))
        return Backlog(count, max(age_ms, 0) / 1000)

    def _ledger(self, account_id: UUID, *fields: str) -> Spend:
        with self._redis() as client:
            amounts = client.hmget(f"{_PREFIX}ledger:{account_id}", fields)
        return Spend(*(int(amount or 0) for amount in amounts))

    def spend(self, account_id: UUID) -> Spend:
        return self._ledger(account_id, "micros", "tokens")

    def reserved(self, account_id: UUID) -> Spend:
        return self._ledger(account_id, "held_micros", "held_tokens")

    def raise_spend(self, account_id: UUID, floor: Spend) -> None:
        self._run(("raise_spend", str(account_id), *floor))

    def has_gateway(self) -> bool:
        with self._redis() as client:
            return bool(client.zcount(f"{_PREFIX}gateways", time.time(), "+inf"))

    def _abandoned(self, now: float) -> list[tuple[str, str]]:
        [names] = self._run(("abandoned", now))
        return [tuple(name.decode().split()) for name in names]

    def get(self, shelf: Shelf, name: str) -> bytes | None:
        with self._redis() as client:
            document: bytes | None = client.hget(f"{_PREFIX}shelf:{shelf}", name)
        return document

    def put(self, shelf: Shelf, name: str, document: bytes) -> None:
        self._run(("put", shelf, name, revision_of(document), document))

    def remove(self, shelf: Shelf, name: str) -> None:
        self._run(("remove", shelf, name))

    def shelf(self, shelf: Shelf) -> dict[str, bytes]:
        with self._redis() as client:
            found = client.hscan_iter(f"{_PREFIX}shelf:{shelf}", count=1000)
            return {name.decode(): document for name, document in found}

    def unowned(self, account_id: UUID, ids: Collection[str]) -> list[str]:
        if not ids:
            return []
        with self._redis() as client:
            owned = client.smismember(f"{_PREFIX}owned:{account_id}", list(ids))
        return [issued for issued, known in zip(ids, owned, strict=True) if not known]

    def refusal_notes(self, account_id: UUID) -> list[bytes]:
        with self._redis() as client:
            return list(client.lrange(f"{_PREFIX}refusals:{account_id}", 0, -1))

    def erase(self, account_id: UUID) -> None:
        self._run(("erase", str(account_id)))
        self.wipe()

    def wipe(self) -> None:
        self.put("install", "rewrite", b"")
        self.finish_erasing()

    def finish_erasing(self) -> None:
        # Redis's files keep deleted entries until rewritten, and it runs one rewrite at a time.
        if self.get("install", "rewrite") is None:
            return
        with self._redis() as client:
            try:
                state = client.info("persistence")
                if state["aof_rewrite_in_progress"] or state["rdb_bgsave_in_progress"]:
                    return
                # Before the rewrite starts, so that an erasure after this asks for another.
                self.remove("install", "rewrite")
                if state.get("rdb_saves") or client.config_get("save").get("save"):
                    client.bgsave()
                if state["aof_enabled"]:
                    client.bgrewriteaof()
            except redis.ResponseError as error:
                self.remove("install", "rewrite")
                logger.warning("Redis keeps erased entries on disk until it rewrites: %s", error)

    def durability_problem(self) -> str:
        with self._redis() as client:
            try:
                state = client.info("persistence") | client.info("memory")
            except redis.ResponseError:
                return "Redis does not say how it is set up. Make sure that it has appendonly yes."
        if not state.get("aof_enabled"):
            return (
                "Redis keeps no append-only file, so restarting it would lose recorded calls. "
                "Set appendonly yes in its configuration."
            )
        if state.get("maxmemory") and state.get("maxmemory_policy") != "noeviction":
            return (
                "Redis evicts keys when it is full, which would lose recorded calls. "
                "Set maxmemory-policy noeviction in its configuration."
            )
        return ""

    def close(self) -> None:
        self._client.close()


def _evaluate(client: Any, steps: Sequence[Step]) -> list[Any]:
    pipeline = client.pipeline(transaction=False)
    for step in steps:
        pipeline.evalsha(_SCRIPT_ID, 0, *step)
    replies: list[Any] = pipeline.execute(raise_on_error=False)
    for reply in replies:
        # Raised here, because the library's own message would quote the arguments.
        if isinstance(reply, Exception):
            raise reply
    return replies


def _step(change: Write) -> Step:
    match change:
        case Admit():
            *fields, header, body = msgspec.structs.astuple(change)
            limits = ["" if field is None else field for field in fields]
            return ("admit", *limits, RATE_WINDOW_SECONDS, header, body)
        case Settle():
            return ("settle", *msgspec.structs.astuple(change))
        case Lapse(account, exchange, now):
            header = interruption(exchange, account, now)
            return ("lapse", account, exchange, header, LAPSED_SECONDS)
        case Own(account, ids):
            return ("own", account, msgspec.json.encode(ids))
        case NoteRefusal(account, note):
            return ("note_refusal", account, note, REFUSALS_KEPT)
        case Beat(gateway, until):
            return ("beat", gateway, until)
