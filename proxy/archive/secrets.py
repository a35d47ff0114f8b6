"""Finding the keys and tokens that a tool sent along by accident.

The patterns match plain and JSON-escaped text alike. Each starts with fixed characters, which is
what makes it quick to search for.
"""

import re
from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

from proxy.archive.credentials import find_credentials
from proxy.archive.rewriting import Span, merged, replace

_WORD = "[A-Za-z0-9]"
_URLSAFE = "[A-Za-z0-9_-]"
_BREAK = r"(?:[ \t\r\n]|\\{1,8}[nrt])"
_QUOTE = r"""\\{0,8}["']?"""
_SCHEME = "(?:(?i:basic|bearer|token) )?"
_VALUE = r"(?P<secret>[A-Za-z0-9+/_-]{20,4000}+={0,2})(?![\w(\[]|\.\w)"
# Between a key's lines there may be a line number, a diff's sign, or a string's quotes.
_GUTTER = (
    r"""(?:[ \t\r\n"',+>#|:]|-(?!----END)|\\{1,8}[nrt"]|\d{1,6}\b"""
    r"|→|\xe2\x86\x92|\\{1,8}u2192){1,40}+"
)
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\{1,8}/|\\{1,8}u00(?:2[bB]|3[dD]))"
_KEY_LINES = (
    rf"(?:{_BREAK}{{1,20}}(?:Proc-Type|DEK-Info|Version|Comment): [\w ,.:/()-]{{1,100}}){{0,4}}"
    rf"(?:{_GUTTER})?{_BASE64}{{20,}}+(?:{_GUTTER}{_BASE64}{{20,}}+)*+"
    rf"(?:(?:{_GUTTER}{_BASE64}{{1,19}}+){{0,2}}(?:{_GUTTER})?"
    r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
)
# What may stand before a word: an escape, or anything that is not part of a longer one.
_BEFORE_WORD = re.compile(r"(?:^|\\[nrt]-?|\\u[0-9a-fA-F]{4}|(?:^|[^\w-])-|[^\w-])\Z", re.ASCII)
_SECRET_NAME = re.compile(
    r"(?:(?i:(?:api|secret|access|private|account|openai)[_-]?key|secret|password|authorization"
    r"|client-key-data|[\"'_]auth|[?&](?:token|key|sig|signature)"
    rf"|(?:access|auth|api|refresh|session)[_-]?token)|TOKEN){_QUOTE} {{0,8}}\Z"
    # An environment line. Code that sets such a constant has a space before the sign.
    r"|(?<!PUBLIC)(?<!PUBLISHABLE)_KEY\Z",
    re.ASCII,
)
_MAX_BEFORE = 32
# UTF-16 that was read as if each byte were a character. An escape, or a line feed and a
# diff's sign, take two.
_WIDE_TEXT = re.compile("(?:[^\0\ufffd]{1,2}[\0\ufffd]){8,}[^\0\ufffd]?")
_ESCAPED_NUL = b"\\u0000"


def _looks_random(value: str) -> bool:
    """Names and placeholders seldom change between digits and letters, or between cases."""
    pairs = list(pairwise(filter(str.isalnum, value)))
    digits = sum(a.isdigit() != b.isdigit() for a, b in pairs)
    cases = sum(a.isupper() != b.isupper() for a, b in pairs)
    return len(set(value)) >= 8 and (digits >= 4 or digits + cases > 0.45 * len(pairs))


class _Rule(NamedTuple):
    kind: str
    pattern: str
    # What must come just before it. Beginning a word keeps it from being found inside an image.
    before: re.Pattern[str] | None = _BEFORE_WORD
    accepts: Callable[[str], bool] = bool


