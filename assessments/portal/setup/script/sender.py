"""Sends what is spooled, in order. Whatever is not acknowledged is sent again."""

from __future__ import annotations

import gzip
import json
import re
import uuid

from assessments.portal.setup.script.client import Refusal, call, without_key
from assessments.portal.setup.script.clock import format_time, parse_time, server_time, uptime
from assessments.portal.setup.script.files import Json, Stop, locked, read_json, saved, write_json
from assessments.portal.setup.script.hooks import event_batches, waiting_events
from assessments.portal.setup.script.repository import SUBMODULE
from assessments.portal.setup.script.spool import (
    PROGRESS_FILE,
    STORE,
    is_open,
    read_journal,
    refresh_terms,
    report_problem,
)
from assessments.portal.setup.script.store import Store

RECORD_TYPE = "application/vnd.hermes.record"
ASK_SECONDS, UPLOAD_SECONDS = 15, 120
# How soon the script learns of Start or extra time, and of anything else.
CLOSED_POLL_SECONDS, OPEN_POLL_SECONDS = 3, 60


class Sender:
    def __init__(self) -> None:
        self.terms: Json = {}
        self.progress: Json = {}

    def send(self, wait: float = 0, fresh: bool = False) -> bool:
        """Send everything that waits. False if something stopped it, which `status` then says."""
        try:
            with locked("sender", wait) as held:
                if held:
                    # Read each time, since a set-up in another terminal may bring a new key.
                    state = saved()
                    if fresh or self.terms_are_old():
                        self.terms = refresh_terms(state, ASK_SECONDS)
                    self.send_records(state)
                    self.send_events(state)
                    report_problem("sending", "")
                return held
        except (Stop, OSError) as error:
            self.terms = {}
            report_problem("sending", str(error))
            return False

    def terms_are_old(self) -> bool:
        if not self.terms:
            return True
        closed = self.terms["enabled"] and not is_open(self.terms)
        age: float = uptime() - self.terms["sync"]["uptime"]
        return age > (CLOSED_POLL_SECONDS if closed else OPEN_POLL_SECONDS)

    def send_records(self, state: Json) -> None:
        began = self.terms["accepts_from"]
        if self.terms["enabled"] and not began:
            return
        self.progress = read_json(PROGRESS_FILE)
        if not self.progress or self.progress["began"] != began:
            # The first time, or the folder now serves another assessment.
            self.progress = {"began": began, "offset": 0, "accepted": {}, "time": 0}
        records = read_journal(self.progress["offset"])
        last_beats = {record["id"]: offset for offset, record in records}
        for offset, record in records:
            if not is_open(self.terms) and self.time_of(record) > self.terms["sync"]["server"]:
                # It is newer than what we know: extra time may have been granted since.
                return
            if last_beats[record["id"]] == offset and self.is_wanted(record):
                self.deliver(state, record)
            self.progress["offset"] = offset
            write_json(PROGRESS_FILE, self.progress)

    def time_of(self, record: Json) -> float:
        """Never later than now, which a clock that was reset during a restart could make it."""
        sync = self.terms["sync"]
        now: float = sync["server"] + uptime() - sync["uptime"]
        at = server_time(record["at"], sync)
        return min(at, now if record["at"]["boot"] == sync["boot"] else float(sync["server"]))

    def is_wanted(self, record: Json) -> bool:
        terms, at = self.terms, self.time_of(record)
        if not terms["enabled"]:
            return False
        if record["kind"] == "start":
            return True
        first = at - record["at"]["uptime"] + record.get("since", record["at"]["uptime"])
        ended = terms["accepts_until"] and first > parse_time(terms["accepts_until"])
        return at >= parse_time(terms["accepts_from"]) and not ended

    def deliver(self, state: Json, record: Json) -> None:
        accepted = self.progress["accepted"]
        parent = accepted.get(record.get("worktree"))
        if "tree" in record and not parent:
            parent = accepted.get("") if record["kind"] == "start" else None
        try:
            try:
                self.post(state, record, parent)
            except Refusal as refusal:
                if refusal.reply.get("code") != "unknown_parent":
                    raise
                self.post(state, record, None)
        except Refusal as refusal:
            if not is_final(refusal):
                raise
            report_problem("refused", f"One record was not accepted. {refusal}")
        except ValueError:
            report_problem("refused", f"One record was lost, since {STORE} is damaged.")

    def post(self, state: Json, record: Json, parent: Json | None) -> None:
        at = self.time_of(record)
        if "tree" in record:
            at = max(at, self.progress["time"] + 0.001)
        # Added to an uptime in the record, this gives the server's time.
        shift = at - record["at"]["uptime"]
        name = str(uuid.uuid5(uuid.UUID(record["id"]), self.progress["began"]))
        header: Json = {"id": name, "kind": record["kind"], "taken_at": format_time(at)}
        contents: list[bytes] = []
        if record["kind"] == "watching":
            header["since"] = format_time(record["since"] + shift)
            header["taken_at"] = format_time(record["until"] + shift)
        elif record["kind"] == "test":
            header.update({k: record[k] for k in ("command", "exit_code", "output", "worktree")})
            header["started_at"] = format_time(record["since"] + shift)
            header["snapshot"] = parent and parent["id"]
        else:
            unchanged = record.get("unchanged") and record["unchanged"] + shift
            files, contents = changed_files(state, record["tree"], parent)
            for file in files:
                modified = at - record.get("ages", {}).get(file["path"], at)
                # A disk can keep another time than its machine, as a network drive does.
                if (unchanged or self.progress["time"] or 1) - 1 < modified <= at + 1:
                    file["modified_at"] = format_time(min(modified, at))
            header.update(
                parent=parent and parent["id"],
                worktree=storable(record["worktree"]),
                root=storable(record["root"]),
                files=files,
                left_out=[
                    {"path": storable(p), "reason": r} for p, r in record["left_out"].items()
                ],
                commit=record.get("commit"),
                unchanged_at=format_time(unchanged) if unchanged else None,
            )
        body = b"".join([without_key(state, json.dumps(header).encode()), b"\n", *contents])
        call(state, "snapshots/", gzip.compress(body, 5), UPLOAD_SECONDS, RECORD_TYPE)
        if "tree" in record:
            self.progress["accepted"][record["worktree"]] = {"id": name, "tree": record["tree"]}
            self.progress["time"] = at

    def send_events(self, state: Json) -> None:
        for paths, events in event_batches(self.terms["sync"]) if waiting_events() else ():
            body = without_key(state, json.dumps({"events": events}).encode())
            try:
                if events:
                    call(state, "hook-events/", body, UPLOAD_SECONDS)
            except Refusal as refusal:
                if not is_final(refusal):
                    raise
                report_problem("refused", f"Some of your editor's events were refused. {refusal}")
            for path in paths:
                path.unlink()


def is_final(refusal: Refusal) -> bool:
    """Whether sending the same again would get the same answer, and hold up all that follows."""
    return refusal.status == 413 or (refusal.status in (400, 403, 409) and bool(refusal.reply))


def changed_files(state: Json, tree: str, parent: Json | None) -> tuple[list[Json], list[bytes]]:
    store = Store(STORE)
    try:
        changes = store.changes(parent["tree"], tree) if parent else dict(store.entries(tree))
    except Stop as error:
        raise ValueError(error) from None
    present = {path: e for path, e in changes.items() if e and e.mode != SUBMODULE}
    contents = {path: without_key(state, data) for path, data in store.contents(present).items()}
    files: list[Json] = [{"path": path, "deleted": True} for path in changes if not changes[path]]
    files += [{"path": p, "mode": e.mode, "size": len(contents[p])} for p, e in present.items()]
    return files, list(contents.values())


def storable(name: str) -> str:
    return re.sub(r"[\x00-\x1f\ud800-\udfff]", "?", name)
