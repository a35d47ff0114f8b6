"""Recognising a passage that a person asked to have removed, however a tool re-encoded it."""

import logging
import re
from itertools import groupby
from uuid import UUID

from proxy.archive.rewriting import Finder, Span
from proxy.encryption import UnreadableSecret
from proxy.models import RemovedPassage
from proxy.models.secrets import decrypt

logger = logging.getLogger(__name__)

REMOVED_MARK = "[removed at the candidate's request]"
MIN_PASSAGE_CHARS = 4
MAX_PASSAGE_CHARS = 20_000

# JSON inside JSON doubles the backslashes each time.
_ESCAPE = r"\\{1,8}"
_SPACE = rf"(?:\s|{_ESCAPE}(?:[nrt]|u00[aA]0))"
# Tools rewrap text, and show files with line numbers or a diff's signs.
_GAP = rf"{_SPACE}++"
_LINE_GAP = rf"{_GAP}(?:(?:\d{{1,6}} ?(?:[→:|]|{_ESCAPE}u2192)?|[+>-]){_SPACE}*+)??"


def passage_finder(passage: str) -> Finder:
    """Raises `ValueError`, worded for a person, if the passage is too short or too long."""
    passage = passage.strip()
    if not MIN_PASSAGE_CHARS <= len(passage) <= MAX_PASSAGE_CHARS:
        raise ValueError(
            f"A passage must have from {MIN_PASSAGE_CHARS} to {MAX_PASSAGE_CHARS:,} characters."
        )
    lines = [_GAP.join(map(_word, line.split())) for line in passage.splitlines() if line.strip()]
    # The mark comes first, so that a passage is never found inside an earlier removal.
    pattern = re.compile(f"(?P<mark>{re.escape(REMOVED_MARK)})|{_LINE_GAP.join(lines)}")

    def find(text: str) -> list[Span]:
        return [Span(*m.span(), REMOVED_MARK) for m in pattern.finditer(text) if not m["mark"]]

    return find


def removed_passages(account_id: UUID) -> list[Finder]:
    finders = []
    for row in RemovedPassage.objects.filter(account=account_id).order_by("pk"):
        try:
            finders.append(passage_finder(decrypt(row.passage_encrypted)))
        except UnreadableSecret as error:
            logger.error("%s can no longer be kept out of new calls. %s", row, error)
    return finders


def _word(word: str) -> str:
    return "".join(
        rf"\\{{{len(run)},{8 * len(run)}}}"
        if character == "\\"
        else _character(character) * len(run)
        for character, repeats in groupby(word)
        for run in [list(repeats)]
    )


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    encoded = character.encode("utf-16-be", "surrogatepass").hex()
    units = [encoded[start : start + 4] for start in range(0, len(encoded), 4)]
    forms = [re.escape(character), "".join(rf"{_ESCAPE}u(?i:{unit})" for unit in units)]
    if len(units) == 2:
        forms.append("".join(rf"\u{unit}" for unit in units))  # Split between two events.
    if character in "\"/'":
        forms.append(_ESCAPE + character)
    return f"(?:{'|'.join(forms)})"
