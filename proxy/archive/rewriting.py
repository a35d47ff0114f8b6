"""Replacing text inside a body while every other byte, and its JSON, stays as it was."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from proxy.protocols.values import is_storable


class Span(NamedTuple):
    start: int
    end: int
    mark: str


# Gives the spans to replace in a text: in order, and not overlapping.
Finder = Callable[[str], list[Span]]

# A JSON string, perhaps cut short, with the plain field name before it. Or a stream's index.
_TOKEN = re.compile(
    r'"\w*index"\s*:\s*(?P<index>\d+)|(?P<boundary>\n\r?\n)'
    r'|(?:"(?P<field>[A-Za-z_]{1,30})"\s*:\s*(?:"|(?P<not_text>))|")'
    r'(?(not_text)|(?P<text>(?:[^"\\\n]++|\\.)*+)"?)'
)
_JSON_OR_EVENTS = re.compile(r'\ufeff?\s*+(?:\{\s*+"|\[\s*+[{"]|data:|event:|id:|retry:|:)')
_STRUCTURAL_FIELDS = frozenset({"role", "type", "object"})
# The fields whose text a stream delivers in pieces.
_STREAMED_FIELDS = frozenset(
    [
        "arguments",
        "content",
        "delta",
        "input",
        "partial_json",
        "reasoning",
        "reasoning_content",
        "refusal",
        "text",
        "thinking",
        "token",
    ]
)


@dataclass(slots=True)
class _String:
    start: int
    end: int
    field: str
    # Which choice, block or tool call of a stream it belongs to.
    indexes: tuple[str, ...]
    text: str
    changed: bool = False


def merged(found: Iterable[Span]) -> list[Span]:
    """In order. Spans that overlap become one, with the first one's mark."""
    spans: list[Span] = []
    for span in sorted(found, key=lambda span: span.start):
        if spans and span.start < spans[-1].end:
            spans[-1] = spans[-1]._replace(end=max(spans[-1].end, span.end))
        else:
            spans.append(span)
    return spans


def replace(text: str, spans: Iterable[Span]) -> str:
    pieces: list[str] = []
    reached = 0
    for span in spans:
        pieces += (text[reached : span.start], span.mark)
        reached = span.end
    return "".join(pieces) + text[reached:]


def rewrite(body: bytes, find: Finder, *, in_pieces: bool = False) -> bytes:
    """`in_pieces` is for a reply, whose text may be split between the events of a stream."""
    source = body.decode("utf-8", "surrogateescape")
    if not _JSON_OR_EVENTS.match(source):
        return replace(source, find(source)).encode("utf-8", "surrogateescape")
    strings = _strings(source)
    if in_pieces:
        # Tool calls may be interleaved, and yet some providers number their events carelessly.
        _replace_across(strings, find, lambda string: (string.field, string.indexes))
        _replace_across(strings, find, lambda string: string.field)
    for string in strings:
        if spans := find(string.text):
            string.text, string.changed = replace(string.text, spans), True
    edits = [Span(s.start, s.end, _escape(s.text)) for s in strings if s.changed]
    return replace(source, edits).encode("utf-8", "surrogateescape") if edits else body


def _strings(source: str) -> list[_String]:
    strings: list[_String] = []
    indexes: tuple[str, ...] = ()
    for token in _TOKEN.finditer(source):
        if token["index"]:
            indexes = (*indexes[-1:], token["index"])
        elif token["boundary"]:
            indexes = ()
        elif token["text"] and token["field"] not in _STRUCTURAL_FIELDS:
            text = _unescape(token["text"])
            strings.append(_String(*token.span("text"), token["field"] or "", indexes, text))
    return strings


def _unescape(literal: str) -> str:
    if "\\" not in literal:
        return literal
    try:
        text: str = json.loads(f'"{literal}"', strict=False)
    except ValueError:
        return literal
    return text


def _escape(text: str) -> str:
    return json.dumps(text, ensure_ascii=not is_storable(text))[1:-1]


def _replace_across(
    strings: list[_String], find: Finder, channel_of: Callable[[_String], object]
) -> None:
    channels: dict[object, list[_String]] = defaultdict(list)
    for string in strings:
        if string.field in _STREAMED_FIELDS:
            channels[channel_of(string)].append(string)
    for pieces in channels.values():
        starts = [0, *accumulate(len(piece.text) for piece in pieces)]
        within: dict[int, list[Span]] = defaultdict(list)
        for start, end, mark in find("".join(piece.text for piece in pieces)):
            first = bisect_right(starts, start) - 1
            for index in range(first, bisect_right(starts, end - 1)):
                offset, shown = starts[index], mark if index == first else ""
                within[index].append(Span(max(start - offset, 0), end - offset, shown))
        for index, spans in within.items():
            pieces[index].text, pieces[index].changed = replace(pieces[index].text, spans), True
