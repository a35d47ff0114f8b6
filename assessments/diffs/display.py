"""A file's changes as rows for a page: coloured by language, with changed words marked."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, zip_longest

from django.utils.safestring import SafeString, mark_safe

from assessments.diffs.changes import FileChange, Hunk, Line
from assessments.lib.markup import highlight_lines

MAX_SHOWN_LINE_CHARS = 2000

Mask = Callable[[str], str]

_WORD = re.compile(r"\w+|\W")
_TAG_OR_CHARACTER = re.compile(r"<[^>]*>|&[^;]*;|.", re.DOTALL)
# Controls and direction overrides can make code read as something that it is not.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


@dataclass(slots=True)
class Row:
    line: Line
    html: SafeString

    @property
    def tone(self) -> str:
        return {"+": "added", "-": "removed", " ": "same"}[self.line.sign]


@dataclass(frozen=True)
class ShownHunk:
    header: str
    rows: list[Row]

    @property
    def side_by_side(self) -> Iterator[tuple[Row | None, Row | None]]:
        return _pairs(self.rows)


def show_hunks(
    change: FileChange, mask: Mask, start: int = 0, limit: int | None = None
) -> list[ShownHunk]:
    """`start` and `limit` count the file's lines across its hunks."""
    shown = []
    end = sum(len(hunk.lines) for hunk in change.hunks) if limit is None else start + limit
    for hunk in change.hunks:
        if lines := hunk.lines[max(start, 0) : max(end, 0)]:
            shown.append(ShownHunk(_header(hunk, mask), _rows(lines, change.path, mask)))
        start, end = start - len(hunk.lines), end - len(hunk.lines)
    return shown


def readable(text: str) -> str:
    return _HIDDEN.sub(lambda found: f"<U+{ord(found[0]):04X}>", text)


def _header(hunk: Hunk, mask: Mask) -> str:
    return f"{hunk.header} {readable(mask(hunk.caption))[:200]}".strip()


def _rows(lines: Sequence[Line], path: str, mask: Mask) -> list[Row]:
    texts = {id(line): _shown_text(line, mask) for line in lines}
    html: dict[int, SafeString] = {}
    # Each version is coloured as a whole, so that a string of several lines stays a string.
    for sign in "-+":
        version = [line for line in lines if line.sign in (sign, " ")]
        coloured = highlight_lines([texts[id(line)] for line in version], path)
        html |= zip(map(id, version), coloured, strict=True)
    rows = [Row(line, html[id(line)]) for line in lines]
    for old, new in _pairs(rows):
        if old and new and old is not new:
            _mark_difference(old, texts[id(old.line)], new, texts[id(new.line)])
    return rows


def _shown_text(line: Line, mask: Mask) -> str:
    text = readable(mask(line.text.removesuffix("\r")))
    extra = len(text) - MAX_SHOWN_LINE_CHARS
    return f"{text[:MAX_SHOWN_LINE_CHARS]}… ({extra:,} more characters)" if extra > 0 else text


def _pairs(rows: list[Row]) -> Iterator[tuple[Row | None, Row | None]]:
    """Each removed line beside the line that took its place."""
    for unchanged, run in groupby(rows, key=lambda row: row.line.sign == " "):
        block = list(run)
        if unchanged:
            yield from zip(block, block, strict=True)
        else:
            removed = [row for row in block if row.line.sign == "-"]
            yield from zip_longest(removed, [row for row in block if row.line.sign == "+"])


def _mark_difference(old: Row, old_text: str, new: Row, new_text: str) -> None:
    """Mark what lies between a shared start and end, if the lines are mostly the same."""
    start = _shared_start(_WORD.findall(old_text), _WORD.findall(new_text))
    end = _shared_start(*(_WORD.findall(text[start:])[::-1] for text in (old_text, new_text)))
    indent = len(new_text) - len(new_text.lstrip())
    if 2 * (start + end - indent) >= min(len(old_text), len(new_text)) - indent:
        old.html = _marked(old.html, start, len(old_text) - end)
        new.html = _marked(new.html, start, len(new_text) - end)


def _shared_start(first: list[str], second: list[str]) -> int:
    length = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        length += len(one)
    return length


def _marked(html: SafeString, start: int, end: int) -> SafeString:
    pieces, position = [], 0
    for piece in _TAG_OR_CHARACTER.findall(html):
        is_text = not piece.startswith("<")
        pieces.append(f"<mark>{piece}</mark>" if is_text and start <= position < end else piece)
        position += is_text
    return mark_safe("".join(pieces).replace("</mark><mark>", ""))
