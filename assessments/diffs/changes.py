"""What a diff says: files, hunks and lines."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

Sign = Literal["+", "-", " "]
Status = Literal["modified", "added", "deleted", "renamed", "copied"]


@dataclass(slots=True)
class Line:
    sign: Sign
    text: str
    old_number: int | None
    new_number: int | None
    ends_without_newline: bool = False


@dataclass(slots=True)
class Hunk:
    header: str
    caption: str
    lines: list[Line] = field(default_factory=list)


@dataclass(slots=True)
class FileChange:
    """`path` is the file's name after the change, or its last name if it was deleted."""

    path: str = ""
    old_path: str = ""
    status: Status = "modified"
    old_mode: str = ""
    new_mode: str = ""
    binary: bool = False
    # Git's hash of the new contents: all that tells two binary changes apart.
    blob: str = ""
    hunks: list[Hunk] = field(default_factory=list)
    # From `git diff --binary`: the line that says `literal` or `delta`, and the data after it.
    binary_patch: list[str] = field(default_factory=list)

    @property
    def lines(self) -> Iterator[Line]:
        return (line for hunk in self.hunks for line in hunk.lines)

    @property
    def added(self) -> int | None:
        return None if self.binary else sum(line.sign == "+" for line in self.lines)

    @property
    def removed(self) -> int | None:
        return None if self.binary else sum(line.sign == "-" for line in self.lines)
