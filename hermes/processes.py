"""Child processes that are restarted when they die, and that never outlive their parent."""

import gc
import logging
import os
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, NoReturn

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1
# Pending work is kept in rows and in the journal, so cutting a worker short loses nothing.
STOP_SECONDS = 10


class Child(NamedTuple):
    """A running `hermes COMMAND --child`."""

    command: Sequence[str]
    pid: int
    # Our end of the pipe that is its standard input. Closing it tells the child to stop.
    pipe: int


def start_children(
    commands: Sequence[Sequence[str]], run: Callable[[list[str]], None]
) -> list[Child]:
    """As forks, which share what is imported. Call it with no other thread or open database."""
    # The system libraries of macOS do not survive a fork.
    if sys.platform != "linux":
        return [_spawn(command) for command in commands]
    # A collection would write to every object, and so give each process its own copy.
    gc.freeze()
    sys.stdout.flush()
    children: list[Child] = []
    for command in commands:
        theirs, ours = os.pipe()
        if not (pid := os.fork()):
            os.dup2(theirs, 0)
            for pipe in (theirs, ours, *(child.pipe for child in children)):
                os.close(pipe)
            _run_forked(run, command)
        os.close(theirs)
        children.append(Child(command, pid, ours))
    return children


def _run_forked(run: Callable[[list[str]], None], command: Sequence[str]) -> NoReturn:
    status = 1
    try:
        run([*command, "--child"])
        status = 0
    except SystemExit as stop:
        status = 1 if isinstance(stop.code, str) else stop.code or 0
        if isinstance(stop.code, str):
            print(stop.code, file=sys.stderr)
    except Exception:
        traceback.print_exc()
    finally:
        # The rest of the stack is the parent's.
        os._exit(status)


def _spawn(command: Sequence[str]) -> Child:
    theirs, ours = os.pipe()
    try:
        stdin = [(os.POSIX_SPAWN_DUP2, theirs, 0)]
        pid = os.posix_spawn(sys.executable, *_invocation(*command, "--child"), file_actions=stdin)
    except OSError:
        os.close(ours)
        raise
    finally:
        os.close(theirs)
    return Child(command, pid, ours)


def become(command: Sequence[str], children: Sequence[Child]) -> NoReturn:
    """Start afresh in this process, which sheds its memory and keeps its children."""
    for child in children:
        os.set_inheritable(child.pipe, True)
    os.execve(sys.executable, *_invocation(*command))


def _invocation(*command: str) -> tuple[list[str], dict[str, str]]:
    # -P keeps a `hermes` folder in the working directory from shadowing the installed package.
    arguments = [sys.executable, "-P", "-m", "hermes", *command]
    return arguments, {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}


@contextmanager
def supervised(children: Sequence[Child]) -> Iterator[None]:
    """Keep each child running until the block ends."""
    keepers = [_Keeper(child) for child in children]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        for keeper in keepers:
            keeper.stop()
        for keeper in keepers:
            keeper.join()


class _Keeper(threading.Thread):
    def __init__(self, child: Child) -> None:
        super().__init__(daemon=True)
        os.set_inheritable(child.pipe, False)
        self._child = child
        self._stopping = threading.Event()
        self._replacing = threading.Lock()

    def run(self) -> None:
        while True:
            status = os.waitstatus_to_exitcode(os.waitpid(self._child.pid, 0)[1])
            name = " ".join(self._child.command)
            while True:
                self._stopping.wait(RESTART_SECONDS)
                with self._replacing:
                    if self._stopping.is_set():
                        return
                    logger.warning("`%s` ended with %s; restarting it", name, status)
                    # What killed it may have been a want of memory, which can last a while.
                    with suppress(OSError):
                        dead, self._child = self._child, _spawn(self._child.command)
                        os.close(dead.pipe)
                        break

    def stop(self) -> None:
        with self._replacing:
            self._stopping.set()
            os.close(self._child.pipe)


def _terminate() -> None:
    os.kill(os.getpid(), signal.SIGTERM)


def exit_with_parent(name: str, stop: Callable[[], object] = _terminate) -> None:
    """The parent holds this process's stdin open, and even `kill -9` closes it.

    `name` is for `top` and `ps`, where a fork has its parent's command line.
    """
    with suppress(OSError):
        Path("/proc/self/comm").write_text(f"hermes {name}")

    def watch() -> None:
        os.read(0, 1)
        stop()
        threading.Event().wait(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
