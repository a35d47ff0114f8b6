"""A task as a folder or a zip. Reading one needs no database."""

import difflib
import os
import stat
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from assessments.authoring.manifest import Manifest, read_manifest, write_manifest
from assessments.lib import archives, trees
from assessments.lib.errors import Refused
from assessments.lib.trees import Tree

MAX_TEXT_CHARS = 200_000
# Leaves room for base64 inside the largest request.
MAX_ZIP_BYTES = 20 * 1024 * 1024
PARTS = ("starter", "hidden", "solution")
_NAMES = ("task.toml", "brief.md", "guide.md", *PARTS)
# Left behind by trying the task out. A cache can hold the hidden tests' names, or their code.
_LEFT_OUT = frozenset(
    {".git", ".DS_Store", "Thumbs.db", "__MACOSX", "__pycache__", ".pytest_cache"}
    | {".mypy_cache", ".ruff_cache", ".venv", "node_modules"}
)

# Content and mode, by path.
Files = Mapping[str, tuple[bytes, str]]


@dataclass(frozen=True)
class Task:
    manifest: Manifest
    brief: str
    guide: str
    starter: Tree
    # Each is laid over the starter.
    hidden: Tree
    solution: Tree


def read_folder(folder: Path) -> Task:
    if not folder.is_dir():
        raise Refused(f"{folder} is not a folder.")
    files: dict[str, tuple[bytes, str]] = {}
    room = archives.MAX_BYTES
    try:
        _check_names([entry.name for entry in folder.iterdir()])
        for path in _walk([folder / name for name in _NAMES if os.path.lexists(folder / name)]):
            name, status = path.relative_to(folder).as_posix(), path.lstat()
            room -= status.st_size
            if room < 0 or len(files) == archives.MAX_FILES:
                limit = f"{archives.MAX_FILES:,} files or {archives.MAX_BYTES // 10**6} MB"
                raise Refused(f"{name}: with this file the task is over {limit}.")
            if path.is_symlink():
                files[name] = os.fsencode(path.readlink()), trees.LINK
            elif path.is_file():
                mode = trees.EXECUTABLE if status.st_mode & stat.S_IXUSR else trees.FILE
                files[name] = path.read_bytes(), mode
            else:
                raise Refused(f"{name}: it is neither a file nor a folder.")
    except OSError as error:
        raise Refused(f"{error.filename}: {error.strerror}.") from None
    return _task(files)


def read_zip(data: bytes) -> Task:
    """The task may be at the top of the zip, or inside one folder."""
    if len(data) > MAX_ZIP_BYTES:
        raise Refused(f"The zip is over {MAX_ZIP_BYTES >> 20} MB. `hermes import_task` takes more.")
    if not data.startswith(b"PK"):
        raise Refused("This is not a zip. Compress the task's folder, and send that.")
    try:
        tree = archives.read_archive(data)
    except Refused as refusal:
        raise Refused(str(refusal).replace("The starter", "The zip")) from None
    for path, reason in tree.altered.items():
        if not _is_left_out(path):
            raise Refused(f"{path[:200]}: {reason.removeprefix('Left out. ')}")
    roots = [path[:-9] for path in tree.files if path.split("/")[1:] == ["task.toml"]]
    root = roots[0] if len(roots) == 1 and "task.toml" not in tree.files else ""
    files = {
        path.removeprefix(root): given
        for path, given in files_of(tree).items()
        if path.startswith(root) and not _is_left_out(path)
    }
    _check_names(list({path.partition("/")[0] for path in files}))
    return _task(files)


def as_tree(task: Task) -> Tree:
    texts = {"task.toml": write_manifest(task.manifest), "brief.md": task.brief}
    texts |= {"guide.md": task.guide} if task.guide else {}
    files = {name: (text.encode(), trees.FILE) for name, text in texts.items()}
    for part in PARTS:
        files |= files_of(getattr(task, part), f"{part}/")
    return Tree.of(files)


def write_folder(task: Task, folder: Path) -> None:
    try:
        if folder.exists() and any(entry.name != ".git" for entry in folder.iterdir()):
            raise Refused(f"{folder} is not empty. Give a new folder, so that nothing is replaced.")
        for name, file, content in as_tree(task).contents():
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if file.mode == trees.LINK:
                path.symlink_to(os.fsdecode(content))
            else:
                path.touch(0o777 if file.mode == trees.EXECUTABLE else 0o666, exist_ok=False)
                path.write_bytes(content)
    except OSError as error:
        raise Refused(f"{error.filename}: {error.strerror}.") from None


def files_of(tree: Tree, prefix: str = "") -> dict[str, tuple[bytes, str]]:
    return {prefix + path: (content, file.mode) for path, file, content in tree.contents()}


def _walk(pending: list[Path]) -> Iterator[Path]:
    while pending:
        path = pending.pop()
        if path.is_symlink() or not path.is_dir():
            yield path
        else:
            pending += (entry for entry in path.iterdir() if not _is_left_out(entry.name))


def _is_left_out(path: str) -> bool:
    return not _LEFT_OUT.isdisjoint(path.split("/"))


def _check_names(names: list[str]) -> None:
    """Other files may lie beside a task's, but a misspelt one would be ignored without a word."""
    absent = [name for name in _NAMES if name not in names]
    for name in sorted(set(names) - set(_NAMES)):
        if near := difflib.get_close_matches(name[:100].lower(), absent, 1, cutoff=0.8):
            raise Refused(f"{name}: Hermes looks for {near[0]}. Rename it, or move it away.")
    for name in ("task.toml", "brief.md"):
        if name in absent:
            raise Refused(f"{name}: it is missing from the top of the task's folder.")


def _task(files: Files) -> Task:
    manifest = read_manifest(_text(files, "task.toml"))
    brief = _text(files, "brief.md")
    if not brief.strip():
        raise Refused("brief.md: it is empty.")
    starter, hidden, solution = (_part(files, part) for part in PARTS)
    for path in trees.blocked_paths({*starter.files, *hidden.files, *solution.files}):
        raise Refused(f"{path}: its folder is a file or a link in starter/, hidden/ or solution/.")
    if manifest.checks and manifest.starter_url and not starter.files:
        raise Refused("starter/: checks need the starter's files here, and not only starter_url.")
    return Task(manifest, brief, _text(files, "guide.md"), starter, hidden, solution)


def _text(files: Files, name: str) -> str:
    content, mode = files.get(name, (b"", trees.FILE))
    if mode == trees.LINK:
        raise Refused(f"{name}: it is a link. Put the file itself here.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Refused(f"{name}: line {line} is not UTF-8. Save the file as UTF-8.") from None
    if "\0" in text:
        raise Refused(f"{name}: it holds NUL bytes, as UTF-16 does. Save the file as UTF-8.")
    if len(text) > MAX_TEXT_CHARS:
        raise Refused(f"{name}: it is over {MAX_TEXT_CHARS:,} characters long.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _part(files: Files, part: str) -> Tree:
    if part in files:
        raise Refused(f"{part}: it must be a folder, and not a file or a link.")
    inside = {
        path.removeprefix(f"{part}/"): given
        for path, given in files.items()
        if path.startswith(f"{part}/")
    }
    try:
        for path, (content, mode) in inside.items():
            trees.check_path(path)
            if mode == trees.LINK:
                trees.check_link(path, content)
    except Refused as refusal:
        raise Refused(f"{part}/{path[:200].encode(errors='replace').decode()}: {refusal}") from None
    return Tree.of(inside)
