"""Passwords that have no shape of their own, and are known by where they stand.

Source code assigns to the same names, and tests hold made-up passwords, so the more a place looks
like code, the more its value must look like a real password.
"""

import re
from collections.abc import Callable, Iterator

from proxy.archive.rewriting import Span

MARK = "[redacted: password]"

_QUOTE = r"""\\{0,8}["']"""
_LINE_END = r" {0,8}(?:[\r\n#]|\\{1,8}[nr]|\"|\Z)"
_WORD_END = r"""(?:[\s`]|\\{1,8}[nrt]|\\{0,8}["']|\Z)"""
_BARE = r"""(?P<bare>[^\s"'`\\,;()\[\]{}<>]{4,200})(?<!\.)"""
_QUOTED = rf"""{_QUOTE}(?P<quoted>[\w!#@*+-][^"'\\\n]{{3,200}}+){_QUOTE}"""
# A line may begin with a diff's sign or a line number, and in JSON with an escaped line break.
_LINE_START = r"""(?:\A|[\n"]|\\[nr])[+-]?(?: {0,8}\d{1,6}(?:\t|\\+t|[^\x00-\x7f]+|:))?[ \t-]*"""

_PLACEHOLDER = re.compile(
    r"p[a@]ss(?:w[o0]rd)?|pwd|secret|token|key|change|example|sample|dummy|fake|test|your|here|todo"
    r"|placeholder|redacted|wrong|xxx|\*\*\*|\.\.\.|^(?:postgres(?:ql)?|mysql|mariadb|redis|mongo"
    r"|root|admin|guest|user|local|dev(?:elopment)?|true|false|null|none|required|string|value"
    r"|\d{1,5}|123456\d*|abc123)$",
    re.IGNORECASE,
)
_REFERENCE = re.compile(r"^[$%~/.*&!]\W?[A-Za-z_/]+%?$|[$#%]?\{|^\$[A-Z_(]|^[A-Z_]+$|^/|^\w+://")
_CODE = re.compile(r"^[a-zA-Z_]\w*(?:[.?!]{1,2}\w+)+!?$|_|(?i:u?int|bytes|float|base|sha|utf|md)\d")


def _is_real(value: str) -> bool:
    """Neither a variable nor made up. A long value may hold a word such as "key" by chance."""
    rest = _PLACEHOLDER.sub("", value)
    mixed = len(rest) >= 6 and re.search(r"[A-Za-z]\d+[A-Za-z!@#$%^&*]", rest)
    return not _REFERENCE.search(value) and (rest == value or bool(mixed))


def _is_real_login(value: str) -> bool:
    """Beside a user's name nothing is code, so a word and a number are enough: hunter2pass."""
    rest = re.sub(r"123\d*", "", _PLACEHOLDER.sub("", value))
    return _is_real(value) or bool(re.search(r"[A-Za-z]{4}\d", rest) and _is_real(rest))


def _is_unlike_code(value: str) -> bool:
    letters_and_more = re.search("[A-Za-z]", value) and re.search(r"\d|.[!@#$%^&].", value)
    return (
        len(value) >= 7 and bool(letters_and_more) and not _CODE.search(value) and _is_real(value)
    )


def _is_strong(value: str) -> bool:
    kinds = sum(bool(re.search(kind, value)) for kind in ("[a-z]", "[A-Z]", r"\d", r"[!@#$%^&*]"))
    return len(value) >= 8 and kinds >= 3 and " " not in value and _is_real(value)


class _Place:
    """`names` are the fixed ends of a setting's name, since fixed text is quick to search for."""

    def __init__(
        self,
        names: tuple[str, ...],
        before: str,
        after: str,
        bare: Callable[[str], bool] = _is_real,
        quoted: Callable[[str], bool] = _is_real,
    ) -> None:
        self.names = names
        self.before = re.compile(rf"(?:{before})\Z", re.ASCII)
        self.after = re.compile(after, re.ASCII)
        self.accepts = {"bare": bare, "quoted": quoted}


