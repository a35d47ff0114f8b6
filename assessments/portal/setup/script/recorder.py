"""Takes a snapshot when something has changed, and adds it to the journal."""

from __future__ import annotations

import hashlib
import time
import uuid
from pathlib import Path

from assessments.portal.setup.script.clock import uptime
from assessments.portal.setup.script.files import Json, Stop, locked, saved
from assessments.portal.setup.script.folders import Folder, find_folders, own_files
from assessments.portal.setup.script.repository import (
    EXECUTABLE,
    FILE,
    LINK,
    START,
    SUBMODULE,
    git,
    git_line,
    resolve,
)
from assessments.portal.setup.script.selection import leaves_project, over_limits, refused_files
from assessments.portal.setup.script.spool import (
    STORE,
    append_record,
    is_open,
    known_terms,
    read_journal,
)
from assessments.portal.setup.script.starter import adopt_starter
from assessments.portal.setup.script.store import Entry, Store, read_changes
from assessments.portal.setup.script.working_tree import WorkingTree

MAX_COMMITS_AT_ONCE, MAX_MESSAGE_CHARS, MAX_LEFT_OUT, MAX_TIMED_FILES = 50, 10_000, 200, 1_000
# A longer silence between two looks means that the machine slept, or the script was suspended.
MAX_PAUSE_SECONDS = 45
HEARTBEAT_SECONDS = 30


