"""Child processes that are restarted when they die, and that never outlive their parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

logger = logging.getLogger(__name__)

RESTART_SECONDS = 1
# Pending work is kept in rows and in the journal, so cutting a worker short loses nothing.
STOP_SECONDS = 10


@contextmanager
def supervised(commands: Sequence[Sequence[str]]) -> Iterator[None]:
    """Keep `hermes COMMAND --child` running for each command, until the block ends."""
    stopping = threading.Event()
    keepers = [
        threading.Thread(target=_keep_running, args=(command, stopping), daemon=True)
        for command in commands
    ]
    for keeper in keepers:
        keeper.start()
    try:
        yield
    finally:
        stopping.set()
        for keeper in keepers:
            keeper.join()


def _keep_running(command: Sequence[str], stopping: threading.Event) -> None:
    # -P keeps a `hermes` folder in the working directory from shadowing the installed package.
    arguments = [sys.executable, "-P", "-m", "hermes", *command, "--child"]
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    while not stopping.is_set():
        with subprocess.Popen(arguments, stdin=subprocess.PIPE, env=environment) as child:
            while child.poll() is None and not stopping.wait(0.2):
                pass
        if not stopping.wait(RESTART_SECONDS):
            logger.warning("`%s` ended with %s; restarting it", " ".join(command), child.returncode)


def exit_with_parent() -> None:
    """The parent holds this process's stdin open, and even `kill -9` closes it."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)
        threading.Event().wait(STOP_SECONDS)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
