"""Within a line that an edit rewrote, the part that differs."""

import html
import re
from itertools import groupby, pairwise

# Lines with less in common than this are two lines, not one that changed.
MIN_SHARED = 0.4
_TOKEN = re.compile(r"\w+|.", re.DOTALL)
HTML_TAG = re.compile(r"(<[^>]*>)")


def changed_parts(diff: list[str]) -> dict[int, slice]:
    """By line number, counted without the sign. Deleted lines pair with as many added ones."""
    signs = groupby(range(len(diff)), lambda number: diff[number][:1])
    runs = [(sign, list(numbers)) for sign, numbers in signs]
    parts = {}
    for (sign, deleted), (next_sign, added) in pairwise(runs):
        if (sign, next_sign) == ("-", "+") and len(deleted) == len(added):
            for old, new in zip(deleted, added, strict=True):
                if found := _differing(diff[old][1:], diff[new][1:]):
                    parts[old], parts[new] = found
    return parts


def with_part_marked(coloured: str, part: slice) -> str:
    """`coloured` is a line as escaped HTML, and `part` counts the characters that it shows."""
    pieces, seen = HTML_TAG.split(coloured), 0
    for index in range(0, len(pieces), 2):
        text = html.unescape(pieces[index])
        start, stop = max(part.start - seen, 0), max(part.stop - seen, 0)
        seen += len(text)
        if text[start:stop]:
            before, inner, after = map(html.escape, (text[:start], text[start:stop], text[stop:]))
            pieces[index] = f'{before}<span class="changed">{inner}</span>{after}'
    return "".join(pieces)


def _differing(old: str, new: str) -> tuple[slice, slice] | None:
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    head, tail = common_ends(before, after)
    opening, ending = "".join(before[:head]), "".join(before[len(before) - tail :])
    if len(opening.lstrip() + ending) < MIN_SHARED * max(len(old.strip()), len(new.strip())):
        return None
    return slice(len(opening), len(old) - len(ending)), slice(len(opening), len(new) - len(ending))


def common_ends(before: list[str], after: list[str]) -> tuple[int, int]:
    """How many items the two share at their start, and how many more at their end."""
    shorter = min(len(before), len(after))
    head = next((i for i in range(shorter) if before[i] != after[i]), shorter)
    tail = next((i for i in range(shorter - head) if before[~i] != after[~i]), shorter - head)
    return head, tail
