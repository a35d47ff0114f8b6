"""A job: the project and what its set-up made, one command, and the reports that it wrote."""

import io
import re
import shlex
import tarfile
import threading
from collections.abc import Callable
from itertools import chain
from typing import IO

from assessments.lib.job_protocol import MAX_REPORT_BYTES, MAX_REPORTS, Checks, Result
from hermes.runner.execution import Step, execute
from hermes.runner.sandbox import Limits, Sandbox
from hermes.runner.setups import SetupFailed, Setups, project_tar

# Each file in a tar has a header and padding, and the whole is padded too.
_MAX_TAR_BYTES = MAX_REPORT_BYTES + 4096 * MAX_REPORTS
# Set-up fills these. A copy from the candidate's own machine would replace the test runner.
_INSTALLED = {".venv", "node_modules"}


class Executor:
    def __init__(self, sandbox: Sandbox, limits: Limits, setups: Setups) -> None:
        self.sandbox, self.limits, self.setups = sandbox, limits, setups

    def run(
        self,
        checks: Checks,
        project: bytes,
        task_version: str,
        starter: Callable[[], bytes],
        cancelled: threading.Event | None = None,
    ) -> Result:
        """`project` is a tar, as is what `starter` fetches for a set-up that has not run yet."""
        try:
            made = self.setups.made_by(
                self.sandbox, self.limits, checks, task_version, starter, cancelled
            )
        except SetupFailed as failure:
            return failure.result
        pattern = _shell_glob(checks.report)
        step = Step(
            checks.command,
            checks.timeout_seconds,
            # A report that came with the project says nothing of this run.
            before=f"rm -rf {pattern}",
            after=f'set -- {pattern}; [ -e "$1" ] || [ -L "$1" ] || exit 0; exec tar -cf - "$@"',
            max_bytes=_MAX_TAR_BYTES,
            image=checks.image,
        )
        returned = io.BytesIO()
        files = chain(made, [project_tar(project, _INSTALLED if checks.setup else set())])
        result = execute(self.sandbox, self.limits, step, files, returned, cancelled)
        if result.ending == "finished" and returned.tell():
            returned.seek(0)
            try:
                result.reports = _reports(returned)
            except tarfile.TarError:
                result.ending = "bad_report"
        if result.ending == "bad_report":
            result.detail = (
                f"The report is a link or a folder, or is over {MAX_REPORT_BYTES >> 20} MB."
            )
        return result


def _shell_glob(pattern: str) -> str:
    """Quoted for the shell, but for its stars."""
    parts = re.split(r"(\*)", f"./{pattern}")
    return "".join(part if part == "*" else shlex.quote(part) for part in parts if part)


def _reports(returned: IO[bytes]) -> list[bytes]:
    reports: list[bytes] = []
    room = MAX_REPORT_BYTES
    with tarfile.open(fileobj=returned, mode="r:") as archive:
        for member in archive:
            room -= member.size
            file = archive.extractfile(member) if member.isfile() else None
            if file is None or room < 0 or len(reports) == MAX_REPORTS:
                raise tarfile.TarError
            reports.append(file.read())
    return reports