_PASSWORD = ("assword", "asswd", "assphrase", "ASS", "pwd", "Pwd", "PWD")
_PLACES = (
    # An environment line: DB_PASSWORD=…
    _Place(
        ("ASS", "PWD", "SECRET", "TOKEN", "KEY"),
        r"(?:(?<![A-Za-z])|\\[nrt])(?:[A-Z]*PASS|SECRET|TOKEN|(?:API|ACCESS|AUTH|PRIVATE|SIGNING"
        r"|ENCRYPTION|MASTER|SECRET)_?KEY)(?<!BYPASS)(?<!COMPASS)|_PWD",
        rf"(?:WORD|WD|PHRASE)?=(?:{_QUOTED}(?![,)])|{_BARE}(?=[.;]?{_WORD_END}))",
    ),
    # A connection string or a URL's query: Server=…;Password=…, host=… password=…, ?password=…
    _Place(
        _PASSWORD,
        r"(?:=[^\s;=]*[\w ]*; ?|[?&]|\b(?:host|user|dbname|port)=[\w.-]+ +|--)"
        r"(?i:password|pwd|pass)",
        rf"""(?:WORD)?=(?P<bare>[^\s"'`\\,;&()\[\]{{}}<>]{{4,200}}+)(?=[;&]|{_WORD_END})""",
    ),
    # A line of YAML, INI, TOML, JSON or a properties file.
    _Place(
        (*_PASSWORD, "ecret", "SECRET", "oken", "_key", "piKey"),
        rf"{_LINE_START}(?:{_QUOTE})?[\w.-]*?(?i:pass(?:word|wd|phrase)?|pwd|secret|token"
        r"|(?:api|secret|access)_?key)",
        rf"(?:WORD)?(?:{_QUOTE})? {{0,8}}[=:] {{0,8}}(?:{_QUOTED},?|{_BARE})(?={_LINE_END})",
        _is_unlike_code,
        _is_strong,
    ),
    # One line of JSON that names a server or a user beside it.
    _Place(
        ("assword",),
        rf"{_QUOTE}(?:host|port|server|database|db\w*){_QUOTE}:[^{{}}]*{_QUOTE}\w*[Pp]assword",
        rf"{_QUOTE}: ?{_QUOTED}",
        quoted=_is_strong,
    ),
    _Place(("assword",), r"<[Pp]assword", rf">{_BARE}</"),
    # A .netrc file.
    _Place(("assword",), r"machine .*login \S+(?:\s|\\+n)+password", rf" {_BARE}(?={_WORD_END})"),
)
_IN_URL = re.compile(
    r"""://(?P<user>[\w.%+-]{0,64}):(?P<bare>[^\s"'`\\/<>\[\]]{3,200})@[\w\[]""", re.ASCII
)
_IN_COMMAND = (
    re.compile(
        r"""curl [^\n]{0,200}?(?<= )(?:-u|--user) \\{0,8}["']?(?P<user>[\w.@+-]{1,64}):"""
        + rf"{_BARE}(?={_WORD_END})",
        re.ASCII,
    ),
    re.compile(
        r"mysql(?:dump|admin)? (?:[\w.=-]{1,80} ){0,8}?-u ?(?P<user>[\w.-]{1,64}) "
        rf"(?:[\w.=-]{{1,80}} ){{0,8}}?-p(?:{_QUOTE})?{_BARE}(?={_WORD_END})",
        re.ASCII,
    ),
)
_NAMES = {name: re.compile(name) for place in _PLACES for name in place.names}
_MAX_BEFORE = 120


def find_credentials(text: str) -> Iterator[Span]:
    """In no order, and perhaps overlapping."""
    for name, pattern in _NAMES.items():
        places = [place for place in _PLACES if name in place.names]
        for found in pattern.finditer(text):
            end = found.end()
            for place in places:
                value = place.after.match(text, end)
                if not (value and (part := value.lastgroup) and place.accepts[part](value[part])):
                    continue
                if place.before.search(text, max(end - _MAX_BEFORE, 0), end):
                    yield Span(*value.span(part), MARK)
    for pattern in (_IN_URL, *_IN_COMMAND):
        for found in pattern.finditer(text):
            if found["bare"] != found["user"] and _is_real_login(found["bare"]):
                yield Span(*found.span("bare"), MARK)
