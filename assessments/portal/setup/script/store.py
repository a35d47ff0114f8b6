"""A git repository of the script's own, so that nothing is written to the candidate's."""

from __future__ import annotations

import io
import tempfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from assessments.portal.setup.script.repository import git, git_line, nul_join, nul_split


class Entry(NamedTuple):
    mode: str
    id: str


def read_changes(raw_diff: bytes) -> dict[str, Entry | None]:
    """What `diff-tree -z` says that each path became. None if it was deleted."""
    fields, changes = iter(nul_split(raw_diff)), dict[str, "Entry | None"]()
    for line in fields:
        _, mode, _, blob, status = line.split()
        changes[next(fields)] = None if status == "D" else Entry(mode, blob)
    return changes


class Store:
    """It borrows no objects, so that rebasing and pruning cannot take away what is waiting."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        if not path.exists():
            hashes = git_line("rev-parse", "--show-object-format")
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder, "store")
                git("init", "--bare", "--template=", f"--object-format={hashes}", str(draft))
                draft.rename(path)

    def run(self, *words: str, feed: bytes = b"", index: Path | None = None) -> bytes:
        env = {"GIT_DIR": str(self.path), "GIT_INDEX_FILE": str(index or self.path / "index")}
        return git(*words, feed=feed, env=env)

    def copy(self, repository: Path, objects: Collection[str]) -> None:
        """Take these trees or files from one of the candidate's repositories."""
        if objects:
            names = "".join(f"{name}\n" for name in objects).encode()
            pack = git("pack-objects", "--revs", "--stdout", cwd=repository, feed=names)
            self.run("index-pack", "--stdin", feed=pack)

    def copy_tree(self, repository: Path, name: str) -> str:
        tree = git_line("rev-parse", "--verify", f"{name}^{{tree}}", cwd=repository)
        self.copy(repository, [tree])
        return tree

    def entries(self, tree: str) -> dict[str, Entry]:
        rows = (line.split("\t", 1) for line in nul_split(self.run("ls-tree", "-r", "-z", tree)))
        return {path: Entry(*about.split()[::2]) for about, path in rows}

    def changes(self, old: str, new: str) -> dict[str, Entry | None]:
        return read_changes(self.run("diff-tree", "-r", "-z", old, new))

    def sizes(self, entries: Mapping[str, Entry]) -> dict[str, int]:
        names = "".join(f"{entry.id}\n" for entry in entries.values()).encode()
        sizes = iter(self.run("cat-file", "--batch-check=%(objectsize)", feed=names).split())
        return {path: int(next(sizes)) for path in entries}

    def contents(self, entries: Mapping[str, Entry]) -> dict[str, bytes]:
        names = "".join(f"{entry.id}\n" for entry in entries.values()).encode()
        output = io.BytesIO(self.run("cat-file", "--batch=%(objectsize)", feed=names))
        return {path: output.read(int(output.readline()) + 1)[:-1] for path in entries}

    def changed(self, tree: str, changes: Mapping[str, Entry | None]) -> str:
        """The tree with these changes made to it."""
        if not changes:
            return tree
        nothing = Entry("0", "0" * len(tree))
        lines = [f"{' '.join(entry or nothing)}\t{path}" for path, entry in changes.items()]
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder, "index")
            self.run("read-tree", tree, index=index)
            # Removals come first, so that a file can give way to a folder.
            self.run(
                "update-index", "-z", "--index-info", feed=nul_join(sorted(lines)), index=index
            )
            return self.run("write-tree", index=index).decode().strip()
