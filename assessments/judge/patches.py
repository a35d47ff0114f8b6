"""A patch as the judge sees it: without names, with uniform headers, and cut to fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from assessments.diffs.changes import FileChange, Hunk, Line
from assessments.diffs.generated import is_generated
from assessments.diffs.parser import DiffError, parse_diff, text_lines
from assessments.lib.formatting import first_few
from assessments.masking import withhold
from assessments.models.enrollment import Enrollment

MAX_LINE_CHARS = 400
MIN_FILE_CHARS = 400
UNPARSED_PATH = "(not a diff)"

Contents = Mapping[str, Mapping[str, str | None]]
"""Whole files by path, each under "before" and "after"."""

# No name can match across it, so many lines can be blinded in one pass.
_SEPARATOR = "\n|\n"


@dataclass
class Patch:
    files: list[FileChange]
    people: Sequence[Enrollment] = ()
    contents: Contents = field(default_factory=dict)
    read_starter: Callable[[str], str | None] = lambda path: None
    # What the hidden tests found, if the task has any.
    checks: str = ""

    def change(self, path: str) -> FileChange | None:
        return next((change for change in self.files if change.path == path), None)

    def whole_file(self, path: str, version: str) -> list[str] | None:
        """The file's lines "before" or "after" the patch, if they are known."""
        change = self.change(path)
        if (given := self.contents.get(path, {}).get(version)) is not None:
            return self._blind_lines(given)
        if version == "after":
            before = self.whole_file(path, "before")
            if change is None or before is None:
                return before
            return None if change.binary else _apply(change, before)
        if change and change.status == "added":
            return []
        original = self.read_starter(change.old_path if change else path)
        return None if original is None else self._blind_lines(original)

    def has_line(self, path: str, number: int) -> bool:
        change = self.change(path)
        if change and any(number in (line.old_number, line.new_number) for line in change.lines):
            return True
        return any(
            1 <= number <= len(self.whole_file(path, version) or ())
            for version in ("after", "before")
        )

    def _blind_lines(self, text: str) -> list[str]:
        return _blind(text.removesuffix("\n").split("\n"), self.people) if text else []


@dataclass(frozen=True)
class Excerpt:
    files: list[FileChange]
    cuts: list[str]

    @property
    def text(self) -> str:
        notes = [f"[cut: {cut}]" for cut in self.cuts]
        return "\n".join([*map(render, self.files), *notes]) or "(no changes)"


def blind_files(diff: bytes | str, people: Sequence[Enrollment] = ()) -> list[FileChange]:
    """The changes in order of path. Mail headers, hashes and hunk captions do not survive."""
    try:
        files = parse_diff(diff)
    except DiffError:
        lines = [Line("+", text, None, n) for n, text in enumerate(text_lines(diff), 1)]
        files = [FileChange(UNPARSED_PATH, UNPARSED_PATH, "added", hunks=[Hunk("", "", lines)])]
    for change in files:
        change.path = withhold(change.path, people)
        change.old_path = withhold(change.old_path, people)
        for hunk in change.hunks:
            hunk.caption = ""
        lines = list(change.lines)
        for line, text in zip(lines, _blind([line.text for line in lines], people), strict=True):
            line.text = text
    return sorted(files, key=lambda change: change.path)


def excerpt(files: list[FileChange], room: int) -> Excerpt:
    """Cut a patch to about `room` characters.

    Generated files go first, and overlong lines are shortened. Then the files share the room
    equally: a small one is shown whole, and a large one from its start.
    """
    kept = [change for change in files if not is_generated(change)] or files
    cuts = []
    if len(kept) < len(files):
        cuts.append(f"generated, so left out: {_name_some(list(filter(is_generated, files)))}")
    most_files = max(room // MIN_FILE_CHARS, 1)
    if len(kept) > most_files and sum(len(render(change)) for change in kept) > room:
        cuts.append(f"no room for: {_name_some(kept[most_files:])}")
        kept = kept[:most_files]
    shown: dict[int, FileChange] = {}
    by_size = sorted(range(len(kept)), key=lambda index: len(render(kept[index])))
    for done, index in enumerate(by_size):
        shown[index] = _start_of(kept[index], room // (len(kept) - done))
        room -= len(render(shown[index]))
    for index, change in enumerate(kept):
        total, count = len(list(change.lines)), len(list(shown[index].lines))
        if count < total:
            cuts.append(f"{change.path}: the first {count:,} of {total:,} lines are shown")
    if any(len(line.text) > MAX_LINE_CHARS for change in kept for line in change.lines):
        cuts.append(f"lines end at {MAX_LINE_CHARS} characters")
    return Excerpt([shown[index] for index in range(len(kept))], cuts)


def render(change: FileChange) -> str:
    rows = [_heading(change)]
    for hunk in change.hunks:
        rows += ["@@", *map(render_line, hunk.lines)]
    return "\n".join(rows)


def render_line(line: Line) -> str:
    return f"{line.new_number or line.old_number} {line.sign}{shorten(line.text)}"


def shorten(text: str) -> str:
    return text if len(text) <= MAX_LINE_CHARS else text[:MAX_LINE_CHARS] + "…"


def _heading(change: FileChange) -> str:
    notes: list[str] = [change.status]
    if change.old_path != change.path:
        notes.append(f"was {change.old_path}")
    if change.binary:
        notes.append("binary")
    if change.old_mode and change.new_mode:
        notes.append(f"mode {change.new_mode}")
    return f"=== {change.path} ({', '.join(notes)})"


def _start_of(change: FileChange, room: int) -> FileChange:
    start = FileChange(
        change.path, change.old_path, change.status, change.old_mode, change.new_mode, change.binary
    )
    room -= len(_heading(change))
    for hunk in change.hunks:
        for position, line in enumerate(hunk.lines):
            room -= len(render_line(line)) + (1 if position else len("\n@@\n"))
            if room < 0:
                return start
            if not position:
                start.hunks.append(Hunk(hunk.header, ""))
            copy = Line(line.sign, shorten(line.text), line.old_number, line.new_number)
            start.hunks[-1].lines.append(copy)
    return start


def _name_some(files: list[FileChange], limit: int = 5) -> str:
    return first_few([shorten(change.path) for change in files], limit)


def _blind(lines: list[str], people: Sequence[Enrollment]) -> list[str]:
    joined = _SEPARATOR.join(line.rstrip("\r") for line in lines)
    return withhold(joined, people).split(_SEPARATOR) if lines else []


def _apply(change: FileChange, before: list[str]) -> list[str] | None:
    """None if the patch was made against something else."""
    after: list[str] = []
    taken = 0
    for line in change.lines:
        if line.old_number is not None:
            if line.old_number <= taken or before[line.old_number - 1 : line.old_number] != [
                line.text
            ]:
                return None
            after += before[taken : line.old_number - 1]
            taken = line.old_number
        elif line.new_number is not None:
            untouched = max(line.new_number - 1 - len(after), 0)
            after += before[taken : taken + untouched]
            taken += untouched
        if line.sign != "-":
            after.append(line.text)
    return after + before[taken:]
