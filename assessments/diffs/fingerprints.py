"""Hashes of code that survive changes of white space, comments, names and paths.

This is winnowing (Schleimer, Wilkerson and Aiken, 2003): of the hashes of all runs of
`RUN_TOKENS` tokens, the least in each window is kept. Two texts that share `RUN_TOKENS + WINDOW`
tokens share a hash.
"""

import keyword
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

RUN_TOKENS = 22
WINDOW = 8
MAX_TOKENS_PER_FILE = 20_000
MAX_LINE_CHARS = 1000

_KEYWORDS = frozenset(keyword.kwlist) | frozenset(
    re.findall(
        r"\w+",
        "case catch const default do end enum extends false fn func function go impl interface let "
        "match mut new nil null of private pub public range static struct switch this throw true "
        "type typeof undefined unless var void when",
    )
)
_TOKEN = re.compile(
    r"""(?P<comment>\#.*|//.*|/\*.*|^\s*+\*(?:\s|/|$).*)|(?P<quotes>\"\"\"|''')"""
    r"""|(?P<text>"(?:[^"\\]|\\.)*+"?|'(?:[^'\\]|\\.)*+'?)|(?P<word>[^\W\d]\w*)|\d[\w.]*|[^\s,;]"""
)


class Fingerprint(NamedTuple):
    hash: int
    first_line: int
    last_line: int


def all_runs(lines: Iterable[tuple[int, str]]) -> list[Fingerprint]:
    """`lines` are numbered."""
    tokens = list(islice(_tokens(lines), MAX_TOKENS_PER_FILE))
    words = [word for word, _ in tokens]
    return [
        Fingerprint(
            zlib.crc32(" ".join(words[at : at + RUN_TOKENS]).encode(errors="replace")),
            tokens[at][1],
            tokens[at + RUN_TOKENS - 1][1],
        )
        for at in range(len(tokens) - RUN_TOKENS + 1)
    ]


def fingerprints(lines: Iterable[tuple[int, str]]) -> list[Fingerprint]:
    runs = all_runs(lines)
    windows = (
        runs[at : at + WINDOW] for at in range(max(len(runs) - WINDOW + 1, min(len(runs), 1)))
    )
    return list(dict.fromkeys(map(min, windows)))


def _tokens(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[str, int]]:
    in_docstring = False
    for number, line in lines:
        if in_docstring:
            in_docstring = '"""' not in line and "'''" not in line
            continue
        for token in _TOKEN.finditer(line[:MAX_LINE_CHARS]):
            if token["quotes"]:
                in_docstring = line.count(token[0]) % 2 == 1
                break
            if token["text"]:
                yield "text", number
            elif token["word"]:
                yield token[0] if token[0] in _KEYWORDS else "name", number
            elif not token["comment"]:
                yield token[0], number
