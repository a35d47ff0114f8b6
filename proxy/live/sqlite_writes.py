"""The gateway's writes on SQLite. Each runs inside a transaction that holds the write lock."""

import time
from sqlite3 import Connection

import msgspec

from proxy.live.entries import interruption
from proxy.live.store import (
    LAPSED_SECONDS,
    RATE_WINDOW_SECONDS,
    REFUSALS_KEPT,
    Admit,
    Beat,
    Decision,
    Lapse,
    NoteRefusal,
    Own,
    Settle,
    Write,
)

# For each lane, [the time of the latest call, how many] for each second that saw calls.
Windows = dict[str, list[tuple[float, int]]]
_decode_windows = msgspec.msgpack.Decoder(Windows).decode
_ADMITTED = Decision("admitted")
_NOT_ERASED = "NOT EXISTS (SELECT 1 FROM document WHERE shelf = 'erased' AND name = ?1)"


def write(db: Connection, change: Write) -> Decision | None:
    match change:
        case Admit():
            return _admit(db, change)
        case Settle():
            _settle(db, change)
        case Lapse():
            _lapse(db, change)
        case Own(account, ids):
            db.executemany(
                f"INSERT OR IGNORE INTO owned SELECT ?1, ?2 WHERE {_NOT_ERASED}",
                [(account, issued) for issued in ids],
            )
        case NoteRefusal(account, note):
            db.execute(
                f"INSERT INTO refusal (account, note) SELECT ?1, ?2 WHERE {_NOT_ERASED}",
                (account, note),
            )
            db.execute(
                """DELETE FROM refusal WHERE id IN (
                    SELECT id FROM refusal WHERE account = ? ORDER BY id DESC LIMIT -1 OFFSET ?)""",
                (account, REFUSALS_KEPT),
            )
        case Beat(gateway, until):
            db.execute("INSERT OR REPLACE INTO gateway VALUES (?, ?)", (gateway, until))
            long_ago = time.time() - LAPSED_SECONDS
            db.execute("DELETE FROM gateway WHERE until < ?", (long_ago,))
            db.execute("DELETE FROM lapsed WHERE at < ?", (long_ago,))
    return None


def append(db: Connection, account: str, header: bytes, body: bytes) -> None:
    db.execute(
        f"""INSERT INTO journal (account, at, header, body)
        SELECT ?1, ?2, ?3, ?4 WHERE {_NOT_ERASED}""",
        (account, time.time(), header, body),
    )


def _admit(db: Connection, call: Admit) -> Decision:
    account, catalogue, micros, tokens, held_micros, held_tokens, slots, packed = db.execute(
        """SELECT
            (SELECT revision FROM document WHERE shelf = 'account' AND name = ?1),
            (SELECT revision FROM document WHERE shelf = 'install' AND name = 'catalogue'),
            ifnull(micros, 0), ifnull(tokens, 0), ifnull(held_micros, 0), ifnull(held_tokens, 0),
            ifnull(slots, 0), ifnull(windows, x'80')
        FROM (SELECT 1) LEFT JOIN ledger ON account = ?1""",
        (call.account,),
    ).fetchone()
    if account != call.account_revision or catalogue != call.catalogue_revision:
        return Decision("stale")
    if _reached(micros, call.budget_micros):
        return Decision("dollars_spent")
    if _reached(tokens, call.budget_tokens):
        return Decision("tokens_spent")
    if call.per_minute is not None:
        windows = _decode_windows(packed)
        if wait := _count_call(windows.setdefault(call.lane, []), call.now, call.per_minute):
            return Decision("rate", wait)
        packed = msgspec.msgpack.encode(windows)
    if call.slots:
        if _reached(slots, call.max_concurrent):
            return Decision("concurrency")
        if _reached(micros + held_micros, call.budget_micros) or _reached(
            tokens + held_tokens, call.budget_tokens
        ):
            return Decision("reserved")
    held = (held_micros + call.micros, held_tokens + call.tokens, slots + call.slots)
    db.execute(
        """INSERT INTO ledger VALUES (?1, 0, 0, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE
        SET held_micros = ?2, held_tokens = ?3, slots = ?4, windows = ?5""",
        (call.account, *held, packed),
    )
    amounts = (call.micros, call.tokens, call.slots)
    db.execute(
        "INSERT INTO hold VALUES (?, ?, ?, ?, ?, ?, ?)",
        (call.exchange, call.account, call.gateway, call.expires, *amounts),
    )
    append(db, call.account, call.header, call.body)
    return _ADMITTED


def _reached(amount: int, limit: int | None) -> bool:
    return limit is not None and amount >= limit


def _count_call(window: list[tuple[float, int]], now: float, limit: int) -> float:
    """Add a call to a sliding window, or return the seconds until there is room."""
    while window and window[0][0] <= now - RATE_WINDOW_SECONDS:
        del window[0]
    if sum([count for _, count in window]) >= limit:
        return (window[0][0] if window else now) + RATE_WINDOW_SECONDS - now
    if window and int(window[-1][0]) >= int(now):
        window[-1] = (max(now, window[-1][0]), window[-1][1] + 1)
    else:
        window.append((now, 1))
    return 0


def _take_hold(db: Connection, exchange: str) -> tuple[int, int, int] | None:
    rows = db.execute(
        "DELETE FROM hold WHERE exchange = ? RETURNING micros, tokens, slots", (exchange,)
    ).fetchall()
    return rows[0] if rows else None


def _post(db: Connection, account: str, spent: tuple[int, int], freed: tuple[int, ...]) -> None:
    db.execute(
        """UPDATE ledger SET micros = micros + ?, tokens = tokens + ?,
            held_micros = held_micros - ?, held_tokens = held_tokens - ?, slots = slots - ?
        WHERE account = ?""",
        (*spent, *freed, account),
    )


def _settle(db: Connection, call: Settle) -> None:
    held = _take_hold(db, call.exchange)
    if held or db.execute("DELETE FROM lapsed WHERE exchange = ?", (call.exchange,)).rowcount:
        _post(db, call.account, (call.micros, call.tokens), held or (0, 0, 0))
    append(db, call.account, call.header, call.body)


def _lapse(db: Connection, call: Lapse) -> None:
    if held := _take_hold(db, call.exchange):
        _post(db, call.account, (0, 0), held)
        db.execute("INSERT INTO lapsed VALUES (?, ?)", (call.exchange, call.now))
        append(db, call.account, interruption(call.exchange, call.account, call.now), b"")
