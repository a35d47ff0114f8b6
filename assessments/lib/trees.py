"""A project's files at one moment, wherever they are kept."""

import hashlib
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from typing import NamedTuple, Self

from assessments.lib.errors import Refused

FILE, EXECUTABLE, LINK = "100644", "100755", "120000"
MAX_PATH_LENGTH = 1024
FILTERED = "Hermes blanked a secret in it, or a passage that the candidate had removed."
_BATCH_FILES, _BATCH_BYTES = 300, 8_000_000

# Gives the content for each digest.
Loader = Callable[[list[str]], Mapping[str, bytes]]


class File(NamedTuple):
    """A link's content is its target."""

    digest: str
    size: int
    mode: str


@dataclass(frozen=True)
class Tree:
    files: dict[str, File]
    load: Loader
    # Why a path is not as the candidate had it. The key "" is about the whole project.
    altered: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, contents: Mapping[str, bytes | tuple[bytes, str]], altered: Mapping[str, str] = {}
    ) -> Self:
        files, held = {}, {}
        for path, given in contents.items():
            content, mode = (given, FILE) if isinstance(given, bytes) else given
            files[path] = File(digest_of(content), len(content), mode)
            held[files[path].digest] = content
        return cls(files, lambda digests: {each: held[each] for each in digests}, dict(altered))

    @cached_property
    def hash(self) -> str:
        listed = (f"{path}\0{file.mode}{file.digest}" for path, file in sorted(self.files.items()))
        return digest_of("\0".join(listed).encode())

    def read(self, path: str) -> bytes:
        digest = self.files[path].digest
        return self.load([digest])[digest]

    def contents(self, paths: Iterable[str] | None = None) -> Iterator[tuple[str, File, bytes]]:
        """In the order of their paths, holding only a few in memory."""
        wanted = sorted(self.files if paths is None else paths, reverse=True)
        while wanted:
            batch: dict[str, File] = {}
            size = 0
            while wanted and len(batch) < _BATCH_FILES and size < _BATCH_BYTES:
                path = wanted.pop()
                batch[path] = self.files[path]
                size += batch[path].size
            loaded = self.load([file.digest for file in batch.values()])
            yield from ((path, file, loaded[file.digest]) for path, file in batch.items())


def digest_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def check_path(path: str) -> None:
    """Refuse a path that could land outside the project, or in git's own folder."""
    if len(path) > MAX_PATH_LENGTH:
        raise Refused(f"A path is over {MAX_PATH_LENGTH:,} characters long.")
    parts = path.split("/")
    if {"", ".", ".."} & set(parts) or "\\" in path or path[1:2] == ":":
        raise Refused(f"The path {path[:200]!r} is not a plain path inside the project.")
    if any(part.rstrip(". ").lower() in (".git", "git~1") for part in parts):
        raise Refused(f"The path {path[:200]!r} is inside git's own folder.")
    if any(c < " " or "\ud800" <= c <= "\udfff" for c in path):
        raise Refused(f"The path {path[:200]!r} holds a character that cannot be stored.")


def check_link(path: str, target: bytes) -> None:
    """`..` may only lead a target: after a name, which may be a link too, it could go anywhere."""
    parts = [part for part in target.split(b"/") if part not in (b"", b".")]
    ups = parts.count(b"..")
    absolute = target.startswith(b"/") or target[1:2] == b":" or b"\\" in target
    unusable = not 0 < len(target) <= MAX_PATH_LENGTH or b"\0" in target
    if absolute or unusable or b".." in parts[ups:] or ups > path.count("/"):
        raise Refused(f"The link {path[:200]!r} may point outside the project.")


def blocked_paths(paths: Iterable[str]) -> list[str]:
    """Those that lie under a file or a link, and so cannot be written."""
    blocked, above = [], "/"
    for path in sorted(path + "/" for path in paths):
        if path.startswith(above):
            blocked.append(path[:-1])
        else:
            above = path
    return blocked


def zip_chunks(tree: Tree, mask: Callable[[str], str] | None = None) -> Iterator[bytes]:
    """A zip with paths from the project's root. `mask` is applied to paths and to text."""
    sink = _Sink()
    names: set[str] = set()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, file, content in tree.contents():
            name = mask(path) if mask else path
            while name in names:
                name += "~"
            names.add(name)
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, (int(file.mode, 8) | 0o644) << 16
            shown = _masked(content, mask) if mask else content
            archive.writestr(entry, shown, zipfile.ZIP_DEFLATED)
            yield sink.take()
    yield sink.take()


def _masked(content: bytes, mask: Callable[[str], str]) -> bytes:
    if content[:2] in (b"\xff\xfe", b"\xfe\xff"):
        text = content.decode("utf-16", "replace")
        return content if (masked := mask(text)) == text else masked.encode("utf-16")
    if b"\0" in content:
        return content
    return mask(content.decode(errors="surrogateescape")).encode(errors="surrogateescape")


class _Sink(BytesIO):
    def tell(self) -> int:
        raise OSError  # Makes zipfile write each entry once, front to back.

    def take(self) -> bytes:
        taken = self.getvalue()
        self.seek(0)
        self.truncate()
        return taken
