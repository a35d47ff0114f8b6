"""Snapshots and sending in the background, each on its own thread, in silence."""

from __future__ import annotations

import contextlib
import threading
import time

from assessments.portal.setup.script.files import SETUP_FILE, Stop, locked, read_json, saved
from assessments.portal.setup.script.hooks import waiting_events
from assessments.portal.setup.script.recorder import Recorder
from assessments.portal.setup.script.selection import describe_left_out
from assessments.portal.setup.script.sender import Sender
from assessments.portal.setup.script.spool import (
    PROGRESS_FILE,
    known_terms,
    refresh_terms,
    report_problem,
)

MIN_POLL_SECONDS, MAX_POLL_SECONDS = 1.0, 3.0
# The pause is this many times as long as a look, which holds the cost near 1% of a core.
POLL_FACTOR = 100
MAX_RETRY_SECONDS = 10
# How long a command waits for the first snapshot, and for a server that has stopped answering.
MAX_START_SECONDS, MAX_STALL_SECONDS = 5, 10


class Watcher:
    def __init__(self) -> None:
        self.recorder, self.sender = Recorder(), Sender()
        self.ready, self.stopping = threading.Event(), threading.Event()
        self.wake_sender, self.last_round = threading.Event(), threading.Event()
        self.looking = threading.Thread(target=self.keep_looking, daemon=True)
        self.sending = threading.Thread(target=self.keep_sending, daemon=True)

    def start(self) -> None:
        """Returns after the first look, so that earlier changes are not taken for the tool's."""
        self.looking.start()
        self.sending.start()
        self.ready.wait(MAX_START_SECONDS)

    def stop_looking(self) -> None:
        """Take a last snapshot."""
        self.stopping.set()
        self.looking.join()

    def finish(self) -> None:
        self.stop_looking()
        self.flush()

    def flush(self) -> None:
        """Send for as long as the server keeps accepting."""
        self.last_round.set()
        self.wake_sender.set()
        if not self.sending.ident:
            self.sending.start()
        sent = None
        while self.sending.is_alive() and sent != (
            sent := (read_json(PROGRESS_FILE).get("offset"), len(waiting_events()))
        ):
            self.sending.join(MAX_STALL_SECONDS)

    def keep_looking(self) -> None:
        if not known_terms().get("enabled"):
            # The candidate may have accepted a new notice since the last time.
            with contextlib.suppress(Stop, OSError):
                refresh_terms(saved(), 1)
        pause = MIN_POLL_SECONDS
        while SETUP_FILE.exists():
            final, began = self.stopping.is_set(), time.monotonic()
            if self.look(final):
                self.wake_sender.set()
            else:
                cost = time.monotonic() - began
                pause = min(max(cost * POLL_FACTOR, MIN_POLL_SECONDS), MAX_POLL_SECONDS)
            self.ready.set()
            if final:
                return
            # This lock is how `status` knows that some terminal is watching.
            with contextlib.suppress(OSError), locked("watching", 0):
                self.stopping.wait(pause)
        self.ready.set()

    def look(self, final: bool) -> bool:
        for _ in range(2):
            try:
                changed = self.recorder.look(final)
            except Exception as error:  # Nothing may reach the tool's screen, or end the watch.
                report_problem("recording", f"The last snapshot could not be taken. {error}")
            else:
                report_problem("recording", "")
                return changed
        return False

    def keep_sending(self) -> None:
        pause = 1.0
        while SETUP_FILE.exists():
            self.wake_sender.clear()
            last = self.last_round.is_set()
            try:
                sent = self.sender.send(MAX_STALL_SECONDS * last, fresh=last)
            except Exception as error:  # As above.
                sent = False
                report_problem("sending", f"Sending failed. {error!r}")
            if last:
                return
            pause = 1.0 if sent else min(pause * 2, MAX_RETRY_SECONDS)
            self.wake_sender.wait(pause)

    def left_out(self) -> str:
        found = {}
        for name, record in list(self.recorder.latest.items()):
            label = f"{name}: " if name else ""
            found.update({label + path: why for path, why in record["left_out"].items()})
        return describe_left_out(found) if known_terms().get("enabled") else ""
