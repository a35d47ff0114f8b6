"""Cuts Markdown into pieces small enough to search, each labelled with its heading."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from assessments.search.retrieval import split_text

PIECE_CHARS = 1200

_blocks = MarkdownIt("commonmark").disable("inline")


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
    headings = [
        (opening.map[0], opening.map[1], content.content[:200])
        for opening, content in pairwise(_blocks.parse(markdown))
        if opening.type == "heading_open" and opening.map
    ]
    bounds = [(0, 0, ""), *headings, (len(lines), 0, "")]
    for (_, start, heading), (end, _, _) in pairwise(bounds):
        for piece in split_text("\n".join(lines[start:end]), PIECE_CHARS):
            yield Section(title, heading, piece)
