"""Reads a starter, given as a zip, a tar archive or a git bundle, in memory and within limits."""

import io
import lzma
import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

from dulwich.bundle import read_bundle
from dulwich.errors import ApplyDeltaError, ChecksumMismatch, FileFormatException
from dulwich.object_store import MemoryObjectStore, iter_tree_contents, peel_sha
from dulwich.objects import Commit
from dulwich.pack import PackData, PackInflater, UnresolvedDeltas
from dulwich.refs import HEADREF

from assessments.lib import bounded, trees
from assessments.lib.errors import Refused
from assessments.lib.trees import Tree

MAX_FILES = 20_000
MAX_BYTES = 100_000_000
# Of a bundle's whole history.
MAX_OBJECTS = 200_000
MAX_SECONDS = 60
MAX_MEGABYTES = 350
_TOO_LARGE = f"The starter unpacks to over {MAX_FILES:,} files or {MAX_BYTES // 10**6} MB."

# A single top folder with one of these names is part of the project, and not its wrapping.
_SOURCE_FOLDERS = frozenset(
    {"src", "source", "lib", "app", "apps", "pkg", "cmd", "internal", "include", "packages"}
    | {"test", "tests", "spec", "bin", "scripts", "docs", "data", "public"}
)
DAMAGE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError),
    *(ApplyDeltaError, ChecksumMismatch, FileFormatException, UnresolvedDeltas),
    *(AssertionError, KeyError, RuntimeError, ValueError),
)


class Unpacked(NamedTuple):
    tree: Tree
    # The wrapping folder that was dropped, with its slash, or an empty string.
    root: str


class _Entry(NamedTuple):
    path: str
    mode: int
    content: bytes


def read_archive(data: bytes) -> Tree:
    return unpack(data).tree


def unpack(data: bytes) -> Unpacked:
    """Entries that could leave the project are left out, and named in the tree's `altered`."""
    is_bundle = data.startswith((b"# v2 git bundle", b"# v3 git bundle"))
    entries = [
        entry._replace(path=entry.path.removeprefix("./"))
        for entry in _read(data, _bundle if is_bundle else _zip if data[:2] == b"PK" else _tar)
        if not {".git", "__macosx"} & set(entry.path.lower().split("/"))
    ]
    root = "" if is_bundle else _wrapper([entry.path for entry in entries])
    files, altered = {}, {}
    for path, mode, content in entries:
        path = path.removeprefix(root)
        try:
            trees.check_path(path)
            if stat.S_ISLNK(mode):
                trees.check_link(path, content)
        except Refused as refusal:
            altered[path.encode(errors="replace").decode()] = f"Left out. {refusal}"
        else:
            plain = trees.EXECUTABLE if mode & stat.S_IXUSR else trees.FILE
            files[path] = content, trees.LINK if stat.S_ISLNK(mode) else plain
    for path in trees.blocked_paths(files):
        del files[path]
        altered[path] = "Left out, since it lies under a file or a link."
    return Unpacked(Tree.of(files, altered), root)


def _read(data: bytes, reader: "_Reader") -> list[_Entry]:
    """A header, a delta or bzip2 can expand before its size is known, so a child process reads."""
    try:
        return bounded.for_files.run(
            _entries, data, reader, _Budget(), seconds=MAX_SECONDS, megabytes=MAX_MEGABYTES
        )[0]
    except bounded.OverBudget:
        raise Refused("The starter takes too much time or memory to unpack.") from None


def _entries(data: bytes, reader: "_Reader", budget: "_Budget") -> list[_Entry]:
    try:
        return list(reader(data, budget))
    except DAMAGE:
        raise Refused("The starter is damaged, encrypted or incomplete.") from None


def _wrapper(paths: list[str]) -> str:
    tops = {"".join(path.partition("/")[:2]) for path in paths}
    top = tops.pop() if len(tops) == 1 else ""
    is_source = top[:-1].lower() in _SOURCE_FOLDERS or f"{top}__init__.py" in paths
    return "" if is_source or top.startswith((".", "/")) or not top.endswith("/") else top


class _Budget:
    def __init__(self, entries: int = MAX_FILES) -> None:
        self.entries, self.bytes = entries, MAX_BYTES

    def spend(self, size: int) -> None:
        self.entries -= 1
        self.bytes -= size
        if self.entries < 0 or self.bytes < 0:
            raise Refused(_TOO_LARGE)


_Reader = Callable[[bytes, _Budget], Iterator[_Entry]]


def _zip(data: bytes, budget: _Budget) -> Iterator[_Entry]:
    # The whole directory is parsed on opening. It also lists folders, and may show in inner zips.
    if data.count(b"PK\x01\x02") > 4 * MAX_FILES:
        raise Refused(_TOO_LARGE)
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        items = [item for item in archive.infolist() if not item.filename.endswith(("/", "\\"))]
        for item in items:
            budget.spend(item.file_size)
        for item in items:
            # Windows PowerShell writes backslashes.
            path = item.filename.replace("\\", "/")
            with archive.open(item) as file:
                yield _Entry(path, item.external_attr >> 16, file.read(item.file_size))


def _tar(data: bytes, budget: _Budget) -> Iterator[_Entry]:
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        for member in archive:
            budget.spend(member.size)
            if member.issym():
                yield _Entry(member.name, stat.S_IFLNK, member.linkname.encode(errors="replace"))
            elif (member.isfile() or member.islnk()) and (file := archive.extractfile(member)):
                content = file.read()
                if member.islnk():
                    budget.spend(len(content))
                yield _Entry(member.name, member.mode, content)


def _bundle(data: bytes, budget: _Budget) -> Iterator[_Entry]:
    store, history = MemoryObjectStore(), _Budget(MAX_OBJECTS)
    with read_bundle(io.BytesIO(data)) as bundle:
        assert isinstance(bundle.pack_data, PackData)
        for item in PackInflater.for_pack_data(bundle.pack_data):
            history.spend(item.raw_length())
            store.add_object(item)
        head = bundle.references.get(HEADREF) or next(iter(bundle.references.values()))
    commit = peel_sha(store, head)[1]
    assert isinstance(commit, Commit)
    for path, mode, id_ in iter_tree_contents(store, commit.tree):
        # A submodule's files are in another repository.
        content = store[id_].as_raw_string() if stat.S_ISREG(mode) or stat.S_ISLNK(mode) else None
        budget.spend(len(content or b""))
        if content is not None:
            yield _Entry(path.decode(errors="surrogateescape"), mode, content)
