"""Putting marks in a diff. Every line keeps its place and its sign, so that the hunks add up."""

import base64
import codecs
import re
import zlib
from collections.abc import Callable

from assessments.diffs.parser import MAX_BYTES, DiffError, parse_diff, text_lines
from proxy.archive.rewriting import Finder, Span, replace

_SIGNS = ("+", "-", " ")
# What `git diff --binary` writes for a file that git does not take for text, as with UTF-16.
_BINARY_BLOCK = re.compile(r"^(literal|delta) \d+\n((?:[A-Za-z][!-~]{5,65}\n)+)", re.MULTILINE)
_LINE_LENGTHS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"


def rewrite_diff(diff: bytes, find: Finder, rewrite_file: Callable[[bytes], bytes]) -> bytes:
    """Lines that hold nothing to mark keep their bytes, unless the whole diff was converted."""
    lines = text_lines(diff)
    cleaned = _marked(lines, find)
    text = "\n".join(cleaned) + "\n"
    repacked = _rewrite_blocks(text, rewrite_file) if "\nGIT binary patch" in text else text
    if cleaned == lines and repacked == text:
        return diff
    raw = diff.removesuffix(b"\n").split(b"\n")
    converted = diff.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, b"\x1b["))
    if converted or repacked != text or len(raw) != len(lines) or raw[0].endswith(b"\r"):
        return repacked.encode()
    rows = zip(raw, lines, cleaned, strict=True)
    return b"".join((data if new == old else new.encode()) + b"\n" for data, old, new in rows)


def _marked(lines: list[str], find: Finder) -> list[str]:
    text = "\n".join(lines)
    if not (spans := find(text)):
        return lines
    cleaned = replace(text, [span._replace(mark=_mark_for(text, span)) for span in spans])
    try:
        parse_diff(cleaned)
    except DiffError:
        # The find is also part of git's own wording, which has to stay.
        pairs = zip(lines, cleaned.split("\n"), strict=True)
        return [new if _is_content(old) else old for old, new in pairs]
    return cleaned.split("\n")


def _mark_for(text: str, span: Span) -> str:
    first, *later = text[span.start : span.end].split("\n")
    starts_line = text[span.start - 1 : span.start] in ("", "\n")
    return "\n".join([(_sign(first) if starts_line else "") + span.mark, *map(_sign, later)])


def _sign(line: str) -> str:
    return line[0] if line.startswith(_SIGNS) else ""


def _is_content(line: str) -> bool:
    return line.startswith(_SIGNS) and not line.startswith(("--- ", "+++ "))


def _rewrite_blocks(text: str, rewrite_file: Callable[[bytes], bytes]) -> str:
    room = 4 * MAX_BYTES

    def rewritten(block: re.Match[str]) -> str:
        nonlocal room
        try:
            packed = b"".join(
                base64.b85decode(line[1:])[: _LINE_LENGTHS.index(line[0]) + 1]
                for line in block[2].split()
            )
            data = zlib.decompressobj().decompress(packed, max(room, 1))
        except (ValueError, zlib.error):
            return block[0]
        room -= len(data)
        if block[1] == "delta" or room <= 0 or (cleaned := rewrite_file(data)) == data:
            return block[0]
        packed = zlib.compress(cleaned)
        chunks = [packed[start : start + 52] for start in range(0, len(packed), 52)]
        return f"literal {len(cleaned)}\n" + "".join(
            f"{_LINE_LENGTHS[len(chunk) - 1]}{base64.b85encode(chunk, pad=True).decode()}\n"
            for chunk in chunks
        )

    return _BINARY_BLOCK.sub(rewritten, text)
