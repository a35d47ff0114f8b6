"""Checks a model's account of a result against the patches that it speaks of."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from assessments.judge.patches import Patch

_DIVIDER = re.compile(r"^[ \t]*---[ \t]*$", re.MULTILINE)
SOLUTION = re.compile(r"\bSolution (\d{1,9})\b")
_CROWNING = re.compile(
    r"\bSolution (\d{1,9}) (?:(?:wins|won)(?: overall)?(?=[.!,])|is the (?:\w+ )?winner"
    r"|is the best(?=[.!,]| solution| overall))|\bwinner(?: is|:) Solution (\d{1,9})"
)
_CITATION = re.compile(
    r"(?:Solution (?P<solution>\d{1,9})[,:] *)?`?(?<![\w./@+-])(?P<path>[\w./@+-]{1,500})`?"
    r"(?::L?|#L|,? \(?lines? )(?P<line>\d{1,9})(?:[-–](?P<end>\d{1,9}))?"
)
# Only unmistakable file names: `self.db` and `response.json` are more often code.
_FILE_NAME = re.compile(
    r"(?<![\w./@+-])(?:[\w./@+-]{1,500}\.(?:py|tsx?|jsx|rs|java|rb|cpp|php|kt|swift|toml|ya?ml)"
    r"|[\w.@+-]{1,100}/[\w./@+-]{1,400}\.[a-z]{1,4})\b(?![.(]\w)"
)


@dataclass(frozen=True)
class Account:
    summary: str
    justification: str

    def __str__(self) -> str:
        return f"{self.summary}\n\n---\n\n{self.justification}"


def split_account(text: str) -> Account | None:
    parts = [part.strip() for part in _DIVIDER.split(text.replace("\r\n", "\n"))]
    return Account(*parts) if len(parts) == 2 and all(parts) else None


def find_fault(
    text: str, solutions: Collection[int], patch: Callable[[int], Patch], *, winner: int | None
) -> str:
    """What is wrong with the account, in words that do not quote it; empty if nothing is."""
    account = split_account(text)
    if account is None:
        return "it was not a summary, a --- line and a justification"
    if any(int(number) not in solutions for number in SOLUTION.findall(text)):
        return "it spoke of a solution that does not exist"
    if any(int(before or after) != winner for before, after in _CROWNING.findall(account.summary)):
        return "it named a winner that the comparisons did not"
    supported = False
    for cited in _CITATION.finditer(text):
        named = [int(cited["solution"])] if cited["solution"] else solutions
        lines = [int(number) for number in (cited["line"], cited["end"]) if number]
        files = [(patch(n), path) for n in named for path in _meant(patch(n), cited["path"])]
        if any(all(source.has_line(path, line) for line in lines) for source, path in files):
            supported = supported or cited.start() >= text.index(account.justification)
        elif files or re.search(r"/|\.[A-Za-z]", cited["path"]):
            return "it cited a file or line that does not exist"
    for name in _FILE_NAME.findall(text):
        if not any(_meant(patch(number), name) for number in solutions):
            return "it named a file that does not exist"
    return "" if supported else "its justification cited no file and line"


def _meant(patch: Patch, name: str) -> list[str]:
    """The files that a name may mean: writers drop folders, and a space cuts a name short."""
    paths = [change.path for change in patch.files] + list(patch.contents)
    meant = [path for path in paths if path == name or path.endswith((f"/{name}", f" {name}"))]
    return meant or ([name] if patch.whole_file(name, "before") is not None else [])
