"""The project's folder and its linked worktrees, and the files that git sees in each."""

from __future__ import annotations

import fnmatch
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from assessments.portal.setup.script.files import OURS, PROJECT_FILE, SETUP_FILE, read_json
from assessments.portal.setup.script.repository import git, git_line, nul_split


class Folder(NamedTuple):
    # Empty for the project's own folder.
    name: str
    top: Path
    head: str
    # The subfolder, with its slash, in which the candidate unpacked or cloned the starter.
    prefix: str = ""

    @property
    def root(self) -> Path:
        return self.top / self.prefix

    @property
    def repository(self) -> Path:
        return self.root if (self.root / ".git").exists() else self.top


def find_folders() -> list[Folder]:
    """The project's own folder, and then each linked worktree."""
    top, prefix = Path.cwd(), read_json(PROJECT_FILE).get("prefix", "")
    own = Folder("", top, "", prefix if (top / prefix).is_dir() else "")
    repository, linked = own.repository, []
    # When the project is itself a worktree, the others are the candidate's other work.
    owns_all = (repository / ".git").is_dir()
    for block in git_line("worktree", "list", "--porcelain", cwd=repository).split("\n\n"):
        fields = dict(line.partition(" ")[::2] for line in block.split("\n"))
        path, head = Path(fields["worktree"]), fields.get("HEAD", "")
        if not (path / ".git").exists():
            continue
        if path.samefile(repository):
            own = own._replace(head=head if head.strip("0") else "")
        elif (owns_all or top in path.parents) and head.strip("0") and is_checked_out(fields):
            # Git's own name for a worktree is unique, and outlasts a move.
            name = Path(os.fsdecode((path / ".git").read_bytes()).strip()).name
            linked.append(Folder(name, path, head, own.prefix if repository == top else ""))
    return [own, *linked]


def is_checked_out(worktree: dict[str, str]) -> bool:
    """False while `git worktree add` is still writing its files."""
    return worktree.get("locked") != "initializing"


def list_files(top: Path, skipped: Collection[str] = ()) -> bytes:
    """Git's list of what it does not ignore. Each name follows "? " if it is untracked."""
    patterns = ["--exclude=/" + re.sub(r"[\\*?[]", r"\\\g<0>", name) for name in skipped]
    words = ("ls-files", "-z", "-t", "--cached", "--others", "--exclude-standard")
    return git(*words, *patterns, cwd=top)


def read_listing(listing: bytes, prefix: str = "") -> dict[str, bool]:
    """Each path, and whether the candidate tracks it."""
    return {prefix + line[2:].rstrip("/"): line[0] != "?" for line in nul_split(listing)}


def own_files() -> re.Pattern[str]:
    """Matches what the set-up and the tools keep in the project, which is nobody's work."""
    named = [*read_json(SETUP_FILE).get("own_files", []), read_json(PROJECT_FILE).get("archive")]
    patterns = [fnmatch.translate(name + below) for name in OURS for below in ("", "/*")]
    return re.compile("|".join([*patterns, *(re.escape(name) + r"\Z" for name in named if name)]))
