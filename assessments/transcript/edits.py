"""The notations in which models write edits, each read into a path and diff lines."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

from assessments.diffs.changed_words import common_ends

# Aligning two texts is cubic at worst, so past these only their common ends are found.
MAX_ALIGNED_LINES = 400
MAX_TWINS_PER_LINE = 20

_PATCH_FILE = re.compile(r"\*\*\* (Add|Update|Delete) File: (.+)")
_DIFF_MARKS = ("+", "-", " ", "@@")
_SEARCH = re.compile(r"(?:<{3,9}|-{3,9}) SEARCH>?\s*")
_DIVIDER = re.compile(r"={5,9}\s*")
_REPLACE = re.compile(r"(?:>{3,9}|\+{3,9}) REPLACE>?\s*")
_FILE_NAME = re.compile(r"[\w.@+/\\-]{1,300}")


@dataclass(frozen=True, slots=True)
class Edit:
    path: str
    # Lines that start with "+", "-", a space or "@@".
    diff: str
    # Whether it stands or falls with the edit before it, as the files of one patch do.
    joins_patch: bool = False


@dataclass(frozen=True, slots=True)
class Fence:
    line_before: str
    language: str
    lines: list[str]
    # Its place in `text_lines`, markers included.
    span: slice


def replacement(old: str, new: str) -> str:
    before, after = text_lines(old), text_lines(new)
    twins = Counter(after)
    repetitive = sum(twins[line] for line in before) > MAX_TWINS_PER_LINE * len(before)
    if repetitive or max(len(before), len(after)) > MAX_ALIGNED_LINES:
        return "\n".join(_differing_middle(before, after))
    diff = []
    for change, start, end, new_start, new_end in SequenceMatcher(
        a=before, b=after, autojunk=False
    ).get_opcodes():
        if change == "equal":
            diff += [f" {line}" for line in before[start:end]]
        else:
            diff += [f"-{line}" for line in before[start:end]]
            diff += [f"+{line}" for line in after[new_start:new_end]]
    return "\n".join(diff)


def patch_edits(patch: str) -> list[Edit]:
    """Read OpenAI's `*** Begin Patch` notation."""
    files: list[tuple[str, list[str]]] = []
    in_file = False
    for line in text_lines(patch):
        if header := _PATCH_FILE.match(line):
            files.append((header[2].strip(), ["@@ file deleted"] if header[1] == "Delete" else []))
            in_file = True
        elif in_file and line.startswith("*** Move to: "):
            files[-1] = (line.removeprefix("*** Move to: ").strip(), files[-1][1])
        elif line.startswith("*** End Patch"):
            in_file = False
        elif in_file and not line.startswith("***"):
            files[-1][1].append(line or " ")
    return [
        Edit(path, "\n".join(lines).removeprefix("@@\n"), joins_patch=index > 0)
        for index, (path, lines) in enumerate(files)
    ]


def unified_edits(lines: list[str]) -> list[Edit]:
    """Read a unified diff leniently: models get the line counts wrong, or leave them out."""
    files: list[tuple[str, list[str]]] = []
    for index, line in enumerate(lines):
        if _is_file_header(lines, index):
            old, new = (side[4:].split("\t")[0].strip() for side in lines[index : index + 2])
            path = old.removeprefix("a/") if new == "/dev/null" else new.removeprefix("b/")
            files.append((path, []))
        elif files and line.startswith(_DIFF_MARKS) and not _is_file_header(lines, index - 1):
            files[-1][1].append(line)
    return [Edit(path, "\n".join(diff)) for path, diff in files]


def search_replace_edits(text: str, path: str = "") -> list[Edit]:
    """Read SEARCH/REPLACE blocks. One with no file name above it continues the last file."""
    edits = []
    lines = text_lines(text)
    sides: list[list[str]] = []
    given = path
    for index, line in enumerate(lines):
        if not sides and _SEARCH.fullmatch(line):
            above = (file_name(near) for near in reversed(lines[max(index - 2, 0) : index]))
            path = given or next(filter(None, above), path)
            sides = [[]]
        elif len(sides) == 1 and _DIVIDER.fullmatch(line):
            sides.append([])
        elif len(sides) == 2 and _REPLACE.fullmatch(line):
            if path:
                old, new = ("".join(f"{kept}\n" for kept in side) for side in sides)
                edits.append(Edit(path, replacement(old, new)))
            sides = []
        elif sides:
            sides[-1].append(line)
    return edits


def edits_in_text(text: str) -> list[Edit]:
    """Edits in a reply, in any notation that cannot be mistaken for an illustration."""
    if edits := search_replace_edits(text) or patch_edits(text):
        return edits
    return [
        edit
        for fence in fences(text)
        if fence.language in ("diff", "patch")
        for edit in unified_edits(fence.lines)
    ]


def fences(text: str) -> Iterator[Fence]:
    lines = text_lines(text)
    start, marker, language = 0, "", ""
    for index, line in enumerate(lines):
        bare = line.strip()
        if not marker and bare.startswith("```"):
            start, language = index, bare.lstrip("`")
            marker = bare[: len(bare) - len(language)]
        elif marker and bare == marker:
            before, inner = lines[start - 1] if start else "", lines[start + 1 : index]
            yield Fence(before, language.strip().lower(), inner, slice(start, index + 1))
            marker = ""


def file_name(line: str) -> str:
    """The file that a line names and says nothing else of, or an empty string."""
    if line.lstrip().startswith("```"):
        return ""
    name = line.strip().strip("#*`: ")
    is_file = "." in name.rstrip(".") or "/" in name or name.endswith(("file", "LICENSE"))
    return name if is_file and _FILE_NAME.fullmatch(name) else ""


def text_lines(text: str) -> list[str]:
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def _is_file_header(lines: list[str], index: int) -> bool:
    return (
        0 <= index < len(lines) - 1
        and lines[index].startswith("--- ")
        and lines[index + 1].startswith("+++ ")
    )


def _differing_middle(before: list[str], after: list[str]) -> list[str]:
    head, tail = common_ends(before, after)
    return [
        *(f" {line}" for line in before[:head]),
        *(f"-{line}" for line in before[head : len(before) - tail]),
        *(f"+{line}" for line in after[head : len(after) - tail]),
        *(f" {line}" for line in before[len(before) - tail :]),
    ]
