"""Two versions of a project side by side: the tree of files, and the lines of some of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from django.core.paginator import Page, Paginator

from assessments.code_view.file_tree import TreeRow, find_path, path_key, tree_rows
from assessments.code_view.margin import Source
from assessments.diffs.changes import FileChange, Hunk, Line
from assessments.diffs.display import Row, readable, show_hunks
from assessments.diffs.generated import is_generated
from assessments.lib.trees import Tree
from assessments.masking import Mask
from assessments.submission.comparing import changed_files, file_diff, text_lines

# What does not fit on the page is opened one file at a time, this many lines to a page.
MAX_PAGE_LINES = 1500
MAX_PAGE_FILES = 30
MAX_PAGE_BYTES = 1_000_000

# For a path, the source of each of its lines.
Sources = Callable[[str], Callable[[int], Source | None]]


class ShownLine(NamedTuple):
    row: Row
    source: Source | None
    # The line above has the same source, so this one is no tab stop.
    repeats: bool


@dataclass
class ShownFile:
    key: str
    path: str
    old_path: str
    # Empty if the file did not change.
    status: str
    # None for a change that was not compared, since the page was full.
    diff: FileChange | None = None
    # What Hermes's filter or limits did to it.
    altered: str = ""
    hunks: list[tuple[str, list[ShownLine]]] = field(default_factory=list)

    @property
    def length(self) -> int:
        return sum(len(hunk.lines) for hunk in self.diff.hunks) if self.diff else 0


@dataclass(frozen=True)
class Comparison:
    old: Tree
    new: Tree
    mask: Mask
    sources: Sources | None = None

    def changes(self, *, draw: bool = True) -> dict[str, ShownFile]:
        """Every changed file by its path, with the lines of as many as fit on a page."""
        shown, room, bytes_left = {}, MAX_PAGE_LINES, MAX_PAGE_BYTES
        for count, changed in enumerate(changed_files(self.old, self.new)):
            file = shown[changed.path] = self._file(changed.path, changed.old_path, changed.status)
            sides = self.old.files.get(changed.old_path), self.new.files.get(changed.path)
            size = max(side.size for side in sides if side)
            if count < MAX_PAGE_FILES and size <= bytes_left:
                bytes_left -= size
                file.diff = file_diff(self.old, self.new, changed)
                if draw and file.length <= room and not is_generated(file.diff):
                    room -= file.length
                    self._draw(file, changed.path, 0)
        return shown

    def alone(self, path: str, page: str | None, *, whole: bool) -> tuple[ShownFile, "Page[int]"]:
        """One page of one file. A file that did not change is always whole."""
        changed = next((c for c in changed_files(self.old, self.new) if c.path == path), None)
        if changed:
            file = self._file(path, changed.old_path, changed.status)
            file.diff = file_diff(self.old, self.new, changed, context=None if whole else 3)
        else:
            file = self._file(path, path, "")
        if not (file.diff and (file.diff.hunks or file.diff.binary)) and path in self.new.files:
            file.diff = _unchanged(path, self.new.read(path))
        found = Paginator(range(file.length), MAX_PAGE_LINES).get_page(page)
        self._draw(file, path, (found.number - 1) * MAX_PAGE_LINES, headers=not whole)
        return file, found

    def _file(self, path: str, old_path: str, status: str) -> ShownFile:
        names = (readable(self.mask(name or path)) for name in (path, old_path))
        altered = self.mask(self.new.altered.get(path, ""))
        return ShownFile(path_key(path), next(names), next(names), status, altered=altered)

    def _draw(self, file: ShownFile, path: str, start: int, *, headers: bool = True) -> None:
        assert file.diff
        source_of = self.sources(path) if self.sources and path in self.new.files else None
        for hunk in show_hunks(file.diff, self.mask, start, MAX_PAGE_LINES):
            lines, above = [], None
            for row in hunk.rows:
                number = row.line.new_number
                source = source_of(number) if source_of and number else None
                lines.append(ShownLine(row, source, source == above))
                above = source
            file.hunks.append((hunk.header if headers else "", lines))


@dataclass(frozen=True)
class Project:
    """For `code/_tree.html` and `code/_files.html`."""

    # Ends in "?" or "&", ready for a file's key.
    url: str
    tree: list[tuple[TreeRow, ShownFile | None]]
    files: list[ShownFile]
    changed_count: int
    chosen: str = ""
    page: "Page[int] | None" = None
    # A file was asked for that this version does not have.
    lacks_file: bool = False

    @property
    def unlisted_count(self) -> int:
        return 0 if self.chosen else self.changed_count - len(self.files)


def show_project(
    comparison: Comparison, query: Mapping[str, str], url: str, *, whole: bool
) -> Project:
    """`query` may hold `file`, `folder` and `page`. `whole` shows one file, with all its lines."""
    paths = comparison.old.files.keys() | comparison.new.files.keys()
    asked = query.get("file", "")
    changes = comparison.changes(draw=not (whole or find_path(paths, asked)))
    listed = comparison.new.files.keys() | changes.keys()
    path = find_path(listed, asked)
    lacks_file = bool(asked) and path is None
    if whole and not asked:
        path = _first(changes, comparison.new)
    by_key = {file.key: file for file in changes.values()}
    marked = [*list(changes)[:MAX_PAGE_FILES], path or ""]
    rows = tree_rows(listed, marked, query.get("folder", ""), comparison.mask)
    tree = [(row, by_key.get(row.key) if row.kind == "file" else None) for row in rows]
    if path is None:
        files = [] if lacks_file else list(changes.values())[:MAX_PAGE_FILES]
        return Project(url, tree, files, len(changes), asked, lacks_file=lacks_file)
    file, page = comparison.alone(path, query.get("page"), whole=whole)
    return Project(url, tree, [file], len(changes), file.key, page)


def _first(changes: Mapping[str, ShownFile], tree: Tree) -> str | None:
    kept = (path for path in changes if path in tree.files)
    nearest = min(tree.files, key=lambda path: (path.count("/"), path), default=None)
    return next(kept, nearest)


def _unchanged(path: str, content: bytes) -> FileChange:
    texts = text_lines(content)
    lines = [Line(" ", text, number, number) for number, text in enumerate(texts or (), 1)]
    return FileChange(
        path, path, binary=texts is None, hunks=[Hunk("", "", lines)] if lines else []
    )
