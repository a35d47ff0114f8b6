"""`submit` and `undo`: the end of the work."""

from __future__ import annotations

import argparse
import os
import shutil
import stat
import tempfile
from pathlib import Path

from assessments.portal.setup.script.client import call, without_key
from assessments.portal.setup.script.configure import exclude_file, remove_env_block
from assessments.portal.setup.script.files import (
    HOME,
    ME,
    SETUP_FILE,
    Json,
    Stop,
    locked,
    saved,
    set_block,
    write_json,
)
from assessments.portal.setup.script.folders import Folder, find_folders
from assessments.portal.setup.script.hooks import remove_hooks
from assessments.portal.setup.script.recorder import worktree_base
from assessments.portal.setup.script.repository import (
    START,
    STARTER,
    SUBMODULE,
    git_line,
    resolve,
)
from assessments.portal.setup.script.selection import describe_left_out
from assessments.portal.setup.script.starter import adopt_starter
from assessments.portal.setup.script.status import describe_waiting
from assessments.portal.setup.script.store import Store
from assessments.portal.setup.script.terminal import agrees, confirm, counted, printable
from assessments.portal.setup.script.watcher import Watcher
from assessments.portal.setup.script.working_tree import WorkingTree


class Work:
    """The candidate's work as a tree, and what they should know about it."""

    def __init__(self, store: Store, args: argparse.Namespace) -> None:
        self.store, self.folders = store, find_folders()
        self.notes: list[str] = []
        own, linked = self.folders[0], self.folders[1:]
        if not args.base:
            self.base, self.start = worktree_base(store, own, own)
        else:
            self.base = resolve(args.base, own.repository)
            if not self.base:
                raise Stop(f"git does not know the commit {args.base}.")
            below = own.prefix if own.root != own.repository else ""
            tree = resolve(f"{self.base}:{below}", own.repository) or self.base
            self.start = store.copy_tree(own.repository, tree)
        if args.worktree:
            chosen = [folder for folder in linked if folder.name == args.worktree]
            if not chosen:
                names = ", ".join(folder.name for folder in linked) or "none"
                raise Stop(f"There is no such worktree. This project has: {names}.")
            self.tree = self.read(chosen[0], self.start)
            return
        self.tree = self.read(own, self.start)
        for folder in linked:
            self.add_worktree(folder, wanted=not args.no_worktrees)
        self.note_other_work(own)

    def read(self, folder: Folder, start: str) -> str:
        files = WorkingTree(folder, self.store, start, None)
        files.scan([other.top for other in self.folders], start)
        if files.left_out:
            self.notes.append(f"Left out: {describe_left_out(files.left_out, shown=20)}.")
        for path, entry in files.original.items():
            module = folder.root / path
            if entry.mode == SUBMODULE and (module / ".git").exists():
                edited = git_line("status", "--porcelain", cwd=module)
                if edited or resolve("HEAD", module) != entry.id:
                    self.notes.append(f"Warning: changes in the submodule {path} are NOT included.")
        with tempfile.TemporaryDirectory() as spare:
            return files.write(Path(spare, "index"))

    def add_worktree(self, folder: Folder, wanted: bool) -> None:
        """Add its changes, unless the project's own folder has changed the same files."""
        store, fork = self.store, worktree_base(self.store, folder, self.folders[0])[1]
        here, there = store.changes(fork, self.tree), store.changes(fork, self.read(folder, fork))
        new = {path: e for path, e in there.items() if path not in here or here[path] != e}
        if not new:
            return
        what = f"{counted(len(new), 'changed file')} in the worktree {folder.top}"
        if not wanted:
            self.notes.append(f"Left out, as you asked: {what}.")
        elif both := sorted(new.keys() & here.keys()):
            self.notes.append(
                f"Warning: NOT included: {what}, because {', '.join(both[:5])} changed here too. "
                f"Merge it first, or send it instead with --worktree {folder.name}."
            )
        else:
            self.tree = store.changed(self.tree, new)
            self.notes.append(f"Included: {what}. To leave that out, use --no-worktrees.")

    def note_other_work(self, own: Folder) -> None:
        if not own.head:
            return
        words = ("branch", "--no-merged", "HEAD", "--format=%(worktreepath)%09%(refname:short)")
        lines = git_line(*words, cwd=own.repository).split("\n")
        if branches := [line[1:] for line in lines if line.startswith("\t")]:
            names = ", ".join(branches[:5])
            self.notes.append(f"Warning: commits on other branches are NOT included: {names}.")
        if resolve("refs/stash", own.repository):
            self.notes.append("Warning: what you put aside with git stash is NOT included.")


