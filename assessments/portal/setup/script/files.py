"""What the script keeps in the project's folder, and how it writes there."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
import sys
import time
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import Any

HOME, ENV_FILE = Path(".hermes"), Path(".env.local")
SETUP_FILE, PROJECT_FILE = HOME / "setup.json", HOME / "project.json"
OURS = [".hermes", ".env.local", "hermes_setup.py", ".aider.*history*", ".aider.tags.cache*"]
BLOCK = re.compile(rb"\n# >>> Hermes\r?\n.*?# <<< Hermes(?:\r?\n|$)", re.DOTALL)
PYTHON = "py" if os.name == "nt" else "python3"
ME = f"{PYTHON} {shlex.quote(Path(sys.argv[0]).as_posix())}"
SCRIPT = Path(sys.argv[0]).absolute()

Json = dict[str, Any]


class Stop(Exception):
    """Something for the candidate to put right."""


def saved() -> Json:
    if not (state := read_json(SETUP_FILE)):
        raise Stop("This folder is not set up. Run the set-up command from your page here.")
    return state


def read_json(path: Path) -> Json:
    """One of our own files. Empty if it is missing or damaged."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError):
        return {}


def write_json(path: Path, value: Json) -> None:
    """Replace one of our own files in one step, so that no reader sees half of it."""
    draft = path.with_name(f"{uuid.uuid4().hex}.tmp")
    draft.touch(0o600)
    try:
        draft.write_text(json.dumps(value))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_bytes(content)


def inside(folder: Path, name: str | Path) -> Path:
    if folder.resolve() not in Path(name).absolute().resolve().parents:
        raise Stop(f"Refusing to write {name}, which is outside {folder}.")
    return Path(name)


def set_block(path: Path, lines: list[str]) -> None:
    """Replace our block in a file, or remove it, keeping every other byte."""
    before, *rest = BLOCK.split(path.read_bytes() if path.exists() else b"")
    after = b"".join(rest)
    # Lines added below the block must not join an unfinished line above it.
    text = before + (b"\n" if after and before[-1:] not in b"\n" else b"") + after
    if lines:
        text += "\n".join(["", "# >>> Hermes", *lines, "# <<< Hermes", ""]).encode()
    write(path, text) if text else path.unlink(missing_ok=True)


@contextlib.contextmanager
def locked(name: str, seconds: float) -> Iterator[bool]:
    """Take turns with other terminals. False if the wait ran out. A killed holder frees it."""
    give_up = time.monotonic() + seconds
    with (HOME / f"{name}.lock").open("ab") as file:
        while not (held := try_lock(file.fileno())) and time.monotonic() < give_up:
            time.sleep(0.05)
        yield held


def try_lock(descriptor: int) -> bool:
    try:
        if sys.platform == "win32":
            import msvcrt  # Each system has only its own module.

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True
