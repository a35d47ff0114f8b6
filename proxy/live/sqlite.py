"""Live state in a SQLite file of its own, so that the main database's locks never stall a call."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from uuid import UUID

from proxy.live import sqlite_writes
from proxy.live.entries import Entry
from proxy.live.store import (
    CLAIM_BYTES,
    Admit,
    Backlog,
    Decision,
    Live,
    LiveUnavailable,
    Settle,
    Shelf,
    Spend,
    Write,
    revision_of,
)

_BUSY_SECONDS = 10
_SCHEMA = """
BEGIN IMMEDIATE;
-- AUTOINCREMENT, so that a late acknowledgement never deletes a newer entry with a reused id.
CREATE TABLE IF NOT EXISTS journal (
    id INTEGER PRIMARY KEY AUTOINCREMENT, account TEXT, at REAL, header BLOB, body BLOB);
CREATE TABLE IF NOT EXISTS lease (account TEXT PRIMARY KEY, until REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS ledger (
    account TEXT PRIMARY KEY, micros INTEGER, tokens INTEGER,
    held_micros INTEGER, held_tokens INTEGER, slots INTEGER, windows BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS hold (
    exchange TEXT PRIMARY KEY, account TEXT, gateway TEXT, expires REAL,
    micros INTEGER, tokens INTEGER, slots INTEGER) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS lapsed (exchange TEXT PRIMARY KEY, at REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS gateway (id TEXT PRIMARY KEY, until REAL) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS document (
    shelf TEXT, name TEXT, revision TEXT, body BLOB, PRIMARY KEY (shelf, name)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS owned (account TEXT, id TEXT, PRIMARY KEY (account, id)) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS refusal (id INTEGER PRIMARY KEY, account TEXT, note BLOB);
CREATE INDEX IF NOT EXISTS refusal_account ON refusal (account);
PRAGMA user_version = 1;
COMMIT;
"""
# How a commit is made. One that does not wait for the disk still survives any process's crash, and
# reaches the disk with the next that does. An urgent one also leaves checkpoints to a later commit.
_FLUSHED = "PRAGMA synchronous = FULL; PRAGMA wal_autocheckpoint = 1000;"
_UNFLUSHED = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 1000;"
_URGENT = "PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 0;"


class _Connection(sqlite3.Connection):
    commits = _FLUSHED


class SqliteLive(Live):
    def __init__(self, path: str) -> None:
        self._path = Path(path)
        # By process, because a connection must be neither used nor closed after a fork.
        self._idle: dict[int, list[_Connection]] = {}

    def _connect(self) -> _Connection:
        if not self._path.exists():
            self._path.touch(mode=0o600)
        db = _Connection(
            self._path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
        )
        _use_write_ahead_log(db)
        db.executescript(
            """PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
            PRAGMA journal_size_limit = 67108864;"""
        )
        if not db.execute("PRAGMA user_version").fetchone()[0]:
            db.executescript(_SCHEMA)
        return db

    @contextmanager
    def _connection(
        self, *, writing: bool = False, commits: str = _FLUSHED
    ) -> Iterator[_Connection]:
        idle = self._idle.setdefault(os.getpid(), [])
        db = None
        try:
            try:
                db = idle.pop()
            except IndexError:
                db = self._connect()
            if db.commits != commits:
                db.executescript(commits)
                db.commits = commits
            if writing:
                db.execute("BEGIN IMMEDIATE")
            yield db
            if writing:
                db.execute("COMMIT")
        except BaseException as error:
            if db:
                db.close()
            if isinstance(error, sqlite3.Error | OSError):
                raise LiveUnavailable(f"The journal file cannot be used: {error}") from error
            raise
        idle.append(db)

    def _rows(self, query: str, *values: object) -> list[Any]:
        with self._connection() as db:
            return db.execute(query, values).fetchall()

    def apply(self, writes: Sequence[Write]) -> list[Decision | None]:
        # A request need not wait for the disk: its reply will, and takes the request along.
        kinds = set(map(type, writes))
        commits = _FLUSHED if Settle in kinds else _URGENT if Admit in kinds else _UNFLUSHED
        with self._connection(writing=True, commits=commits) as db:
            return [sqlite_writes.write(db, change) for change in writes]

    def append(self, account_id: UUID, header: bytes, body: bytes) -> None:
        with self._connection(writing=True) as db:
            sqlite_writes.append(db, str(account_id), header, body)

    def _claim(self, limit: int, lease_seconds: float) -> list[Entry]:
        if not self._rows("SELECT 1 FROM journal LIMIT 1"):
            return []
        ids, accounts, size = [], set(), 0
        with self._connection(writing=True, commits=_UNFLUSHED) as db:
            now = time.time()
            db.execute("DELETE FROM lease WHERE until <= ?", (now,))
            for entry_id, account, length in db.execute(
                """SELECT id, account, length(body) FROM journal
                WHERE account NOT IN (SELECT account FROM lease) ORDER BY id LIMIT ?""",
                (limit,),
            ).fetchall():
                ids.append(entry_id)
                accounts.add(account)
                if (size := size + length) >= CLAIM_BYTES:
                    break
            db.executemany(
                "INSERT INTO lease VALUES (?, ?)", [(a, now + lease_seconds) for a in accounts]
            )
        # The bodies are read without the write lock, which the gateway is waiting for.
        rows = self._rows(
            """SELECT id, account, header, body FROM journal
            WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id""",
            str(ids),
        )
        return [Entry(str(row[0]), UUID(row[1]), row[2], row[3]) for row in rows]

    def acknowledge(self, entries: Sequence[Entry]) -> None:
        self._end_leases(entries, delete=entries)

    def release(self, entries: Sequence[Entry]) -> None:
        self._end_leases(entries, delete=())

    def _end_leases(self, entries: Sequence[Entry], delete: Sequence[Entry]) -> None:
        if not entries:
            return
        with self._connection(writing=True, commits=_UNFLUSHED) as db:
            db.executemany("DELETE FROM journal WHERE id = ?", [(int(e.id),) for e in delete])
            db.executemany(
                "DELETE FROM lease WHERE account = ?", {(str(e.account_id),) for e in entries}
            )

    def backlog(self) -> Backlog:
        [(count, oldest)] = self._rows(
            "SELECT count(*), (SELECT at FROM journal ORDER BY id LIMIT 1) FROM journal"
        )
        return Backlog(count, max(time.time() - oldest, 0) if count else 0)

    def spend(self, account_id: UUID) -> Spend:
        rows = self._rows("SELECT micros, tokens FROM ledger WHERE account = ?", str(account_id))
        return Spend(*rows[0]) if rows else Spend()

    def reserved(self, account_id: UUID) -> Spend:
        rows = self._rows(
            "SELECT held_micros, held_tokens FROM ledger WHERE account = ?", str(account_id)
        )
        return Spend(*rows[0]) if rows else Spend()

    def raise_spend(self, account_id: UUID, floor: Spend) -> None:
        self._rows(
            """INSERT INTO ledger VALUES (?1, ?2, ?3, 0, 0, 0, NULL) ON CONFLICT DO UPDATE
            SET micros = max(micros, ?2), tokens = max(tokens, ?3)""",
            str(account_id),
            *floor,
        )

    def has_gateway(self) -> bool:
        return bool(self._rows("SELECT 1 FROM gateway WHERE until > ?", time.time()))

    def _abandoned(self, now: float) -> list[tuple[str, str]]:
        return self._rows(
            """SELECT account, exchange FROM hold
            WHERE expires <= ?1 OR gateway NOT IN (SELECT id FROM gateway WHERE until > ?1)""",
            now,
        )

    def get(self, shelf: Shelf, name: str) -> bytes | None:
        rows = self._rows("SELECT body FROM document WHERE shelf = ? AND name = ?", shelf, name)
        return rows[0][0] if rows else None

    def put(self, shelf: Shelf, name: str, document: bytes) -> None:
        values = (shelf, name, revision_of(document), document)
        self._rows("INSERT OR REPLACE INTO document VALUES (?, ?, ?, ?)", *values)

    def remove(self, shelf: Shelf, name: str) -> None:
        self._rows("DELETE FROM document WHERE shelf = ? AND name = ?", shelf, name)

    def shelf(self, shelf: Shelf) -> dict[str, bytes]:
        return dict(self._rows("SELECT name, body FROM document WHERE shelf = ?", shelf))

    def unowned(self, account_id: UUID, ids: Collection[str]) -> list[str]:
        query = "SELECT 1 FROM owned WHERE account = ? AND id = ?"
        with self._connection() as db:
            return [i for i in ids if not db.execute(query, (str(account_id), i)).fetchall()]

    def refusal_notes(self, account_id: UUID) -> list[bytes]:
        query = "SELECT note FROM refusal WHERE account = ? ORDER BY id DESC"
        return [note for (note,) in self._rows(query, str(account_id))]

    def erase(self, account_id: UUID) -> None:
        account = (str(account_id),)
        with self._connection(writing=True) as db:
            for table in ("journal", "lease", "ledger", "hold", "owned", "refusal"):
                db.execute(f"DELETE FROM {table} WHERE account = ?", account)
            db.execute("DELETE FROM document WHERE shelf = 'account' AND name = ?", account)
            db.execute("INSERT OR REPLACE INTO document VALUES ('erased', ?, '', x'')", account)
        self.wipe()

    def wipe(self) -> None:
        # Deleted rows are zeroed in the file, but their old pages stay in the log until this.
        deadline = time.monotonic() + _BUSY_SECONDS
        while self._rows("PRAGMA wal_checkpoint(TRUNCATE)")[0][0]:
            if time.monotonic() > deadline:
                raise LiveUnavailable("The journal file is too busy to be wiped. Try again.")
            time.sleep(0.02)

    def durability_problem(self) -> str:
        self._rows("SELECT 1 FROM journal LIMIT 1")
        return ""

    def close(self) -> None:
        for db in self._idle.pop(os.getpid(), []):
            db.close()


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    # Switching a new file ignores the busy timeout, and several processes may start together.
    deadline = time.monotonic() + _BUSY_SECONDS
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
