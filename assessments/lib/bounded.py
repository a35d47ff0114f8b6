"""Runs a library's parser in a child process, which is stopped at a limit of CPU time or memory.

A thread cannot be interrupted inside a regular expression or a decompressor, and a process can.
The function and its arguments are pickled, so its module should import without Django's settings.
"""

import atexit
import os
import pickle
import queue
import resource
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from time import process_time
from typing import Any, TypeVar, cast

# A child that has grown past this is not kept for the next call.
_MAX_KEPT_BYTES = 100 * 2**20

T = TypeVar("T")


class OverBudget(Exception):
    """The function needed more time or memory than it was given."""


class Pool:
    """Children start when first needed, and end with this process. Further callers wait."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._reset()
        os.register_at_fork(after_in_child=self._reset)
        atexit.register(self._close)

    def _reset(self) -> None:
        self._idle: queue.LifoQueue[subprocess.Popen[bytes] | None] = queue.LifoQueue()
        for _ in range(self._size):
            self._idle.put(None)

    def _close(self) -> None:
        while not self._idle.empty():
            _stop(self._idle.get())
        self._reset()

    def run(
        self, function: Callable[..., T], *arguments: object, seconds: float, megabytes: int = 100
    ) -> tuple[T, float]:
        """The function's result and the CPU seconds that it took. What it raises is raised here."""
        child, keep = self._idle.get(), False
        try:
            if child is None or child.poll() is not None:
                _stop(child)
                child = _start()
            assert child.stdin and child.stdout
            pickle.dump((function, arguments, seconds, megabytes), child.stdin)
            child.stdin.flush()
            result, error, used, keep = pickle.load(child.stdout)
        except (BrokenPipeError, EOFError, pickle.UnpicklingError):
            if child and child.wait() != -signal.SIGPROF:
                raise ChildProcessError(f"The parser's process ended: {child.returncode}") from None
            raise OverBudget from None
        finally:
            self._idle.put(child if keep else None)
            if not keep:
                _stop(child)
        if error:
            raise OverBudget if isinstance(error, MemoryError) else error
        return cast(T, result), used


# Apart, so that no page waits behind a long document.
for_pages, for_files = Pool(2), Pool(2)


def _start() -> "subprocess.Popen[bytes]":
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Parsers' warnings quote what they read, which must not reach the log.
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        start_new_session=True,
    )


def _stop(child: "subprocess.Popen[bytes] | None") -> None:
    if child:
        with suppress(BrokenPipeError), child:
            child.kill()


def _size() -> int:
    """Zero where the system does not say, as on macOS, which enforces no limit either."""
    with suppress(OSError):
        return int(Path("/proc/self/statm").read_bytes().split()[0]) * resource.getpagesize()
    return 0


def _answer(
    function: Callable[..., Any], arguments: tuple[Any, ...], seconds: float, megabytes: int
) -> tuple[Any, Exception | None, float, bool]:
    result = error = None
    limits, size, started = resource.getrlimit(resource.RLIMIT_AS), _size(), process_time()
    if size and limits[0] == resource.RLIM_INFINITY:
        resource.setrlimit(resource.RLIMIT_AS, (size + megabytes * 2**20, limits[1]))
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        result = function(*arguments)
    except Exception as raised:
        error = raised
    signal.setitimer(signal.ITIMER_PROF, 0)
    resource.setrlimit(resource.RLIMIT_AS, limits)
    return result, error, process_time() - started, _size() < _MAX_KEPT_BYTES


if __name__ == "__main__":
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies)
            replies.flush()
