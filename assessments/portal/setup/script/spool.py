"""What waits to be sent: a journal that only grows, and a note of how much of it has gone."""

from __future__ import annotations

import contextlib
import json
import os
import uuid

from assessments.portal.setup.script.client import call
from assessments.portal.setup.script.clock import parse_time, stamp
from assessments.portal.setup.script.files import HOME, Json, read_json, write_json

JOURNAL, PROGRESS_FILE, STORE = HOME / "journal.jsonl", HOME / "sent.json", HOME / "snapshots.git"
TERMS_FILE, PROBLEM_FILE = HOME / "server.json", HOME / "problem.json"


def append_record(kind: str, **fields: object) -> None:
    """Add a record for good. The caller holds the lock named "journal"."""
    at = stamp(known_terms().get("sync"))
    record = {"id": str(uuid.uuid4()), "kind": kind, "at": at, **fields}
    with JOURNAL.open("ab") as file:
        # The first newline closes a line that a killed script left unfinished.
        file.write(f"\n{json.dumps(record)}\n".encode())
        file.flush()
        os.fsync(file.fileno())


def read_journal(offset: int) -> list[tuple[int, Json]]:
    """The whole records after this place, each with the place at which it ends."""
    records = []
    with contextlib.suppress(FileNotFoundError), JOURNAL.open("rb") as file:
        file.seek(offset)
        for line in file:
            offset += len(line)
            with contextlib.suppress(ValueError):
                records.append((offset, json.loads(line)))
    return records


def waiting_records() -> list[Json]:
    records = read_journal(read_json(PROGRESS_FILE).get("offset", 0))
    return [record for _, record in records if record["kind"] in ("snapshot", "test")]


def known_terms() -> Json:
    """What the server last said about snapshots. None are taken until it has allowed them."""
    return read_json(TERMS_FILE)


def refresh_terms(state: Json, timeout: float) -> Json:
    terms: Json = call(state, "snapshots/", timeout=timeout)
    terms["sync"] = {**stamp(), "server": parse_time(terms["now"])}
    write_json(TERMS_FILE, terms)
    return terms


def is_open(terms: Json) -> bool:
    return bool(terms.get("enabled") and terms["accepts_from"] and not terms["accepts_until"])


def report_problem(part: str, problem: str) -> None:
    """Keep the cause for `status`, since nothing may be printed over the tool's screen."""
    problems = read_json(PROBLEM_FILE)
    if problems.get(part, "") != problem:
        with contextlib.suppress(OSError):
            write_json(PROBLEM_FILE, {**problems, part: problem})
