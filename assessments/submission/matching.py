"""Finds where each added line first appeared in a session.

Whoever had a line first keeps it: the model is not credited with repeating what it was shown.
Of the places where the model wrote a line, the one that put it in the file is linked. Time is
linear in the length of the session.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from assessments.transcript.line_matching import (
    MIN_CHARACTERS,
    Key,
    LineIndex,
    fingerprint,
    normal_form,
)

# Reached only by a line that repeats an ending which very many submitted lines share.
MAX_COMPARED_PER_CHAR = 300

_INLINE_CODE = re.compile(r"`([^`]+)`")
_STRING_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
# What tools put before a file's line: `12→`, `00012| `, `cart.py:12:`.
_GUTTER = re.compile(r" {0,8}(?:[\w./-]{1,200}:)?L?\d{1,7}(?:[→\t:]| ?[|│] ?)")


@dataclass(frozen=True, slots=True)
class Passage:
    """A turn's text, by who supplied it.

    `typed` is the person's own words; `shown` is anything else sent to the model, such as a file.
    `edit` is lines that the model put in a file, and `unapplied` lines that it only tried to.
    `output` is anything else that it wrote.
    """

    source: Literal["typed", "shown", "edit", "unapplied", "output"]
    text: str
    turn_id: str
    prompt_id: str | None = None
    replacements: Sequence[tuple[str, str]] = ()


class Evidence(IntEnum):
    """How a turn is known to have had a line. The model's are in order, the surest first."""

    SHOWN = 0
    KEPT_EDIT = 1
    # Most of what the edit added is not in the submission.
    DISCARDED_EDIT = 2
    SAID = 3


@dataclass(frozen=True, slots=True)
class Origin:
    evidence: Evidence
    turn_id: str
    prompt_id: str | None

    @property
    def by_model(self) -> bool:
        return self.evidence != Evidence.SHOWN

    def outranks(self, earlier: "Origin") -> bool:
        return self.by_model and self.evidence < earlier.evidence


class _Found(NamedTuple):
    # The number of the passage in which the text first appeared.
    first: int
    origin: Origin


def find_origins(
    lines: Sequence[str], session: Iterable[Passage], removed: Iterable[str] = ()
) -> dict[int, Origin]:
    """Origins by index, for those of a file's lines that appear in the session (oldest first).

    `removed` are the lines that the file has lost, which an edit may have changed in part.
    """
    finder = _Finder(lines, removed)
    found: dict[Key, _Found] = {}
    for number, passage in enumerate(session):
        keys, evidence = finder.search(passage)
        origin = Origin(evidence, passage.turn_id, passage.prompt_id)
        for key in keys:
            first, earlier = found.setdefault(key, _Found(number, origin))
            if origin.outranks(earlier):
                found[key] = _Found(first, origin)
    origins: dict[int, Origin] = {}
    # A wrapped line may be known both by itself and as part of a statement.
    for key, (_, origin) in sorted(found.items(), key=lambda item: item[1].first):
        for number in finder.index.numbers([key]):
            earlier = origins.setdefault(number, origin)
            if origin.outranks(earlier):
                origins[number] = origin
    return origins


class _Finder:
    def __init__(self, lines: Sequence[str], removed: Iterable[str]) -> None:
        self.index = LineIndex(lines)
        self.known = set(map(normal_form, removed))
        lengths: defaultdict[str, set[int]] = defaultdict(set)
        for text, is_statement in self.index.places:
            if not is_statement:
                lengths[text[-MIN_CHARACTERS:]].add(len(text))
        self.lengths_by_ending = {ending: sorted(found) for ending, found in lengths.items()}

    def search(self, passage: Passage) -> tuple[set[Key], Evidence]:
        if passage.source == "output":
            return self._said(passage.text), Evidence.SAID
        if passage.source in ("typed", "shown"):
            return self._shown(passage.text, passage.source == "typed"), Evidence.SHOWN
        keys, is_kept = self._written(passage)
        if passage.source == "edit":
            return keys, Evidence.KEPT_EDIT if is_kept else Evidence.DISCARDED_EDIT
        # A few common lines of an edit that never reached the file came from somewhere else.
        return keys if is_kept else set(), Evidence.SAID

    def _written(self, passage: Passage) -> tuple[set[Key], bool]:
        lines = passage.text.split("\n")
        keys: set[Key] = set()
        kept: set[str] = set()
        for key, source in self.index.matches(lines):
            keys.add(key)
            kept.update(map(fingerprint, lines[source.start : source.stop]))
        for old, new in passage.replacements if passage.source == "edit" else ():
            is_whole_line = (normal_form(new), 0) in keys
            if not is_whole_line and (changed := set(self.index.replaced(old, new, self.known))):
                keys |= changed
                kept.add(fingerprint(new))
        written = set(map(fingerprint, lines)) - {""}
        self.known |= written
        return keys, not written or len(kept & written) * 2 > len(written)

    def _said(self, text: str) -> set[Key]:
        """Whole lines only: a line that the candidate shortened is no longer the model's."""
        lines = list(_lines(text))
        quoted = [code for line in lines if "`" in line for code in _INLINE_CODE.findall(line)]
        in_diffs = [line.lstrip()[1:] for line in lines if line.lstrip().startswith("+")]
        return {key for some in (lines, quoted, in_diffs) for key, _ in self.index.matches(some)}

    def _shown(self, text: str, anywhere: bool) -> set[Key]:
        lines = [_without_gutter(line) for line in _lines(text)]
        keys = {key for key, _ in self.index.matches(lines)}
        for form in map(normal_form, lines):
            self.known.add(form)
            keys.update(self._within(form, anywhere))
        return keys

    def _within(self, form: str, anywhere: bool) -> Iterator[Key]:
        """A person quotes code mid-sentence. A tool may put a mark of its own before it."""
        room = MAX_COMPARED_PER_CHAR * len(form)
        for end in range(MIN_CHARACTERS if anywhere else len(form), len(form) + 1):
            for length in self.lengths_by_ending.get(form[end - MIN_CHARACTERS : end], ()):
                if length > end:
                    break
                if (room := room - length) < 0:
                    return
                if (key := (form[end - length : end], 0)) in self.index.places:
                    yield key


def _without_gutter(line: str) -> str:
    gutter = _GUTTER.match(line)
    return line[gutter.end() :] if gutter else line


def _lines(text: str) -> Iterator[str]:
    """The text's lines, then those of files quoted in it as JSON or JavaScript strings."""
    lines = text.split("\n")
    yield from lines
    for line in lines:
        if "\\n" in line or line.lstrip().startswith(("{", "[", '"')):
            yield from _quoted_lines(line)


def _quoted_lines(line: str) -> Iterator[str]:
    position = line.find('"')
    while position >= 0 and (literal := _STRING_LITERAL.match(line, position)):
        try:
            yield from json.loads(literal[0], strict=False).split("\n")
        except ValueError:
            yield from literal[0][1:-1].split("\\n")
        position = line.find('"', literal.end())
