"""Finds where each added line first appeared in a session.

Lines are compared without their white space and wherever they stand, so re-indenting and moving
change nothing. Whoever had a line first keeps it: the model is not credited with repeating what
it was shown. Time is linear in the length of the session.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

MIN_CHARACTERS = 12
MIN_ALPHANUMERIC = 6

_INLINE_CODE = re.compile(r"`([^`]+)`")
_STRING_LITERAL = re.compile(r'"(?:[^"\\\n]|\\.)*+"')
_UNSEEN = str.maketrans("", "", "\ufeff\u200b")


@dataclass(frozen=True, slots=True)
class Passage:
    """A turn's text, by who supplied it.

    `typed` is the person's own words; `shown` is anything else sent to the model, such as a file.
    `edit` is the lines that the model added to a file; `output` is anything else it wrote.
    """

    source: Literal["typed", "shown", "edit", "output"]
    text: str
    turn_id: str
    prompt_id: str | None = None


@dataclass(frozen=True, slots=True)
class Origin:
    by_model: bool
    turn_id: str
    prompt_id: str | None


def fingerprint(line: str) -> str:
    """What a line is compared by: empty if it is too short to say who wrote it."""
    squeezed = _squeeze(line)
    if len(squeezed) < MIN_CHARACTERS or sum(map(str.isalnum, squeezed)) < MIN_ALPHANUMERIC:
        return ""
    return squeezed


def find_origins(added_lines: Iterable[str], session: Iterable[Passage]) -> dict[str, Origin]:
    """Origins by fingerprint, for those lines that appear in the session (oldest first)."""
    wanted = _Wanted(filter(None, map(fingerprint, added_lines)))
    origins: dict[str, Origin] = {}
    settled: set[str] = set()
    for passage in session:
        by_model = passage.source in ("edit", "output")
        origin = Origin(by_model, passage.turn_id, passage.prompt_id)
        for found in wanted.found_in(passage) - settled:
            first = origins.setdefault(found, origin)
            # A model often drafts a line before writing it. The edit is the better evidence.
            if passage.source == "edit" and first.prompt_id == passage.prompt_id:
                origins[found] = origin
            if passage.source == "edit" or not first.by_model:
                settled.add(found)
    return origins


class _Wanted:
    """The fingerprints to look for, indexed by how they end."""

    def __init__(self, fingerprints: Iterable[str]) -> None:
        self.fingerprints = set(fingerprints)
        self.lengths: defaultdict[str, set[int]] = defaultdict(set)
        for wanted in self.fingerprints:
            self.lengths[wanted[-MIN_CHARACTERS:]].add(len(wanted))

    def found_in(self, passage: Passage) -> set[str]:
        if passage.source == "edit":
            return self.fingerprints.intersection(map(_squeeze, passage.text.split("\n")))
        if passage.source == "output":
            return self.fingerprints.intersection(map(_squeeze, _written_lines(passage.text)))
        found: set[str] = set()
        for line in map(_squeeze, _lines(passage.text)):
            # A person quotes code mid-sentence. A tool puts only a gutter before it: `12→`, `+`.
            first_end = MIN_CHARACTERS if passage.source == "typed" else len(line)
            for end in range(first_end, len(line) + 1):
                for length in self.lengths.get(line[end - MIN_CHARACTERS : end], ()):
                    if length <= end and line[end - length : end] in self.fingerprints:
                        found.add(line[end - length : end])
        return found


def _squeeze(line: str) -> str:
    squeezed = "".join(line.split())
    return squeezed if squeezed.isascii() else squeezed.translate(_UNSEEN)


def _lines(text: str) -> Iterator[str]:
    """The text's lines, then those of files quoted in it as JSON or JavaScript strings."""
    for line in text.split("\n"):
        yield line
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


def _written_lines(text: str) -> Iterator[str]:
    """Whole lines only: a line that the candidate shortened is no longer the model's."""
    for line in _lines(text):
        yield line
        yield line.lstrip().removeprefix("+")
        yield from _INLINE_CODE.findall(line)
