"""Finding a person's name in text, in its spellings, while code and ordinary words stay.

A mark in place of `max(` or "I will" would give the name away as surely as the name itself.
"""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from anyascii import anyascii

from assessments.masking.ordinary_words import ORDINARY_WORDS

MAX_WORDS = 8

# Scripts that are written without spaces begin at U+2E80.
_LETTER = r"[^\W\d_\u2e80-\uffff]"
_CAMEL_HUMP = r"(?-i:(?<=[a-z])(?=[A-Z]))"
# The letter that ends an escape, a colour code or %2F belongs to no word.
_START = rf"(?:(?<!{_LETTER})|(?<=\\[nrt])|(?<=[\d\[]m)|(?<=%2F)|{_CAMEL_HUMP})"
_END = rf"(?:(?!{_LETTER})|{_CAMEL_HUMP})"
_STARTS_WORD, _ENDS_WORD = re.compile(_START, re.IGNORECASE), re.compile(_END)
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

_BEFORE_NAME = re.compile(
    r"(?:\b(?:I['’]m|I am|name is|hi|hello|hey|thanks|thank you|dear|regards|cheers|signed|author"
    r"|mrs?|ms|dr)[,.:]?\s+|\buser\.name\W{1,4}|\b(?:TODO|FIXME)\(|— ?)\Z",
    re.IGNORECASE,
)
_AFTER_NAME = re.compile(r"['’]s\b| (?:said|says|here|wrote|asked|asks|thinks|wants|did)\b")
_MID_SENTENCE = re.compile(
    r"(?<![\w.])(?!(?:class|new|import|from|def|func|type|struct|enum|interface|extends|const|let"
    r"|var|return|as|the|an?|public|private|static|void|function|default|raise|throw) )[a-z]+,? \Z"
)
_GOES_ON_AS_CODE = re.compile(r"[(<\[=_]|\.\w| [={(]|:\S")


def is_ordinary(word: str) -> bool:
    return word.lower() in ORDINARY_WORDS or (len(word) < 3 and not (word and _is_unspaced(word)))


class NameFinder:
    """`aliases` are single tokens, such as logins, that stand for the same person."""

    def __init__(self, names: Iterable[str], aliases: Iterable[str] = ()) -> None:
        whole: set[str] = set()
        single = {alias.lower() for alias in aliases if not is_ordinary(alias)}
        self._ordinary: set[str] = set()
        for name in names:
            for words in _spellings(name):
                whole.update(_whole_patterns(words))
                single.update(_logins(words), (w for w in words if not is_ordinary(w)))
                self._ordinary.update(w for w in words if is_ordinary(w) and len(w) > 1)
        self._single = single | {form for word in single for form in _encoded(word)}
        self._whole = whole
        self._any_whole = _any_of(whole)
        self._any_single = _any_of(map(re.escape, self._single))
        self._any_ordinary = _any_of(word.capitalize() for word in self._ordinary)

    def whole_names(self, text: str) -> Iterator[tuple[int, int]]:
        """Only what can mean nobody else: a name of several words."""
        for found in self._any_whole.finditer(text):
            is_phrase = found[0].islower() and all(
                map(is_ordinary, found[0].replace(",", " ").split())
            )
            if not is_phrase and _stands_alone(text, *found.span()):
                yield found.span()

    def mentions(self, text: str) -> Iterator[tuple[int, int]]:
        """In no order, and perhaps overlapping."""
        lowered = text.lower()
        # Most text holds no part of the name, and this is far quicker to rule out.
        has_single = any(word in lowered for word in self._single) or len(lowered) != len(text)
        has_ordinary = any(word in lowered for word in self._ordinary)
        if has_single or has_ordinary:
            yield from self.whole_names(text)
        for found in self._any_single.finditer(text) if has_single else ():
            start, end = found.span()
            # As in Priyas-MacBook.
            end += text[end : end + 1] == "s" and end - start > 3
            if _stands_alone(text, start, end) and not _is_code(text, start, end):
                yield start, end
        for found in self._any_ordinary.finditer(text) if has_ordinary else ():
            if found[0].istitle() and _is_used_as_name(text, *found.span()):
                yield found.span()


