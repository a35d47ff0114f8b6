"""One command in a sandbox: files in, files out, and the limits on time and output."""

import os
import re
import selectors
import shlex
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, NamedTuple, cast

from assessments.lib.job_protocol import MAX_OUTPUT_CHARS, Ending, Result
from hermes.runner.sandbox import MB, Limits, Request, Running, Sandbox, SandboxError

# To start the sandbox and unpack the files, and again to hand back what the command made.
MAX_TRANSFER_SECONDS = 120
_WATCH_SECONDS = 0.025
_CHUNK_BYTES = 256 * 1024
_STATUS = re.compile(rb"(\d{1,3}) (finished|memory|processes|disk)")

# Standard output carries a line when the command starts, a line when it ends, and then a tar.
# After the command come only built-ins, since it may have left no room for another process.
_SCRIPT = """\
work=$PWD
export HOME="$work/home" CI=true NO_COLOR=1
mkdir home project && tar -xof - && cd project || exit
{before}
echo started
sh -c {command} </dev/null >&2
status=$? ending=finished
if [ $status != 0 ]; then
  for folder in "$work" "$TMPDIR"; do printf x 2>/dev/null >"$folder/.room" || ending=disk; done
  for file in pids.events pids/pids.events memory.events memory/memory.oom_control; do
    [ -r /sys/fs/cgroup/$file ] && while read -r name count; do
      case "$file $name $count" in
        pids*" max "[1-9]*) ending=processes ;;
        *" oom_kill "[1-9]*) ending=memory ;;
      esac
    done </sys/fs/cgroup/$file
  done
fi
echo "$status $ending"
{after}
"""


class Cancelled(Exception):
    """Nobody wants the result any longer."""


class Step(NamedTuple):
    command: str
    seconds: float
    # Shell text, run in the project's root. `after` may write a tar of at most `max_bytes`.
    before: str = ""
    after: str = ""
    max_bytes: int = 0
    image: str = ""
    network: bool = False


def execute(
    sandbox: Sandbox,
    limits: Limits,
    step: Step,
    files: Iterable[bytes],
    returned: IO[bytes],
    cancelled: threading.Event | None = None,
) -> Result:
    """`files` are the chunks of a tar of `project/` and `home/`. What comes back is `returned`."""
    script = _SCRIPT.format(before=step.before, command=shlex.quote(step.command), after=step.after)
    max_seconds = int(step.seconds) + 2 * MAX_TRANSFER_SECONDS
    watcher = _Watcher(limits, step, returned)
    try:
        with sandbox.start(
            Request(script, limits, max_seconds, step.image, step.network)
        ) as running:
            threading.Thread(target=_feed, args=(_take(running), files), daemon=True).start()
            ending = watcher.watch(running, cancelled or threading.Event())
    except SandboxError as error:
        return Result(ending="sandbox_fault", detail=str(error))
    output = watcher.output.decode(errors="replace").replace("\0", "")[-MAX_OUTPUT_CHARS:]
    detail = _detail(ending, limits, step, output)
    return Result(
        ending=ending,
        exit_code=watcher.status,
        seconds=watcher.seconds,
        output=output,
        detail=detail,
    )


def _take(running: Running) -> IO[bytes]:
    """Standard input, which from here on only the thread that feeds it may close."""
    pipe, running.process.stdin = running.process.stdin, None
    assert pipe
    return pipe


def _feed(pipe: IO[bytes], chunks: Iterable[bytes]) -> None:
    with suppress(BrokenPipeError), pipe:
        for chunk in chunks:
            rest = memoryview(chunk)
            while rest:
                rest = rest[os.write(pipe.fileno(), rest) :]


class _Watcher:
    def __init__(self, limits: Limits, step: Step, returned: IO[bytes]) -> None:
        self._limits, self._step, self._returned = limits, step, returned
        self.output = b""
        self.status: int | None = None
        self.seconds = 0.0
        self._printed = 0
        self._pending = b""
        self._started: float | None = None
        self._deadline = time.monotonic() + MAX_TRANSFER_SECONDS

    def watch(self, running: Running, cancelled: threading.Event) -> Ending:
        process = running.process
        assert process.stdout and process.stderr
        looked = 0.0
        with selectors.DefaultSelector() as selector:
            selector.register(process.stdout, selectors.EVENT_READ, self._on_reply)
            selector.register(process.stderr, selectors.EVENT_READ, self._on_output)
            while selector.get_map() or not _has_ended(process):
                for key, _ in selector.select(_WATCH_SECONDS if selector.get_map() else 0):
                    if not (chunk := os.read(key.fd, _CHUNK_BYTES)):
                        selector.unregister(key.fileobj)
                    elif ending := key.data(chunk):
                        return cast(Ending, ending)
                if cancelled.is_set():
                    raise Cancelled
                now = time.monotonic()
                if self._started and self.status is None:
                    self.seconds = round(now - self._started, 3)
                if now > self._deadline:
                    return "timed_out" if self._started else "sandbox_fault"
                if self._started and now > looked + _WATCH_SECONDS:
                    looked = now
                    if ending := running.exceeded():
                        return ending
        return "finished" if self._started else "sandbox_fault"

    def _on_output(self, chunk: bytes) -> Ending | None:
        self._printed += len(chunk)
        self.output = (self.output + chunk)[-4 * MAX_OUTPUT_CHARS :]
        return "output" if self._printed > self._limits.output_mb * MB else None

    def _on_reply(self, chunk: bytes) -> Ending | None:
        self._pending += chunk
        while self.status is None:
            line, newline, rest = self._pending.partition(b"\n")
            if not newline:
                return "bad_report" if len(line) > 100 else None
            self._pending, now = rest, time.monotonic()
            if self._started is None:
                self._started, self._deadline = now, now + self._step.seconds
            elif match := _STATUS.fullmatch(line):
                self.status, self.seconds = int(match[1]), round(now - self._started, 3)
                self._deadline = now + MAX_TRANSFER_SECONDS
                if match[2] != b"finished":
                    return cast(Ending, match[2].decode())
            else:
                return "bad_report"
        self._returned.write(self._pending)
        self._pending = b""
        return "bad_report" if self._returned.tell() > self._step.max_bytes else None


def _has_ended(process: subprocess.Popen[bytes]) -> bool:
    with suppress(subprocess.TimeoutExpired):
        process.wait(_WATCH_SECONDS)
    return process.returncode is not None


def _detail(ending: Ending, limits: Limits, step: Step, output: str) -> str:
    return {
        "timed_out": f"It was stopped after {step.seconds:g} seconds.",
        "memory": f"It used more than {limits.memory_mb:,} MB of memory.",
        "processes": f"It reached the limit of {limits.processes:,} processes and threads.",
        "disk": f"It filled its {limits.disk_mb:,} MB of disk.",
        "output": f"It printed more than {limits.output_mb:,} MB.",
        "bad_report": "What it handed back is too large, or is not a file.",
        "sandbox_fault": f"The command was never started. {output.strip()[-500:]}".strip(),
    }.get(ending, "")
