"""Linux namespaces through bubblewrap, with the host's toolchains read-only.

bubblewrap limits neither memory nor processes, and an ordinary user has no cgroup to put it in.
So the kernel caps processes by rlimit, and the runner adds up memory many times a second.
"""

import json
import os
import shlex
import shutil
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from assessments.lib.job_protocol import Ending
from hermes.runner.sandbox import (
    MAX_OPEN_FILES,
    MB,
    NOBODY,
    SHARED_MEMORY_MB,
    WORK,
    Limits,
    Request,
    Running,
    SandboxError,
    network_environment,
    spawn,
)

_PATH = "/usr/local/bin:/usr/bin:/bin"
_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64")
# The rest of /etc stays out: it holds the server's settings.
_ETC = (
    "alternatives",
    "ca-certificates",
    "fonts",
    "java*",
    "ld.so.*",
    "maven/logging",
    "maven/m2.conf",
    "pki/ca-trust",
    "pki/tls/certs",
    "python3*",
    "ssl/certs",
    "ssl/openssl.cnf",
)
_ETC_FOR_NETWORK = ("hosts", "npmrc", "nsswitch.conf", "pip.conf", "resolv.conf")
_MADE_FILES = {
    "/etc/passwd": f"nobody:x:{NOBODY}:{NOBODY}::{WORK}/home:/bin/sh\n",
    "/etc/group": f"nogroup:x:{NOBODY}:\n",
    "/etc/hosts": "127.0.0.1 localhost sandbox\n::1 localhost\n",
}
_STAGING = "/dev/shm"
# What the kernel spends on a file, however empty.
_INODE_BYTES = 1024


class Bubblewrap:
    name = "bubblewrap"
    images = False
    host = True

    def __init__(self, toolchains: Sequence[Path] = (), private: Sequence[Path] = ()) -> None:
        """`private` folders stay hidden even where a toolchain holds them."""
        program = shutil.which("bwrap")
        if program is None:
            raise SandboxError("bwrap is not installed.")
        self._program = program
        self._toolchains = [*toolchains, *_own_python()]
        self._private = [path.resolve() for path in (*private, Path("/usr/local/etc"))]
        folders = [*(path / "bin" for path in toolchains), Path(sys.prefix) / "bin"]
        self._path = ":".join([*map(str, folders), _PATH])

    @contextmanager
    def start(self, request: Request) -> Iterator[Running]:
        if request.image:
            raise SandboxError("The task names an image, which needs Podman or Docker.")
        environment = {"PATH": _PATH, "LANG": "C.UTF-8", "TMPDIR": "/tmp"}
        if request.network:
            environment |= network_environment()
        with ExitStack() as stack:
            info, info_writer = os.pipe()
            stack.callback(os.close, info)
            with ExitStack() as passed:
                made = {path: _pipe_holding(text) for path, text in _MADE_FILES.items()}
                descriptors = [info_writer, *made.values()]
                for descriptor in descriptors:
                    passed.callback(os.close, descriptor)
                arguments = self._arguments(request, info_writer, made)
                process = spawn(arguments, environment, pass_fds=descriptors)
            stack.enter_context(process)
            stack.callback(process.kill)
            # /dev/stderr opens the pipe again, as the sandbox's user.
            assert process.stderr
            os.fchmod(process.stderr.fileno(), 0o666)
            # When the host is short of memory, the job goes first.
            with suppress(OSError):
                Path(f"/proc/{process.pid}/oom_score_adj").write_text("1000")
            init = _init_process(info)
            if init is None:
                yield Running(process)
                return
            with suppress(ProcessLookupError):
                handle = os.pidfd_open(init)
                stack.callback(os.close, handle)
                stack.callback(_kill, handle)
            yield Running(process, lambda: _exceeded(Path(f"/proc/{init}/root"), request.limits))

    def _arguments(self, request: Request, info: int, made: dict[str, int]) -> list[str]:
        limits = request.limits
        as_root = os.geteuid() == 0
        words = [self._program, "--unshare-all", "--unshare-user", "--disable-userns"]
        words += ["--share-net"] if request.network else []
        words += ["--die-with-parent", "--new-session", "--cap-drop", "ALL", "--info-fd", str(info)]
        words += ["--uid", str(NOBODY), "--gid", str(NOBODY), "--hostname", "sandbox"]
        words += [
            "--proc",
            "/proc",
            "--dev",
            "/dev",
            "--chdir",
            WORK,
            "--setenv",
            "PATH",
            self._path,
        ]
        for folder, megabytes in _writable(limits).items():
            words += ["--size", str(megabytes * MB), "--tmpfs", folder]
        for name, descriptor in made.items():
            words += ["--file", str(descriptor), name]
        shared = [path for name in _SYSTEM if (path := Path("/", name)).exists()]
        for pattern in _ETC + (_ETC_FOR_NETWORK if request.network else ()):
            shared += Path("/etc").glob(pattern)
        for path in shared:
            if path.parent == Path("/") and path.is_symlink():
                words += ["--symlink", str(path.readlink()), str(path)]
            else:
                words += ["--ro-bind-try", str(path), str(path)]
        for number, path in enumerate(self._toolchains):
            words += ["--ro-bind", f"{_STAGING}/{number}" if as_root else str(path), str(path)]
        for seen in _seen_within(self._private, shared + self._toolchains):
            words += ["--tmpfs", str(seen), "--remount-ro", str(seen)]
        words += ["--remount-ro", "/dev", "--remount-ro", "/"]
        words += ["prlimit", f"--nproc={limits.processes}", f"--nofile={MAX_OPEN_FILES}"]
        words += ["--core=0", "sh", "-c", request.script]
        return _as_nobody(words, self._toolchains) if as_root else words


