"""Reads git's diff format, plain unified diffs and mailed patches.

A hunk is read by the counts in its header, so content that looks like a header stays content.
Only a line feed ends a line, as in git.
"""

import codecs
import re

from assessments.diffs.changes import FileChange, Hunk, Line
from assessments.diffs.paths import (
    MAX_PATH_LENGTH,
    NO_FILE,
    marker_path,
    split_git_header,
    unquote,
    without_prefixes,
)
from assessments.lib.errors import Refused

MAX_BYTES = 5_000_000
MAX_LINES = 100_000
MAX_FILES = 2_000

_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@", re.ASCII)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_MAIL_START = re.compile(r"From [0-9a-f]{40,64} ")
_AFTER_HEADERS = re.compile(r"\s*$|--|diff |From |commit |```")
_BINARY_LINE = re.compile(r"(?:literal|delta) \d{1,12}|[A-Za-z][!-~]{5,65}")
_REMAKE = "Make it again with `git diff`, and send it unedited."
_SHRINK = "Leave out dependencies, build output and data files."


class DiffError(Refused):
    """The text is not a diff. The message is written for whoever sent it."""


class DiffTooLarge(DiffError):
    pass


def as_bytes(diff: bytes | str) -> bytes:
    if isinstance(diff, bytes):
        return diff
    try:
        # A client that read non-UTF-8 bytes into a string sends them as lone surrogates.
        return diff.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return diff.encode(errors="replace")


def parse_diff(diff: bytes | str, *, exact: bool = False) -> list[FileChange]:
    """The files that a diff changes, in its order. A blank diff changes none.

    With `exact`, a line's text encodes back to its bytes with `surrogateescape`, to be applied.
    """
    lines = text_lines(diff)
    files = _Reader(lines, text_lines(diff, exact=True) if exact else lines).read()
    if not files and any(line.strip() for line in lines):
        raise DiffError(f"This is not a diff: no line starts with `diff --git`. {_REMAKE}")
    return files


def text_lines(diff: bytes | str, *, exact: bool = False) -> list[str]:
    """The diff as lines that are safe to store and show."""
    raw = as_bytes(diff)
    if len(raw) > MAX_BYTES:
        raise DiffTooLarge(f"The diff is over the limit of {MAX_BYTES // 10**6} MB. {_SHRINK}")
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        # What `git diff > file` writes in Windows PowerShell.
        raw = raw.decode("utf-16", errors="replace").encode()
    if b"\n" not in raw.rstrip():
        raw = raw.replace(b"\r", b"\n")
    if raw.count(b"\n") > MAX_LINES:
        raise DiffTooLarge(f"The diff is over the limit of {MAX_LINES:,} lines. {_SHRINK}")
    raw = raw.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n")
    if exact:
        lines = raw.decode(errors="surrogateescape").split("\n")
    else:
        lines = [_decode(line).replace("\0", "\ufffd") for line in raw.split(b"\n")]
    if lines[0].startswith("\x1b["):
        lines = [_COLOUR.sub("", line) for line in lines]
    if all(line.endswith("\r") for line in lines[:-1]) and lines[0].endswith("\r"):
        # Git never ends a header that way: an editor or a form converted the whole diff.
        lines = [line.removesuffix("\r") for line in lines]
    return lines


def _decode(line: bytes) -> str:
    # By line, since each file in a diff has an encoding of its own.
    try:
        return line.decode()
    except UnicodeDecodeError:
        return line.decode("cp1252", errors="replace")


