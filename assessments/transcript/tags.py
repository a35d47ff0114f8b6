"""The XML-like tags in which tools wrap what they add. Not XML: nothing in them is escaped."""

import re
from collections.abc import Callable
from typing import NamedTuple

_OPENING = re.compile(r"^[ \t]*<([A-Za-z][\w-]{0,60})(?: [^<>\n]{0,300})?>", re.MULTILINE)
_CLOSING = re.compile(r"</([\w-]{1,61}+)>")


class Block(NamedTuple):
    """A tagged block, or with an empty tag the text between two."""

    tag: str
    whole: str
    inner: str


def split_blocks(text: str, is_wanted: Callable[[str], bool]) -> list[Block]:
    """Cut out the wanted blocks that begin a line. A tag named in a sentence stays in it."""
    blocks = []
    done = 0
    last_closings = {closing[1]: closing.start() for closing in _CLOSING.finditer(text)}
    for opening in _OPENING.finditer(text) if last_closings else ():
        tag = opening[1]
        is_closed = last_closings.get(tag, -1) >= opening.end()
        if opening.start() < done or not (is_closed and is_wanted(tag)):
            continue
        closing = text.find(f"</{tag}>", opening.end())
        before = text[done : opening.start()]
        done = closing + len(tag) + 3
        blocks.append(Block("", before, before))
        blocks.append(Block(tag, text[opening.start() : done], text[opening.end() : closing]))
    blocks.append(Block("", text[done:], text[done:]))
    return [block for block in blocks if block.whole.strip()]


def inside(text: str, tag: str) -> str:
    """The content of the first such tag, or an empty string."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()
