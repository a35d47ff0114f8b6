"""One folder's working files as a git tree, made in a spare index."""

from __future__ import annotations

import contextlib
import operator
import os
import stat
from collections.abc import Collection
from pathlib import Path

from assessments.portal.setup.script.files import HOME, Json
from assessments.portal.setup.script.folders import Folder, list_files, own_files, read_listing
from assessments.portal.setup.script.repository import (
    SUBMODULE,
    git,
    git_line,
    nul_join,
    nul_split,
)
from assessments.portal.setup.script.selection import (
    INSTALLED,
    folders_of,
    generated_folder,
    leaves_project,
    outermost,
    over_limits,
    refused_files,
)
from assessments.portal.setup.script.store import Store

# Beyond this, skipping folders saves too little to risk the length of a command line.
MAX_SKIPPED_FOLDERS = 50
MAX_WATCHED_FOLDERS, LIST_EVERY_LOOKS = 2_000, 10
FINGERPRINT = operator.attrgetter("st_mtime_ns", "st_ctime_ns", "st_size", "st_ino")


class WorkingTree:
    """What a folder holds now. `limits` are a snapshot's; a submission has none."""

    def __init__(self, folder: Folder, store: Store, start: str, limits: Json | None) -> None:
        self.folder, self.store, self.start, self.limits = folder, store, start, limits
        self.original = store.entries(start)
        self.left_out: dict[str, str] = {}
        # By path in the project: where it is below the folder's top, and how it looked.
        self.places: dict[str, str] = {}
        self.stats: dict[str, os.stat_result] = {}
        self.staying: set[str] = set()
        self.listings: dict[tuple[Path, tuple[str, ...]], bytes] = {}
        self.watched: dict[bytes, tuple[int, ...]] = {}
        self.missing: list[bytes] = []
        self.folders: dict[bytes, tuple[int, ...]] = {}
        self.looks = 0
        # The system finds a file sooner by a short path.
        self.way = "" if folder.top == Path.cwd() else f"{folder.top}/"

    def is_stale(self) -> bool:
        """Whether anything differs from the last scan. This is all that an idle watcher does."""
        if has_changed(self.watched) or any(map(os.path.lexists, self.missing)):
            return True
        # A new file changes its folder's time. A new ignore rule may not, so git is still asked.
        self.looks += 1
        if self.looks % LIST_EVERY_LOOKS and self.folders and not has_changed(self.folders):
            return False
        if self.folders or self.looks % LIST_EVERY_LOOKS == 1:
            self.folders = folder_fingerprints(self.way or ".")
        return any(list_files(*asked) != answer for asked, answer in self.listings.items())

    def scan(self, worktrees: Collection[Path], previous: str) -> None:
        """Decide which files count. `previous` is the tree that was last made of them."""
        top, prefix = self.folder.top, self.folder.prefix
        # Folders known to be dependencies are not read again.
        known = {
            name: reason
            for name, reason in self.left_out.items()
            if name.endswith("/") and reason != "too_many_files" and (top / name).is_dir()
        }
        self.left_out = dict(sorted(known.items())[: 0 if prefix else MAX_SKIPPED_FOLDERS])
        self.listings, self.watched, self.places, self.stats = {}, {}, {}, {}
        self.missing, self.folders, self.looks = [], {}, 0
        found = self.find("", tuple(self.left_out), worktrees)
        # The starter's files count even where git ignores them. On macOS and Windows, one that
        # was renamed in its letter case would also answer to its old name.
        listed = {place.lower() for place in found}
        found.update(
            {prefix + p: True for p in self.original if (prefix + p).lower() not in listed}
        )

        ours, unwanted = own_files(), self.unwanted_folders(found)
        # Files beside the starter's folder count too, unless it has one of the same name.
        for place in sorted(found, key=lambda name: name.startswith(prefix)):
            path = place.removeprefix(prefix)
            if ours.match(place) or ours.match(path):
                continue
            if folder := outermost(place, unwanted):
                if unwanted[folder]:
                    self.left_out[folder.removeprefix(prefix) + "/"] = unwanted[folder]
            else:
                self.examine(path, place)
        self.apply_limits(previous)

    def apply_limits(self, previous: str) -> None:
        """A file that can no longer be taken keeps its last content, if there is room for that."""
        sizes = {path: self.stats[path].st_size for path in self.places}
        if self.limits:
            self.left_out.update(refused_files(sizes, self.limits))
        taken = set(sizes)
        if any(not name.endswith("/") for name in self.left_out):
            earlier = self.store.entries(previous)
            sizes.update(self.store.sizes({p: earlier[p] for p in self.left_out if p in earlier}))
        if self.limits:
            self.left_out.update(over_limits(sizes, self.original, self.limits))
        self.places = {path: self.places[path] for path in sizes if path in taken}
        self.staying = set(sizes)

    def find(
        self, below: str, skipped: tuple[str, ...], trees: Collection[Path]
    ) -> dict[str, bool]:
        """Git's list, and those of repositories that were made or cloned inside the project."""
        top = self.folder.top
        listing = self.listings[top / below, skipped] = list_files(top / below, skipped)
        found = read_listing(listing, below)
        for place in [place for place in found if os.path.lexists(f"{top}/{place}/.git")]:
            entry, path = self.original.get(place.removeprefix(self.folder.prefix)), top / place
            if not (path.is_symlink() or path in trees or (entry and entry.mode == SUBMODULE)):
                found.update(self.find(f"{place}/", (), trees))
        return found

    def unwanted_folders(self, found: dict[str, bool]) -> dict[str, str]:
        """Each with its reason. One that has become a link has none: its files are gone."""
        top, unwanted = self.folder.top, dict[str, str]()
        tracked = folders_of([place for place in found if found[place]])
        original = folders_of([self.folder.prefix + path for path in self.original])
        # What the candidate chose to commit is submitted, whatever it is.
        kept = original if self.limits else original | tracked
        for folder in sorted(folders_of(found)):
            if outermost(folder, unwanted):
                continue
            if (top / folder).is_symlink():
                unwanted[folder] = ""
            elif folder not in kept and (
                reason := generated_folder(top, folder, folder in tracked, bool(self.limits))
            ):
                unwanted[folder] = reason
        return unwanted

    def examine(self, path: str, place: str) -> None:
        location = os.fsencode(self.way + place)
        try:
            about = os.lstat(location)
        except OSError:
            self.missing.append(location)
            return
        self.watched[location] = FINGERPRINT(about)
        if stat.S_ISLNK(about.st_mode):
            # Not by pathlib, which would tidy the target.
            target = os.fsdecode(os.readlink(location))  # noqa: PTH115
            if leaves_project(path, target.replace(os.sep, "/")):
                self.left_out[path] = "link"
                return
        elif not stat.S_ISREG(about.st_mode):
            return
        elif not os.access(location, os.R_OK):
            self.left_out[path] = "unreadable"
            return
        self.places[path], self.stats[path] = place, about

    def write(self, index: Path) -> str:
        """The scanned files as a tree in the store."""
        store, folder, ours = self.store, self.folder, own_files()
        if not index.exists():
            store.run("read-tree", self.start, index=index)
        staying = {path for path, entry in self.original.items() if entry.mode == SUBMODULE}
        held = set(nul_split(store.run("ls-files", "-z", index=index)))
        gone = [path for path in held - staying - self.staying if not ours.match(path)]
        # The candidate's repository lends its settings, such as those for line endings.
        env = {
            "GIT_DIR": git_line("rev-parse", "--absolute-git-dir", cwd=folder.repository),
            "GIT_OBJECT_DIRECTORY": str(store.path / "objects"),
            "GIT_INDEX_FILE": str(index),
        }
        within = [path for path, place in self.places.items() if place == folder.prefix + path]
        beside = self.places.keys() - within
        add = ("--add", "--remove", "--replace")
        for base, options, paths in (
            (folder.top, ("--force-remove",), gone),
            (folder.top, add, beside),
            (folder.root, add, within),
        ):
            if paths:
                words = ("update-index", *options, "-z", "--stdin")
                git(*words, cwd=base, feed=nul_join(paths), env={**env, "GIT_WORK_TREE": str(base)})
        return store.run("write-tree", index=index).decode().strip()


def has_changed(seen: dict[bytes, tuple[int, ...]]) -> bool:
    try:
        return list(map(FINGERPRINT, map(os.lstat, seen))) != list(seen.values())
    except OSError:
        return True


def folder_fingerprints(top: str) -> dict[bytes, tuple[int, ...]]:
    """Of the empty folders too, which git does not list. None at all if there are too many."""
    found: dict[bytes, tuple[int, ...]] = {}
    for path, below, _ in os.walk(top):
        below[:] = [name for name in below if name not in (".git", HOME.name, *INSTALLED)]
        if len(found) == MAX_WATCHED_FOLDERS:
            return {}
        with contextlib.suppress(OSError):
            found[os.fsencode(path)] = FINGERPRINT(os.lstat(path))
    return found
