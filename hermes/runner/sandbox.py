"""The interface that every sandbox offers.

A sandbox starts `sh` in an empty, writable folder. Files go in on standard input and come back on
standard output, both as tar, so that nothing of a submission is ever unpacked on the host.
"""

import os
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from assessments.lib.job_protocol import Ending

MB = 1024 * 1024
NOBODY = 65534
WORK = "/work"
SHARED_MEMORY_MB = 64
MAX_OPEN_FILES = 4096

# Passed to set-up alone, so that it reaches the registries that the host does.
_NETWORK_SETTINGS = (
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "PIP_INDEX_URL",
    "NPM_CONFIG_REGISTRY",
    "GOPROXY",
)


class SandboxError(Exception):
    """The sandbox cannot be used. The message says why."""


@dataclass(frozen=True)
class Limits:
    # Files are kept in memory, so they count here too.
    memory_mb: int = 2048
    # With their threads.
    processes: int = 512
    # For the project, and again for /tmp.
    disk_mb: int = 1024
    output_mb: int = 10


class Request(NamedTuple):
    script: str
    limits: Limits
    # The runner keeps the time. A sandbox that could outlive a killed runner ends after this long.
    max_seconds: int
    image: str = ""
    network: bool = False


class Running(NamedTuple):
    process: subprocess.Popen[bytes]
    # Names a limit that has been passed. Called often, once the script has started.
    exceeded: Callable[[], Ending | None] = lambda: None


class Sandbox(Protocol):
    name: str
    # Whether it can run a task that names an image, and one that names none.
    images: bool
    host: bool

    def start(self, request: Request) -> AbstractContextManager[Running]:
        """Nothing that the script started is left running when the block ends."""


def network_environment() -> dict[str, str]:
    return {name: value for name, value in os.environ.items() if name.upper() in _NETWORK_SETTINGS}


def spawn(
    arguments: Sequence[str],
    environment: Mapping[str, str],
    *,
    pass_fds: Sequence[int] = (),
    folder: str = "/",
) -> subprocess.Popen[bytes]:
    pipe = subprocess.PIPE
    try:
        return subprocess.Popen(
            arguments,
            bufsize=0,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=folder,
            env=environment,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    except OSError as error:
        raise SandboxError(f"{arguments[0]} cannot be started: {error.strerror}.") from None
