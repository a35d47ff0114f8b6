"""Cuts Markdown into pieces small enough to search, each labelled with its heading."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from assessments.lib import bounded
from assessments.lib.markup_parsers import markdown_headings
from assessments.search.retrieval import split_text

PIECE_CHARS = 1200
MAX_SECONDS = 3


@dataclass(frozen=True)
class Section:
    title: str
    heading: str
    text: str

    @property
    def label(self) -> str:
        return " · ".join(dict.fromkeys(filter(None, (self.title, self.heading))))


def sections(title: str, markdown: str) -> Iterator[Section]:
    lines = markdown.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    try:
        headings, _ = bounded.for_files.run(markdown_headings, markdown, seconds=MAX_SECONDS)
    except bounded.OverBudget:
        headings = []
    bounds = [(0, 0, ""), *headings, (len(lines), 0, "")]
    for (_, start, heading), (end, _, _) in pairwise(bounds):
        for piece in split_text("\n".join(lines[start:end]), PIECE_CHARS):
            yield Section(title, heading, piece)