def _own_python() -> list[Path]:
    """The parts of the Python that runs the runner, so that `python3` is the same inside."""
    prefixes = {Path(sys.prefix), Path(sys.base_prefix)}
    parts = ("bin", "include", "lib", "lib64", "pyvenv.cfg")
    paths = [prefix / part for prefix in sorted(prefixes) for part in parts]
    packages = [Path(entry) for entry in sys.path if entry.endswith("/site-packages")]
    paths += [each for each in packages if not any(map(each.is_relative_to, paths))]
    return [path for path in paths if path.exists() and not path.is_relative_to("/usr")]


def _seen_within(private: Sequence[Path], shared: Sequence[Path]) -> set[Path]:
    return {
        outer / path.relative_to(outer.resolve())
        for path in private
        for outer in shared
        if path.is_dir() and path.is_relative_to(outer.resolve())
    }


def _writable(limits: Limits) -> dict[str, int]:
    return {WORK: limits.disk_mb, "/tmp": limits.disk_mb, "/dev/shm": SHARED_MEMORY_MB}


def _as_nobody(arguments: list[str], toolchains: Sequence[Path]) -> list[str]:
    """Root is exempt from the limit on processes, and owns the files that the sandbox sees.

    A toolchain may lie in a folder that only root can enter, so each is first mounted where
    `nobody` can reach it. No other process sees those mounts.
    """
    steps = [f"mount -t tmpfs -o mode=755 tmpfs {_STAGING}"] if toolchains else []
    for number, path in enumerate(toolchains):
        target = f"{_STAGING}/{number}"
        steps.append(f"mkdir {target}" if path.is_dir() else f": > {target}")
        steps.append(f"mount --bind {shlex.quote(str(path))} {target}")
    steps.append(f'exec setpriv --reuid {NOBODY} --regid {NOBODY} --clear-groups "$@"')
    return ["unshare", "--mount", "sh", "-c", " && ".join(steps), "sh", *arguments]


def _pipe_holding(text: str) -> int:
    reader, writer = os.pipe()
    os.write(writer, text.encode())
    os.close(writer)
    return reader


def _init_process(info: int) -> int | None:
    """The sandbox's first process, whose end takes all the others. None if it did not start."""
    text = b""
    while b"}" not in text and (more := os.read(info, 4096)):
        text += more
    return int(json.loads(text)["child-pid"]) if b"}" in text else None


def _kill(handle: int) -> None:
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(handle, signal.SIGKILL)


def _exceeded(root: Path, limits: Limits) -> Ending | None:
    """Reads the sandbox's own /proc, which lists its processes and no others."""
    used = threads = 0
    with suppress(OSError):
        for folder in _writable(limits):
            usage = os.statvfs(f"{root}{folder}")
            used += (usage.f_blocks - usage.f_bfree) * usage.f_frsize
            used += (usage.f_files - usage.f_ffree) * _INODE_BYTES
        for entry in (root / "proc").iterdir():
            if entry.name.isdigit():
                memory, count = _usage(entry)
                used, threads = used + memory, threads + count
    if threads >= limits.processes:
        return "processes"
    return "memory" if used > limits.memory_mb * MB else None


def _usage(process: Path) -> tuple[int, int]:
    """Bytes of memory that no file backs, and threads."""
    memory = threads = 0
    with suppress(OSError):
        status = (process / "status").read_bytes()
        if b"\nRssAnon:" not in status:
            # Its first thread has ended, and only the others still show its memory.
            status = max(
                (each.read_bytes() for each in process.glob("task/*/status")), key=len, default=b""
            )
        for line in status.split(b"\n"):
            if line.startswith((b"RssAnon:", b"RssShmem:", b"VmSwap:")):
                memory += int(line.split()[1]) * 1024
            elif line.startswith(b"Threads:"):
                threads = int(line.split()[1])
    return memory, threads