class Recorder:
    """The journal is its only memory that matters, so several can take turns, or be killed."""

    def __init__(self) -> None:
        self.offset = 0
        # By worktree: the journal's last starting point, and its last record with a tree.
        self.starts: dict[str, Json] = {}
        self.latest: dict[str, Json] = {}
        self.commits: set[str] = set()
        self.trees: dict[str, WorkingTree] = {}
        self.seen: object = None
        self.looked_at: float | None = None
        self.span = ("", 0.0)
        self.beat_at = self.ask_for_starter_at = 0.0

    def look(self, final: bool = False) -> bool:
        """Record whatever has changed. False if there was nothing to do."""
        terms, began = known_terms(), uptime()
        if not terms.get("enabled"):
            self.looked_at = None
            return False
        if self.looked_at is None or began - self.looked_at > MAX_PAUSE_SECONDS:
            if self.looked_at is not None:
                self.beat(self.looked_at)
            self.looked_at, self.span, self.beat_at = None, (str(uuid.uuid4()), began), 0.0
        # What was left unsent while the assessment was closed is offered again when it opens.
        window = terms["accepts_from"] if is_open(terms) else None
        stale = final or self.seen != (find_folders(), window)
        if stale := stale or any(tree.is_stale() for tree in self.trees.values()):
            self.seen = None
            self.find_starter()
            with locked("journal", 20) as held:
                if not held:
                    raise Stop("Another terminal is taking a snapshot, and seems to be stuck.")
                self.record_all(terms["limits"], window)
        self.looked_at = began
        if final or not self.beat_at or began - self.beat_at > HEARTBEAT_SECONDS:
            self.beat(uptime())
        return stale

    def beat(self, until: float) -> None:
        """Note how long the script has been watching, so that the rest can be shown as gaps."""
        with locked("journal", 5) as held:
            if held:
                self.beat_at, (span, since) = uptime(), self.span
                append_record("watching", id=span, since=since, until=until)

    def find_starter(self) -> None:
        if uptime() >= self.ask_for_starter_at:
            try:
                adopt_starter(saved(), timeout=2)
            except Stop:
                self.ask_for_starter_at = uptime() + 30

    def record_all(self, limits: Json, window: str | None) -> None:
        store, folders = Store(STORE), find_folders()
        self.trees = {f.name: self.trees[f.name] for f in folders if f.name in self.trees}
        for folder in folders:
            index = store.path / f"index-{hashlib.sha256(ascii(folder.name).encode()).hexdigest()}"
            # Only a killed script can have left this, since the journal's lock is ours.
            index.with_suffix(".lock").unlink(missing_ok=True)
            self.catch_up()
            start = self.starting_point(store, folder, folders[0], limits, index, window)
            tree = self.trees.get(folder.name)
            if not tree or (tree.start, tree.folder.root) != (start["tree"], folder.root):
                tree = self.trees[folder.name] = WorkingTree(folder, store, start["tree"], limits)
            tree.folder = folder
            tree.scan([other.top for other in folders], self.latest[folder.name]["tree"])
            try:
                now = tree.write(index)
            except Stop:
                # Most likely a file vanished under git. If the index is damaged, this mends it.
                index.unlink(missing_ok=True)
                raise
            self.record_folder(tree, now, window)
        self.catch_up()
        self.seen = (folders, window)

    def catch_up(self) -> None:
        for self.offset, record in read_journal(self.offset):  # noqa: B020
            if "tree" in record:
                self.latest[record["worktree"]] = record
            if record["kind"] == "start":
                self.starts[record["worktree"]] = record
            if record.get("commit"):
                self.commits.add(record["commit"]["id"])

    def starting_point(
        self,
        store: Store,
        folder: Folder,
        own: Folder,
        limits: Json,
        index: Path,
        window: str | None,
    ) -> Json:
        """The folder's `start` record, which is made if it is missing or has moved."""
        known = self.starts.get(folder.name)
        if folder.name:
            # A removed worktree's name can be used again, and then its .git file is a new one.
            identity = str((folder.top / ".git").stat().st_mtime_ns)
        else:
            identity = resolve(START) or (known["identity"] if known else "")
        if known and known["identity"] == identity:
            return known
        base, tree = worktree_base(store, folder, own)
        entries, ours = store.entries(tree), own_files()
        files = {p: e for p, e in entries.items() if e.mode != SUBMODULE and not ours.match(p)}
        sizes = store.sizes(files)
        links = store.contents({path: e for path, e in files.items() if e.mode == LINK})
        outside = [p for p, to in links.items() if leaves_project(p, to.decode(errors="replace"))]
        left_out = {**refused_files(sizes, limits), **over_limits(sizes, (), limits)}
        left_out.update(dict.fromkeys(outside, "link"))
        kept = sizes.keys() - outside | {p for p, e in entries.items() if e.mode == SUBMODULE}
        tree = store.changed(tree, dict.fromkeys(entries.keys() - kept))
        index.unlink(missing_ok=True)
        about = {**describe_folder(folder, left_out), "window": window}
        append_record("start", **about, tree=tree, identity=identity, base=base, head=base)
        self.catch_up()
        return self.starts[folder.name]

    def record_folder(self, tree: WorkingTree, now: str, window: str | None) -> None:
        folder, store = tree.folder, tree.store
        latest = self.latest[folder.name]
        before, about = latest["tree"], describe_folder(folder, tree.left_out)
        changed, wall = store.changes(before, now), time.time()
        ages = {
            path: wall - max(tree.stats[path].st_mtime, tree.stats[path].st_ctime)
            for path in list(changed)[:MAX_TIMED_FILES]
            if path in tree.stats
        }
        about.update(window=window, unchanged=self.looked_at)
        due = about["left_out"] != latest["left_out"] or window != latest.get("window")
        for commit in self.new_commits(folder, latest):
            # Commits made between two looks each get their own share of what is new.
            made = committed_files(tree, commit, changed)
            before, due = store.changed(before, made), False
            words = ("log", "-1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit)
            message = git(*words, cwd=folder.repository).decode(errors="replace").strip()
            append_record(
                "snapshot",
                **about,
                tree=before,
                head=commit,
                commit={"id": commit, "message": message[:MAX_MESSAGE_CHARS]},
                ages={
                    path: ages[path]
                    for path in made
                    if path in ages and made[path] == changed[path]
                },
            )
        if due or before != now:
            append_record("snapshot", **about, tree=now, head=folder.head, ages=ages)

    def new_commits(self, folder: Folder, latest: Json) -> list[str]:
        if not folder.head or folder.head == latest["head"]:
            return []
        old = [f"^{name}" for name in (self.starts[folder.name]["base"], latest["head"]) if name]
        words = ("--ignore-missing", "--reverse", "--topo-order", f"-{MAX_COMMITS_AT_ONCE}")
        listed = git_line("rev-list", *words, folder.head, *old, "--", cwd=folder.repository)
        return [commit for commit in listed.split() if commit not in self.commits]


def worktree_base(store: Store, folder: Folder, own: Folder) -> tuple[str, str]:
    """The commit that a folder's work began from, and its tree, which is copied to the store."""
    if folder.name and own.head:
        fork = git_line("merge-base", own.head, folder.head, cwd=folder.top, check=False)
        if tree := fork and resolve(f"{fork}:{folder.prefix}", folder.top):
            return fork, store.copy_tree(folder.top, tree)
    if not (start := resolve(START)):
        raise Stop(f"The starting point ({START}) is gone from git. Run the set-up again.")
    return start, store.copy_tree(own.top, start)


def committed_files(
    tree: WorkingTree, commit: str, changed: dict[str, Entry | None]
) -> dict[str, Entry | None]:
    """What a commit did to the files that are about to be recorded anyway."""
    folder = tree.folder
    below = [f"--relative={folder.prefix}"] if folder.root != folder.repository else []
    words = ("diff-tree", "-r", "-z", "--root", "--no-commit-id", *below, commit)
    made = read_changes(git(*words, cwd=folder.repository))
    made = {path: entry for path, entry in made.items() if path in changed}
    earlier = {
        path: entry
        for path, entry in made.items()
        if entry and entry != changed[path] and changed[path] and entry.mode in (FILE, EXECUTABLE)
    }
    tree.store.copy(folder.repository, [entry.id for entry in earlier.values()])
    sizes = tree.store.sizes(earlier)
    refused_files(sizes, tree.limits or {})
    return {path: entry for path, entry in made.items() if entry == changed[path] or path in sizes}


def describe_folder(folder: Folder, left_out: dict[str, str]) -> Json:
    listed = dict(sorted(left_out.items())[:MAX_LEFT_OUT])
    return {"worktree": folder.name, "root": folder.root.as_posix(), "left_out": listed}
