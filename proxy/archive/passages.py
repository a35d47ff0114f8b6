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
# Markdown that a page does not show, so that text copied from one lacks it.
_MARKUP = r"(?:\\{0,8}[`*]|[_~\[]|\]\([^\s)]{0,300}\))"
# Limited, or a passage that begins with `_` would read a row of them to its end from each one.
_MARKUPS = rf"(?:(?:\\{{0,8}}[`*]){{1,400}}+|{_MARKUP}){{0,16}}+"
_EMPHASIS = r"(?:\\{0,8}[`*])*+"
# Tools rewrap text, and show files with line numbers or a diff's signs.
_FILLER = rf"{_SPACE}|{_MARKUP}|[+>|#-]"
_GAP = rf"{_MARKUPS}{_SPACE}(?:{_FILLER}){{0,400}}?"
_LINE_GAP = rf"{_MARKUPS}{_SPACE}(?:{_FILLER}|\d{{1,6}}+[.)]?|[→:]|{_ESCAPE}u2192){{0,400}}?"


def passage_finder(passage: str) -> Finder:
    """Raises `ValueError`, worded for a person, if the passage is too short or too long."""
    passage = passage.strip()
    if not MIN_PASSAGE_CHARS <= len(passage) <= MAX_PASSAGE_CHARS:
        raise ValueError(
            f"A passage must have from {MIN_PASSAGE_CHARS} to {MAX_PASSAGE_CHARS:,} characters."
        )
    plain = re.sub(r"[`*]", "", passage).strip()
    lines = (plain if len(plain) >= MIN_PASSAGE_CHARS else passage).splitlines()
    words = [
        (_GAP if n else _LINE_GAP, word) for line in lines for n, word in enumerate(line.split())
    ]
    # Each word is settled before the next is tried, so that repeated text cannot take long.
    rest = "".join(f"(?>{gap}{_word(word)}(?!(?<=\\d)\\d))" for gap, word in words[1:-1])
    last = words[-1][0] + _word(words[-1][1]) if len(words) > 1 else ""
    first = _word(opening := words[0][1])
    if len(words) > 1 and opening[0].swapcase() != opening[0]:
        # A reply that repeats the passage may begin a sentence with it.
        first = f"(?:{first}|{_word(opening[0].swapcase() + opening[1:])})"
    # The mark comes first, so that a passage is never found inside an earlier removal.
    pattern = re.compile(f"(?P<mark>{re.escape(REMOVED_MARK)})|{first}{rest}{last}")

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
    pattern = ""
    for character, repeats in groupby(word):
        count = len(list(repeats))
        if character == "\\":
            pattern += rf"\\{{{count},{8 * count}}}"
            continue
        if pattern and character not in "`*_~[]":
            after_letter = pattern[-1].isalnum() and character.isalnum()
            pattern += _EMPHASIS if after_letter else _MARKUPS
        pattern += (_EMPHASIS if character.isalnum() else "").join([_character(character)] * count)
    return pattern


def _character(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    # Keyboards and models differ in which apostrophe they write.
    return "(?:{})".format("|".join(map(_forms, "'’" if character in "'’" else character)))


def _forms(character: str) -> str:
    encoded = character.encode("utf-16-be", "surrogatepass").hex()
    units = [encoded[start : start + 4] for start in range(0, len(encoded), 4)]
    forms = [re.escape(character), "".join(rf"{_ESCAPE}u(?i:{unit})" for unit in units)]
    if len(units) == 2:
        forms.append("".join(rf"\u{unit}" for unit in units))  # Split between two events.
    if character.isascii():
        forms.append(_ESCAPE + re.escape(character))
    return "|".join(forms)
