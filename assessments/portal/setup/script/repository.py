"""Running git, without the candidate's hooks and without locking their repository."""

from __future__ import annotations

import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from assessments.portal.setup.script.files import Stop

START, STARTER = "refs/hermes/start", "refs/hermes/starter"
FILE, EXECUTABLE, LINK, SUBMODULE = "100644", "100755", "120000", "160000"

GIT_SETTINGS = [
    f"core.hooksPath={os.devnull}",
    "core.fsmonitor=",
    "core.splitIndex=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "gc.auto=0",
    "maintenance.auto=false",
]
# Set when the script is called from one of git's hooks, where they would redirect every command.
GIT_LOCATIONS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")
# Ctrl-C reaches every process of a terminal, and must not interrupt a snapshot.
if sys.platform == "win32":
    DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:
    DETACHED: dict[str, Any] = {"start_new_session": True}


def git(
    *words: str,
    cwd: Path | None = None,
    feed: bytes = b"",
    check: bool = True,
    attended: bool = False,
    env: dict[str, str] | None = None,
) -> bytes:
    """Git's output. Only an `attended` command can ask for a password."""
    inherited = {name: value for name, value in os.environ.items() if name not in GIT_LOCATIONS}
    quiet = {} if attended else {"GIT_TERMINAL_PROMPT": "0", "GCM_INTERACTIVE": "never"}
    try:
        done: subprocess.CompletedProcess[bytes] = subprocess.run(
            ["git", *(word for setting in GIT_SETTINGS for word in ("-c", setting)), *words],
            cwd=cwd,
            input=feed,
            capture_output=True,
            env={**inherited, "GIT_OPTIONAL_LOCKS": "0", **quiet, **(env or {})},
            timeout=None if attended else 300,
            **({} if attended else DETACHED),
        )
    except subprocess.TimeoutExpired:
        raise Stop(f"git {words[0]} did not finish.") from None
    if check and done.returncode:
        raise Stop(f"git {words[0]} failed: {done.stderr.decode(errors='replace').strip()}")
    return done.stdout


def git_line(*words: str, **options: Any) -> str:
    return os.fsdecode(git(*words, **options)).rstrip("\r\n")


def resolve(name: str, cwd: Path | None = None) -> str:
    """The object that a name stands for, or an empty string."""
    words = ("rev-parse", "--verify", "--quiet", "--end-of-options", name)
    return git_line(*words, cwd=cwd, check=False)


def nul_split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def nul_join(lines: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{line}\0" for line in lines))
