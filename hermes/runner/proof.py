"""Finds a sandbox, and proves that it holds before any submission is given to it."""

import io
import os
import shlex
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from assessments.lib.job_protocol import Ending, Result
from hermes.runner.bubblewrap import Bubblewrap
from hermes.runner.container import SMALL_IMAGE, Container
from hermes.runner.execution import Step, execute
from hermes.runner.sandbox import Limits, Sandbox, SandboxError

SANDBOXES = ("bubblewrap", "podman", "docker")
MAX_IMAGES_TRIED = 3

_ADVICE = """\
To get one:
  bubblewrap  On Linux, install version 0.8 or later: `apt install bubblewrap`. It needs user
              namespaces. Ubuntu 24.04 allows them only to a program with an AppArmor profile,
              and Docker's default seccomp filter blocks them inside a container.
  podman      Install Podman or Docker, and check that `podman run` or `docker run` works for
  docker      this user, with --memory. Name an image that has sh and tar with --image.
docs/runner.md has the steps."""

_SMALL = Limits(memory_mb=64, processes=32, disk_mb=4, output_mb=1)
# Each is harmless if the limit turns out not to hold.
_OVERRUNS: list[tuple[Ending, float, str]] = [
    ("timed_out", 0.1, "sleep 10"),
    ("output", 30, "head -c 2000000 /dev/zero"),
    ("disk", 30, "head -c 8000000 /dev/zero > file"),
    ("memory", 30, "text=$(head -c 100000000 /dev/zero | tr '\\0' x); sleep 3"),
    ("processes", 30, "(for n in $(seq 64); do sleep 9 & done) || { sleep 1; exit 1; }"),
]


def find_sandbox(
    names: Sequence[str], image: str, toolchains: Sequence[Path], private: Sequence[Path]
) -> Sandbox:
    """The first of `names` that passes the proof."""
    causes = []
    for name in names:
        try:
            if name != "bubblewrap":
                return _proved_container(name, image)
            sandbox = Bubblewrap(toolchains, private)
            prove(sandbox)
            return sandbox
        except SandboxError as error:
            causes.append(f"  {name}: {error}")
    problem = "No sandbox works here, and submitted code is never run without one."
    raise SandboxError("\n".join([problem, *causes, _ADVICE]))


def _proved_container(name: str, default_image: str) -> Container:
    container = Container(name, default_image)
    # The limits are the engine's, so any image that has a shell can show them.
    at_hand = [default_image] if default_image else container.local_images()[:MAX_IMAGES_TRIED]
    for image in at_hand or [SMALL_IMAGE]:
        try:
            prove(container, image)
            return container
        except SandboxError as error:
            failure = error
    raise failure


def prove(sandbox: Sandbox, image: str = "") -> None:
    """Raises SandboxError, naming the first wall or limit that does not hold."""
    with tempfile.NamedTemporaryFile(prefix="hermes-proof-") as outside:
        walls = [
            f'[ ! -e {shlex.quote(outside.name)} ] || echo "It sees the host\'s files."',
            '[ "$(id -u)" != 0 ] || echo "It runs as root."',
            '[ ! -w / ] && [ ! -w /usr ] || echo "It can write outside the project."',
            '[ "$(wc -l < /proc/net/route)" -le 1 ] || echo "It has a network."',
            f'[ "$(readlink /proc/self/ns/net)" != {shlex.quote(_network_namespace())} ]'
            ' || echo "It shares the host\'s network."',
        ]
        result = _run(sandbox, Step("\n".join(walls), 30, image=image))
    if result.ending != "finished" or result.output:
        raise SandboxError(result.detail or " ".join(result.output.split()))
    for ending, seconds, command in _OVERRUNS:
        if _run(sandbox, Step(command, seconds, image=image)).ending != ending:
            limit = "time" if ending == "timed_out" else ending
            raise SandboxError(f"It does not keep to the limit on {limit}.")


def _run(sandbox: Sandbox, step: Step) -> Result:
    empty = io.BytesIO()
    with tarfile.open(fileobj=empty, mode="w") as archive:
        archive.addfile(tarfile.TarInfo("project/empty"))
    return execute(sandbox, _SMALL, step, [empty.getvalue()], io.BytesIO())


def _network_namespace() -> str:
    link = Path("/proc/self/ns/net")
    return str(link.readlink()) if os.path.lexists(link) else "none"
