"""A container image, through Podman or Docker. Nothing of the host is mounted."""

import os
import shutil
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hermes.runner.sandbox import (
    MAX_OPEN_FILES,
    NOBODY,
    SHARED_MEMORY_MB,
    WORK,
    Request,
    Running,
    SandboxError,
    network_environment,
    spawn,
)

MAX_PULL_SECONDS = 900
_PROCESSES_FOR_ALL_JOBS = 4096
# Proves the sandbox on a machine that has no image yet.
SMALL_IMAGE = "docker.io/library/busybox"


class Container:
    images = True

    def __init__(self, name: str, default_image: str = "") -> None:
        """`default_image` runs the tasks that name none. Without it they go to other runners."""
        program = shutil.which(name)
        if program is None:
            raise SandboxError(f"{name} is not installed.")
        self.name = name
        self.host = bool(default_image)
        self._engine = [program]
        # Podman's usual runtime, crun, refuses a host that has both versions of cgroups.
        if name == "podman" and Path("/sys/fs/cgroup/unified").is_dir() and shutil.which("runc"):
            self._engine += ["--runtime", "runc"]
        self._default_image = default_image
        self._present: set[str] = set()

    def local_images(self) -> list[str]:
        return list(dict.fromkeys(self._ask("images", "--quiet").split()))

    @contextmanager
    def start(self, request: Request) -> Iterator[Running]:
        image = request.image or self._default_image
        if not image:
            raise SandboxError("The task names no image. Give one with --image.")
        self._fetch(image)
        container = f"hermes-job-{uuid.uuid4().hex}"
        with spawn(self._arguments(request, image, container), _environment()) as process:
            try:
                yield Running(process)
            finally:
                if process.poll() != 0:
                    self._present.discard(image)
                    # First the client, which could still be making the container.
                    process.kill()
                    for step in (["kill"], ["rm", "--force"]):
                        with suppress(SandboxError):
                            self._ask(*step, container)

    def _arguments(self, request: Request, image: str, container: str) -> list[str]:
        limits = request.limits
        words = [*self._engine, "run", "--rm", "--interactive", "--name", container, "--pull=never"]
        words += [] if request.network else ["--network=none"]
        words += ["--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"]
        words += [f"--user={NOBODY}:{NOBODY}", "--log-driver=none", "--hostname=sandbox"]
        words += [f"--memory={limits.memory_mb}m", f"--memory-swap={limits.memory_mb}m"]
        words += [f"--pids-limit={limits.processes}", f"--shm-size={SHARED_MEMORY_MB}m"]
        words += [f"--ulimit=nofile={MAX_OPEN_FILES}", "--ulimit=core=0", "--env=TMPDIR=/tmp"]
        for folder in (WORK, "/tmp"):
            words.append(f"--tmpfs={folder}:rw,exec,mode=1777,size={limits.disk_mb}m")
        if request.network:
            words += [f"--env={name}" for name in network_environment()]
        shell = ["-c", f"cd {WORK} || exit\n{request.script}"]
        seconds = str(request.max_seconds)
        if self.name == "docker":
            return [
                *words,
                "--init",
                "--entrypoint=timeout",
                image,
                "-sKILL",
                seconds,
                "sh",
                *shell,
            ]
        # Podman asks for more processes than some hosts let it have.
        words.append(f"--ulimit=nproc={max(limits.processes, _PROCESSES_FOR_ALL_JOBS)}")
        words += ["--http-proxy=false", "--read-only-tmpfs=false", "--image-volume=ignore"]
        return [*words, f"--timeout={seconds}", "--entrypoint=sh", image, *shell]

    def _fetch(self, image: str) -> None:
        if image.startswith("-"):
            raise SandboxError(f"{image} is not the name of an image.")
        if image not in self._present:
            try:
                self._ask("image", "inspect", image)
            except SandboxError:
                self._ask("pull", "--quiet", image, seconds=MAX_PULL_SECONDS)
            self._present.add(image)

    def _ask(self, *arguments: str, seconds: int = 60) -> str:
        try:
            done = subprocess.run(
                [*self._engine, *arguments],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                env=_environment(),
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise SandboxError(f"`{self.name} {arguments[0]}` did not answer in time.") from None
        if done.returncode:
            raise SandboxError(f"`{self.name} {arguments[0]}` failed: {done.stderr.strip()[-500:]}")
        return done.stdout


def _environment() -> dict[str, str]:
    """For the engine's client, which has no use for the runner's token."""
    return {name: value for name, value in os.environ.items() if not name.startswith("HERMES_")}
