"""The one exception to the sandbox: the demo may run the sample code that ships with it."""

import io
import os
import signal
import sys
import tarfile
import tempfile
import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path

from assessments.lib.job_protocol import Checks, Result
from hermes.runner.jobs import Executor
from hermes.runner.sandbox import Limits, Request, Running, spawn
from hermes.runner.setups import Setups

REFUSAL = "This machine has no sandbox, and without one the demo runs only its own sample code."


class SampleExecutor(Executor):
    """Takes a job only if its command, and each of its files byte for byte, is one that shipped.

    The server is not trusted with that question, since an admin can change the sample task.
    """

    def __init__(self, checks: Checks, files: Set[tuple[str, bytes]]) -> None:
        super().__init__(_NoSandbox(), Limits(), Setups(Path(os.devnull)))
        self._checks, self._files = checks, files

    def run(
        self,
        checks: Checks,
        project: bytes,
        task_version: str,
        starter: Callable[[], bytes],
        cancelled: threading.Event | None = None,
    ) -> Result:
        same = all(getattr(checks, key) == value for key, value in self._checks)
        if not (same and self._has_shipped(project)):
            return Result(ending="sandbox_fault", detail=REFUSAL)
        return super().run(self._checks, project, task_version, starter, cancelled)

    def _has_shipped(self, project: bytes) -> bool:
        with tarfile.open(fileobj=io.BytesIO(project)) as archive:
            for member in archive:
                file = archive.extractfile(member) if member.isfile() else None
                if file is None or (member.name, file.read()) not in self._files:
                    return False
        return True


class _NoSandbox:
    name = "none (sample code only)"
    images = False
    host = True

    @contextmanager
    def start(self, request: Request) -> Iterator[Running]:
        with tempfile.TemporaryDirectory(prefix="hermes-sample-") as folder:
            # Outside the virtual environment, where a clone's `tests` would hide the task's.
            path = f"{sys.base_prefix}/bin:{Path(sys.executable).parent}:{os.defpath}"
            environment = {"PATH": path, "TMPDIR": folder}
            with spawn(["sh", "-c", request.script], environment, folder=folder) as process:
                try:
                    yield Running(process)
                finally:
                    if process.poll() is None:
                        with suppress(ProcessLookupError):
                            os.killpg(process.pid, signal.SIGKILL)