class _Reader:
    def __init__(self, lines: list[str], contents: list[str]) -> None:
        self.lines, self.contents = lines, contents
        self.position = 0

    def peek(self, ahead: int = 0) -> str:
        index = self.position + ahead
        return self.lines[index].rstrip("\r") if index < len(self.lines) else ""

    def fail(self, problem: str) -> DiffError:
        number = min(self.position + 1, len(self.lines))
        return DiffError(f"Line {number} of the diff: {problem}. {_REMAKE}")

    def at_markers(self) -> bool:
        return self.peek().startswith("--- ") and self.peek(1).startswith("+++ ")

    def read(self) -> list[FileChange]:
        files: list[FileChange] = []
        # Prose may come before the first file, and again in each message of a patch series.
        in_prose = True
        while self.position < len(self.lines):
            line = self.peek()
            if line.startswith("diff --git ") or self.at_markers():
                if len(files) == MAX_FILES:
                    raise DiffTooLarge(
                        f"The diff is over the limit of {MAX_FILES:,} files. {_SHRINK}"
                    )
                files.append(self.read_file())
                in_prose = files[-1].binary
                continue
            if line.startswith(("diff --cc ", "diff --combined ")):
                raise self.fail("this is the diff of an unfinished merge")
            if _HUNK.match(line):
                raise self.fail("this hunk has no file header before it")
            if line.rstrip() == "--" or _MAIL_START.match(line) or line.startswith("commit "):
                in_prose = True
            elif not in_prose and line.startswith(("+", "-")):
                raise self.fail("this change lies outside the lines that its hunk header counts")
            self.position += 1
        return files

    def read_file(self) -> FileChange:
        change = FileChange()
        from_git = self.peek().startswith("diff --git ")
        if from_git:
            names = self.peek().removeprefix("diff --git ").rstrip(" ")
            change.old_path, change.path = split_git_header(names)
            self.position += 1
            while self.read_extended_header(change):
                self.position += 1
            if not (change.binary or _AFTER_HEADERS.match(self.peek())):
                raise self.fail("this is not a header that git writes")
        if change.binary and self.peek().startswith(("literal ", "delta ")):
            while _BINARY_LINE.fullmatch(self.peek()):
                change.binary_patch.append(self.peek())
                self.position += 1
        if self.at_markers():
            self.read_markers(change)
            if not self.peek().startswith("@@") and change.status == "modified":
                raise self.fail("a hunk starting with `@@` should follow the file names")
        if not change.path or max(len(change.path), len(change.old_path)) > MAX_PATH_LENGTH:
            raise self.fail("the file name above cannot be read")
        while self.peek().startswith("@@"):
            change.hunks.append(self.read_hunk())
        mode_changed = change.old_mode != change.new_mode
        if not (change.hunks or change.binary or mode_changed or change.status != "modified"):
            raise self.fail(f"the changes to {change.path} are missing")
        return change

    def read_extended_header(self, change: FileChange) -> bool:
        match self.peek().rstrip(" ").split(" "):
            case ["old", "mode", mode]:
                change.old_mode = mode
            case ["new", "mode", mode]:
                change.new_mode = mode
            case ["new", "file", "mode", mode]:
                change.status, change.new_mode = "added", mode
            case ["deleted", "file", "mode", mode]:
                change.status, change.old_mode = "deleted", mode
            case ["rename" | "copy" as verb, "from", *words]:
                change.status = "renamed" if verb == "rename" else "copied"
                change.old_path = unquote(" ".join(words))
            case ["rename" | "copy", "to", *words]:
                change.path = unquote(" ".join(words))
            case ["index", hashes, *_]:
                change.blob = hashes.partition("..")[2]
            case ["Binary", "files", *_] | ["GIT", "binary", "patch"]:
                change.binary = True
            case ["similarity" | "dissimilarity", "index", _]:
                pass
            case _:
                return False
        return True

    def read_markers(self, change: FileChange) -> None:
        old, new = without_prefixes(marker_path(self.peek()), marker_path(self.peek(1)))
        if old == NO_FILE:
            change.status = "added"
        elif new == NO_FILE:
            change.status = "deleted"
        if not change.path:
            change.path = old if new == NO_FILE else new
            change.old_path = change.path if old == NO_FILE else old
        self.position += 2

    def read_hunk(self) -> Hunk:
        header = _HUNK.match(self.peek())
        if not header:
            raise self.fail("a hunk header should look like `@@ -3,7 +3,8 @@`")
        hunk = Hunk(header[0], self.peek()[header.end() :].strip())
        old, new = int(header[1]), int(header[3])
        old_end, new_end = old + int(header[2] or 1), new + int(header[4] or 1)
        self.position += 1
        while old < old_end or new < new_end:
            if self.position >= len(self.lines):
                raise self.fail(f"the diff ends in the middle of the hunk `{hunk.header}`")
            text = self.contents[self.position]
            if text.startswith("+") and new < new_end:
                line = Line("+", text[1:], None, new)
            elif text.startswith("-") and old < old_end:
                line = Line("-", text[1:], old, None)
            # Editors strip the lone space of a blank context line.
            elif text[:1] in (" ", "", "\r") and old < old_end and new < new_end:
                line = Line(" ", text.removeprefix(" "), old, new)
            else:
                raise self.fail(f"this line does not fit the hunk `{hunk.header}`")
            old += line.sign != "+"
            new += line.sign != "-"
            hunk.lines.append(line)
            self.position += 1
            if self.peek().startswith("\\"):
                line.ends_without_newline = True
                self.position += 1
        return hunk