_RULES = (
    _Rule(
        "private key", rf"-----BEGIN [A-Z ]{{0,20}}PRIVATE KEY(?: BLOCK)?-----{_KEY_LINES}", None
    ),
    _Rule(
        "API key",
        rf"sk(?:-(?:(?:ant|proj|svcacct|admin|or)-{_URLSAFE}{{20,}}"
        rf"|(?:[a-z]{{2,8}}-)?{_WORD}{{20}}{_URLSAFE}*)|_(?:live|test)_{_WORD}{{16,}})",
    ),
    _Rule("API key", rf"rk_(?:live|test)_{_WORD}{{16,}}"),
    _Rule("API key", rf"AIza{_URLSAFE}{{35,}}"),
    _Rule("API key", rf"xai-{_WORD}{{40,}}"),
    _Rule("API key", rf"SG\.{_URLSAFE}{{22}}\.{_URLSAFE}{{43}}"),
    _Rule("Hermes key", rf"h[kt]-{_WORD}{{20}}{_URLSAFE}*"),
    _Rule("Hermes key", r"h[kt]-[0-9a-f]{48}", None),
    _Rule("Hermes link", rf"/c/(?P<secret>{_URLSAFE}{{43}})(?!{_URLSAFE})", None),
    _Rule("AWS key", rf"A[KS]IA[A-Z0-9]{{16}}(?!{_WORD})"),
    _Rule(
        "token",
        rf"g(?:h[pousr]_{_WORD}{{30,}}|ithub_pat_\w{{40,}}|lpat-{_URLSAFE}{{20,}}"
        rf"|sk_{_WORD}{{40,}})",
    ),
    _Rule("token", r"xox[abeprs]-\d[A-Za-z0-9-]{10,}"),
    _Rule("token", rf"npm_{_WORD}{{36,}}"),
    _Rule("token", rf"hf_{_WORD}{{34,}}"),
    _Rule("token", rf"pypi-AgE{_URLSAFE}{{40,}}"),
    _Rule("token", rf"ya29\.{_URLSAFE}{{30,}}"),
    _Rule("token", r"whsec_[A-Za-z0-9+/]{24,}={0,2}"),
    _Rule(
        "token",
        rf"eyJ(?<!{_URLSAFE}{{6}}){_URLSAFE}{{10,2000}}+\.eyJ{_URLSAFE}{{10,}}+\.{_URLSAFE}{{16,}}",
    ),
    _Rule("token", rf"Bearer {_VALUE}", accepts=_looks_random),
    _Rule("token", rf"hooks\.slack\.com/services/T\w+/B\w+/(?P<secret>{_WORD}{{20,}})"),
    _Rule(
        "AWS key",
        rf"_(?i:secret_access_key){_QUOTE} {{0,8}}[=:] {{0,8}}{_QUOTE}"
        r"(?P<secret>[A-Za-z0-9+/]{40})(?![\w(])",
        None,
    ),
    # A lookahead, so that one assignment never swallows the start of the next.
    _Rule("secret", rf"[=:](?= {{0,8}}{_QUOTE}{_SCHEME}{_VALUE})", _SECRET_NAME, _looks_random),
    _Rule(
        "password", r"://(?:[\w.%-]{0,64}:)?(?P<secret>[\w.~%!*+=-]{16,200})@", None, _looks_random
    ),
)
_SEARCHES = [(rule, re.compile(rule.pattern, re.ASCII).finditer) for rule in _RULES]

# An agent resends its history, so each piece of a body is searched once. No secret holds this.
_PIECE_END = b'"}'
_CLEAN_PIECES_KEPT = 200_000
_clean_pieces: set[int] = set()


def find_secrets(text: str) -> list[Span]:
    found = []
    for rule, search in _SEARCHES:
        for match in search(text):
            start = match.start()
            if rule.before and not rule.before.search(text, max(start - _MAX_BEFORE, 0), start):
                continue
            part = match.lastgroup or 0
            if rule.accepts(match[part]):
                found.append(Span(*match.span(part), f"[redacted: {rule.kind}]"))
    return merged([*found, *find_credentials(text), *_find_in_wide_text(text)])


def _find_in_wide_text(text: str) -> Iterator[Span]:
    for run in _WIDE_TEXT.finditer(text) if "\0" in text or "\ufffd" in text else ():
        places = [at for at in range(*run.span()) if text[at] not in "\0\ufffd"]
        for start, end, mark in find_secrets("".join(text[at] for at in places)):
            yield Span(places[start], places[end - 1] + 1, mark)


def redact_text(text: str) -> str:
    return replace(text, find_secrets(text))


def redact(body: bytes) -> bytes:
    """The body with a mark in place of each secret; the same object if it holds none."""
    pieces = body.split(_PIECE_END)
    unseen = [piece for piece in pieces if hash(piece) not in _clean_pieces]
    if len(_clean_pieces) > _CLEAN_PIECES_KEPT:
        _clean_pieces.clear()
    new = _PIECE_END.join(unseen)
    if _ESCAPED_NUL not in new and not find_secrets(new.decode("latin-1")):
        _clean_pieces.update(map(hash, unseen))
        return body
    return _PIECE_END.join(map(_redact_piece, pieces))


def _redact_piece(piece: bytes) -> bytes:
    if hash(piece) in _clean_pieces:
        return piece
    redacted = redact_text(piece.decode("latin-1")).encode("latin-1")
    if _ESCAPED_NUL in piece:
        wide = redacted.decode("latin-1").replace("\\u0000", "\0")
        if spans := list(_find_in_wide_text(wide)):
            redacted = replace(wide, spans).replace("\0", "\\u0000").encode("latin-1")
    if redacted == piece:
        _clean_pieces.add(hash(piece))
    return redacted
