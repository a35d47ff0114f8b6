"""`run`, `watch` and `test`: the commands that stay with the candidate while they work."""

from __future__ import annotations

import argparse
import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Any

from assessments.portal.setup.script.clock import uptime
from assessments.portal.setup.script.files import HOME, ME, Stop, locked, read_json, saved
from assessments.portal.setup.script.folders import find_folders
from assessments.portal.setup.script.hooks import SEND_EVERY_SECONDS, shortened
from assessments.portal.setup.script.sender import Sender
from assessments.portal.setup.script.spool import (
    PROBLEM_FILE,
    append_record,
    is_open,
    known_terms,
)
from assessments.portal.setup.script.status import describe_snapshots, describe_waiting
from assessments.portal.setup.script.terminal import note
from assessments.portal.setup.script.watcher import Watcher

MAX_OUTPUT_BYTES, MAX_COMMAND_CHARS = 190_000, 2_000
# Asked to end, or the terminal was closed. Windows has only the first.
ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


def run_command(extra: list[str], here: Path) -> int:
    state = saved()
    launch = [seen_from(here, word) for word in state["launch"]]
    if not (words := [*launch, *extra]):
        raise Stop(f"Name the program to start: {ME} run PROGRAM")
    env = {name: seen_from(here, value) for name, value in state["env"].items()}
    words[0] = find_program(words[0], here)
    watcher = Watcher()
    watcher.start()
    code = wait_for(start_program(words, cwd=here, env={**os.environ, **env}))
    finish(watcher)
    return code


def watch_command(args: argparse.Namespace) -> None:
    state = saved()
    for ending in ENDINGS:
        signal.signal(ending, signal.default_int_handler)
    watcher, shown = Watcher(), set[str]()
    with contextlib.suppress(KeyboardInterrupt, OSError):
        watcher.start()
        if not (known_terms().get("enabled", True) or state.get("hooks")):
            raise Stop(f"{describe_snapshots(known_terms())} There is nothing to watch.")
        print(f"Watching {Path.cwd()}. Leave this running while you work; Ctrl-C stops it.")
        while watcher.looking.is_alive():
            left_out = watcher.left_out()
            news = [describe_snapshots(known_terms()), *read_json(PROBLEM_FILE).values()]
            news.append(left_out and f"Left out of snapshots: {left_out}.")
            for line in news:
                if line and line not in shown:
                    print(time.strftime("%H:%M"), line, flush=True)
            shown = set(news)
            time.sleep(1)
    finish(watcher)


def test_command(words: list[str], here: Path) -> int:
    saved()
    if not words:
        raise Stop(f"Name the command that runs your tests, as in: {ME} test pytest -q")
    # One quoted argument, such as "make && make test", is a line for the shell.
    line = len(words) == 1 and " " in words[0] and not (here / words[0]).exists()
    command = words[0] if line else [find_program(words[0], here), *words[1:]]
    watcher, output = Watcher(), bytearray()
    watcher.start()
    # The result belongs to the files as they were when the run began.
    watcher.stop_looking()
    since = uptime()
    process = start_program(
        command, shell=line, cwd=here, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    )
    copying = threading.Thread(target=copy_output, args=(process.stdout, output), daemon=True)
    copying.start()
    code = wait_for(process)
    # A server that the tests left running would hold the pipe open for ever.
    copying.join(2)
    try:
        if known_terms().get("enabled"):
            text = words[0] if line else shlex.join(words)
            record_test(text, code, bytes(output), since, here)
    except (Stop, OSError) as error:
        note(f"This run was not recorded. {error}")
    finish(watcher)
    if not is_open(known_terms()):
        note(f"This run was not recorded. {describe_snapshots(known_terms())}")
    return code


def record_test(command: str, code: int, output: bytes, since: float, here: Path) -> None:
    around = [folder for folder in find_folders() if folder.top in (here, *here.parents)]
    with locked("journal", 20):
        append_record(
            "test",
            command=shortened(os.fsencode(command).decode(errors="replace"), MAX_COMMAND_CHARS),
            exit_code=code,
            output=output.decode(errors="replace").replace("\0", ""),
            worktree=around[-1].name if around else "",
            since=since,
        )


def copy_output(source: IO[bytes], kept: bytearray) -> None:
    """Show it all as it comes, and keep its beginning and its end."""
    half, cut = MAX_OUTPUT_BYTES // 2, b"\n[...]\n"
    while chunk := os.read(source.fileno(), 65536):
        kept += chunk
        if len(kept) > MAX_OUTPUT_BYTES + len(cut):
            kept[half:-half] = cut
        with contextlib.suppress(OSError):
            while chunk:
                chunk = chunk[os.write(sys.stdout.fileno(), chunk) :]


def send_command(args: argparse.Namespace) -> None:
    """Started by an editor's hook. It stays until the next hook would start another."""
    sender, until = Sender(), time.monotonic() + SEND_EVERY_SECONDS + 2
    while sender.send(2) and time.monotonic() < until:
        time.sleep(2)


def seen_from(here: Path, word: str) -> str:
    """A path into .hermes/ as it must be written for a program that starts in another folder."""
    if here != Path.cwd() and Path(word).parts[:1] == HOME.parts:
        return str(Path(word).absolute())
    return word


def find_program(name: str, here: Path) -> str:
    is_path = "/" in name or os.sep in name
    if not (program := shutil.which(str(here / name) if is_path else name)):
        raise Stop(f"{name} is not installed, or is not on your PATH.")
    return program


def start_program(command: str | list[str], **options: Any) -> subprocess.Popen[bytes]:
    """Signals are the program's to handle, even one that comes while it starts."""
    early: list[int] = []
    # One that is ignored, as under nohup, is inherited only if it stays ignored.
    endings = [ending for ending in ENDINGS if signal.getsignal(ending) != signal.SIG_IGN]
    signal.signal(signal.SIGINT, lambda *_: None)
    for ending in endings:
        signal.signal(ending, lambda number, _: early.append(number))
    process = subprocess.Popen(command, **options)
    for ending in endings:
        signal.signal(ending, lambda number, _: process.send_signal(number))
    for number in early:
        process.send_signal(number)
    return process


def wait_for(process: subprocess.Popen[bytes]) -> int:
    """Its exit code, as a shell would give it."""
    code = process.wait()
    signal.signal(signal.SIGINT, signal.default_int_handler)
    return code if code >= 0 else 128 - code


def finish(watcher: Watcher) -> None:
    """Ctrl-C skips the wait, and a closed terminal the notes. The spool keeps what is unsent."""
    with contextlib.suppress(KeyboardInterrupt):
        watcher.finish()
    with contextlib.suppress(OSError):
        if left_out := watcher.left_out():
            note(f"Left out of snapshots: {left_out}.")
        problems = read_json(PROBLEM_FILE)
        if problems.get("recording"):
            note(problems["recording"])
        if (waiting := describe_waiting()) and (problems.get("sending") or is_open(known_terms())):
            note(f"{waiting} not sent yet, and kept for next time. `{ME} status` tries again.")