def _spellings(name: str) -> set[tuple[str, ...]]:
    name = unicodedata.normalize("NFC", name).lower()
    forms = {name, unicodedata.normalize("NFD", name), anyascii(name.translate(_DIGRAPHS))}
    # Each character of a Chinese name is transliterated as a capitalised syllable.
    forms.add(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", anyascii(name), count=1))
    # O'Brien and Mary-Jane are also written as one word.
    forms |= {re.sub(r"['’-]", "", form) for form in forms}
    words = (re.findall(r"[\w\u0300-\u036f]+", form.lower())[:MAX_WORDS] for form in forms)
    return {tuple(each) for each in words if each}


def _whole_patterns(words: tuple[str, ...]) -> Iterator[str]:
    if _is_unspaced(joined := "".join(words)) and len(joined) > 1:
        yield r"\s?".join(joined)
    elif len(words) > 1:
        between = r"(?:[._'’-]|,? ?\s{0,3})"
        for order in (words, (words[0], words[-1]), (words[-1], *words[:-1])):
            yield between.join(map(re.escape, order))


def _logins(words: tuple[str, ...]) -> Iterator[str]:
    first, last = words[0], words[-1]
    if _is_unspaced(joined := "".join(words)):
        # A given name of two characters follows the family name.
        yield from filter(lambda form: len(form) > 1, (joined[:1] + joined[1:], joined[1:]))
    elif len(words) > 1:
        for login in (first[0] + last, first + last[0], last + first[0]):
            if len(login) > 4 and not is_ordinary(login) and not is_ordinary(login.rstrip("s")):
                yield login


def _encoded(word: str) -> set[str]:
    """As JSON, a URL, a mail header and git's quoted paths write letters outside ASCII."""
    forms = set()
    for cased in (word, word.capitalize()) if not word.isascii() else ():
        data = cased.encode(errors="replace")
        octal = "".join(chr(byte) if byte < 128 else f"\\{byte:o}" for byte in data)
        forms |= {json.dumps(cased)[1:-1], quote(data), quote(data).replace("%", "="), octal}
    return {form.lower() for form in forms}


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(patterns, key=len, reverse=True)) or "(?!)", re.IGNORECASE)


def _is_unspaced(word: str) -> bool:
    return all(unicodedata.east_asian_width(letter) == "W" for letter in word)


def _stands_alone(text: str, start: int, end: int) -> bool:
    if _is_unspaced(text[start:end].replace(" ", "")):
        return True
    # Three letters turn up by chance between the digits of a hash.
    if end - start < 4 and (text[start - 1 : start].isdigit() or text[end : end + 1].isdigit()):
        around = text[max(start - 4, 0) : end + 4]
        if re.search(r"[0-9a-f]{7}", around):
            return False
    return bool(_STARTS_WORD.match(text, start) and _ENDS_WORD.match(text, end))


def _is_code(text: str, start: int, end: int) -> bool:
    is_tag = text[max(start - 2, 0) : start].endswith(("<", "</")) and text[end : end + 1] == ">"
    is_call = text[end : end + 1] == "(" and text[start - 1 : start] != "_"
    return text[start:end].islower() and text[start:end].isalpha() and (is_tag or is_call)


def _is_used_as_name(text: str, start: int, end: int) -> bool:
    if text[start - 1 : start].isalnum() or text[end : end + 1].isalnum():
        return False
    window = max(start - 24, 0)
    return bool(
        _BEFORE_NAME.search(text, window, start)
        or _AFTER_NAME.match(text, end)
        or (_MID_SENTENCE.search(text, window, start) and not _GOES_ON_AS_CODE.match(text, end))
    )