def submit_command(args: argparse.Namespace, here: Path) -> None:
    state = saved()
    output = args.output and (here / args.output).resolve()
    if output and Path.cwd() in output.parents:
        # A saved diff is not part of the next one, or of a snapshot.
        own = {*state.get("own_files", []), output.relative_to(Path.cwd()).as_posix()}
        write_json(SETUP_FILE, {**state, "own_files": sorted(own)})
    diff = show_work(state, args)
    if output:
        output.write_bytes(diff)
        print(f"Saved to {args.output}, for upload on your page. Nothing was sent.")
        return
    body: Json = {"diff": diff.decode(errors="surrogateescape")}
    if args.reflection:
        body["reflection"] = (here / args.reflection).read_text("utf-8-sig", "replace")
    elif not args.yes:
        body.update(ask_reflection(state))
    confirm("Submit this? It ends your access to the models.", args)
    # The last snapshot is taken before the submission and sent after it, which must not wait.
    watcher = Watcher()
    watcher.look(final=True)
    late = call(state, "submission/", body)["late"]
    print("Submitted" + (", and marked late." if late else "."), f"To tidy up: {ME} undo")
    watcher.flush()
    if waiting := describe_waiting():
        print(f"Still to be sent: {waiting}. `{ME} status` tries again.")


def show_work(state: Json, args: argparse.Namespace) -> bytes:
    try:
        adopt_starter(state, 30, attended=True)
        doubt = ""
    except Stop as error:
        doubt = f"Warning: your work could not be compared with the starter, if any. {error}"
    with tempfile.TemporaryDirectory() as folder:
        work = Work(Store(Path(folder, "store")), args)
        compare = ("-r", "-M", work.start, work.tree)
        diff = without_key(state, work.store.run("diff-tree", "--patch", "--binary", *compare))
        summary = work.store.run("diff-tree", "--stat", *compare)
    notes = printable("\n".join(filter(None, [*work.notes, doubt])))
    if not diff:
        raise Stop(
            f"Nothing has changed since the start. Name an earlier commit with --base.\n{notes}"
        )
    print(printable((diff + b"\n" + summary).decode(errors="replace")))
    if work.base == resolve(STARTER):
        print("Compared with the starter.")
    else:
        print(f"Compared with {work.base[:10]}. If your work began earlier, use --base COMMIT.")
    if notes:
        print(notes)
    return diff


def ask_reflection(state: Json) -> Json:
    me = call(state, "")
    if me["state"] == "submitted":
        print("Your earlier reflection is kept, unless you write a new one.")
    if not agrees("Add a reflection? It is optional, and Enter skips a question."):
        return {}
    answers = {name: input(f"{words} ") for name, words in me["reflection_questions"].items()}
    return {"reflection": answers} if any(answers.values()) else {}


def undo_command(args: argparse.Namespace) -> None:
    state = saved()
    if describe_waiting():
        Watcher().flush()
    if waiting := describe_waiting():
        confirm(f"Not sent yet: {waiting}. Remove that too?", args)
    remove_hooks(state)
    remove_env_block()
    set_block(exclude_file(), [])
    # Without this file, a watcher in another terminal ends. The locks wait for its last write.
    SETUP_FILE.unlink()
    with locked("journal", 10), locked("sender", 10):
        # Git makes its objects read-only, which on Windows would keep them from being deleted.
        for path in HOME.rglob("*") if os.name == "nt" else ():
            path.chmod(stat.S_IRWXU)
    shutil.rmtree(HOME, ignore_errors=True)
    if HOME.exists():
        print(f"{HOME} is still in use. Close your tool, then delete that folder.")
    print(f"Removed. Your repository stays, with its starting point ({START}).")
    print("If you typed the key into an editor's settings, remove it there too.")
