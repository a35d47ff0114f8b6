"""A task's set-up: run once on the starter, with the network, and kept for its jobs."""

import copy
import fcntl
import hashlib
import io
import json
import tarfile
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Set
from pathlib import Path, PurePosixPath
from typing import IO

from assessments.lib.job_protocol import Checks, Result
from hermes.runner.execution import Cancelled, Step, execute
from hermes.runner.sandbox import MB, Limits, Sandbox

MAX_SETUP_SECONDS = 900
MAX_KEPT = 20
# A failed set-up is not tried again for each of the jobs that wait behind it.
RETRY_SECONDS = 60


class SetupFailed(Exception):
    def __init__(self, result: Result) -> None:
        self.result = result


class Setups:
    """A folder of tars. Runners on one machine may share it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._failures: dict[str, tuple[float, Result]] = {}

    def made_by(
        self,
        sandbox: Sandbox,
        limits: Limits,
        checks: Checks,
        task_version: str,
        starter: Callable[[], bytes],
        cancelled: threading.Event | None,
    ) -> Iterator[bytes]:
        """What set-up added to the project and the home folder, as a tar without its end."""
        if not checks.setup:
            return iter(())
        identity = json.dumps([task_version, checks.setup, checks.image, sandbox.name])
        key = hashlib.sha256(identity.encode()).hexdigest()
        until, failure = self._failures.get(key, (0, None))
        if failure and time.monotonic() < until:
            raise SetupFailed(failure)
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        kept = self._folder / f"{key}.tar"
        with kept.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if cancelled and cancelled.is_set():
                raise Cancelled
            if not kept.exists():
                result = self._make(sandbox, limits, checks, starter(), kept, cancelled)
                if not kept.exists():
                    self._failures[key] = (time.monotonic() + RETRY_SECONDS, result)
                    raise SetupFailed(result)
            kept.touch()
            file = kept.open("rb")
        self._forget_oldest()
        return _chunks(file)

    def _make(
        self,
        sandbox: Sandbox,
        limits: Limits,
        checks: Checks,
        starter: bytes,
        kept: Path,
        cancelled: threading.Event | None,
    ) -> Result:
        step = Step(
            checks.setup,
            MAX_SETUP_SECONDS,
            # Go makes its module folders read-only, and not every tar can unpack into those.
            after='[ $status = 0 ] && cd "$work" && chmod -R u+rwX home project'
            " && exec tar -cf - home project",
            max_bytes=2 * limits.disk_mb * MB,
            image=checks.image,
            network=True,
        )
        files = project_tar(starter)
        with tempfile.TemporaryFile(dir=self._folder) as returned:
            result = execute(sandbox, limits, step, [files], returned, cancelled)
            if result.ending == "finished" and result.exit_code == 0:
                returned.seek(0)
                _keep_additions(returned, files, kept)
            elif result.ending != "sandbox_fault":
                result.ending = "setup_failed"
                result.detail = result.detail or f"It ended with status {result.exit_code}."
        return result

    def _forget_oldest(self) -> None:
        newest_first = sorted(self._folder.glob("*.tar"), key=lambda path: -path.stat().st_mtime)
        for path in newest_first[MAX_KEPT:]:
            path.unlink(missing_ok=True)
            path.with_suffix(".lock").unlink(missing_ok=True)


def project_tar(archive: bytes, left_out: Set[str] = frozenset()) -> bytes:
    """The same files under `project/`, and newer than anything that set-up built from them."""
    packed = io.BytesIO()
    now = int(time.time())
    with (
        tarfile.open(fileobj=io.BytesIO(archive)) as source,
        tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as target,
    ):
        for member in source:
            if (member.isfile() or member.issym()) and left_out.isdisjoint(member.name.split("/")):
                member.name, member.mtime = str(PurePosixPath("project", member.name)), now
                target.addfile(member, source.extractfile(member) if member.isfile() else None)
    return packed.getvalue()


def _keep_additions(returned: IO[bytes], starter: bytes, kept: Path) -> None:
    """The starter's own files are left out, so that one which a candidate deletes stays deleted."""
    with tarfile.open(fileobj=io.BytesIO(starter)) as files:
        paths = [PurePosixPath(name) for name in files.getnames()]
    own = {str(each) for path in paths for each in (path, *path.parents)} | {"home", "project"}
    partial = kept.with_suffix(".partial")
    with partial.open("wb") as file, tarfile.open(fileobj=returned, mode="r:") as source:
        with tarfile.open(fileobj=file, mode="w", format=tarfile.GNU_FORMAT) as target:
            for member in source:
                if member.name in own:
                    continue
                if member.islnk() and member.linkname in own:
                    name, member = member.name, copy.copy(source.getmember(member.linkname))
                    member.name = name
                target.addfile(member, source.extractfile(member) if member.isfile() else None)
            end = file.tell()
        file.truncate(end)
    partial.replace(kept)


def _chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MB):
            yield chunk
