"""Where shells and tools print a login, a host name or an author, whoever's they are."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from assessments.masking.names import is_ordinary

Kind = Literal["login", "host", "name", "address"]


class Identifier(NamedTuple):
    kind: Kind
    start: int
    end: int


_LOGIN = r"[^\W\d][\w.-]{0,31}(?<![.-])"
_HOST = r"[A-Za-z0-9][\w-]{0,62}"
_COLOUR = r"(?:\x1b\[[\d;]{0,12}m){0,3}"
_EDGE = r"(?:(?<![\w.+\\/-])|(?<=\\[nrt])|(?<=[\d\[]m)|(?<=\n[+-]))"
_PERSON = r"(?P<name>[^\s<>\"\\\[][^\n<>\"\\]{0,80}?)"

# A piece of fixed text, which is quick to rule out, and the pattern that holds it.
_PLACES = [
    (clue, re.compile(pattern))
    for clue, pattern in (
        ("/home/", rf"/home/(?P<login>{_LOGIN})"),
        ("/Users/", rf"/Users/(?P<login>{_LOGIN})"),
        ("\\Users\\", r"\\Users\\{1,8}(?P<login>[\w.-]{1,32}(?: [\w.-]{1,32}(?=\\))?)"),
        # Tools name a project's folder after its path.
        ("-home-", r"(?<!\w)-home-(?P<login>\w{1,32})"),
        ("-Users-", r"(?<!\w)-Users-(?P<login>\w{1,32})"),
        ("pytest-of-", rf"pytest-of-(?P<login>{_LOGIN})"),
        ("id=", rf"[ug]id=\d{{1,10}}\((?P<login>{_LOGIN})\)"),
        ("USER", rf"{_EDGE}(?:SUDO_)?USER(?:NAME)?=(?P<login>{_LOGIN})"),
        ("NAME=", rf"LOGNAME=(?P<login>{_LOGIN})|(?:HOST|COMPUTER)NAME=(?P<host>{_HOST})"),
        ("testsuite", rf"hostname=\\{{0,8}}\"(?P<host>{_HOST})"),
        (" ", rf"(?:Darwin|Linux) (?P<host>{_HOST})(?:\.\w{{1,20}})? \d{{1,2}}\.\d{{1,3}}\.\d"),
        # `ls -l`: the owner, and a group that is named after them.
        (
            "rw",
            rf"rw[-xs][-rwxsStT]{{6}}[@+.]? {{1,6}}\d{{1,6}} {{1,6}}(?P<login>{_LOGIN}) "
            r"(?: {0,30}(?P<login2>(?P=login)) )?",
        ),
        # The prompts of bash, Git Bash, zsh and fish.
        (
            "@",
            rf"{_EDGE}(?P<login>{_LOGIN}){_COLOUR}@{_COLOUR}(?P<host>{_HOST})(?:\.local|\.lan)?"
            rf"{_COLOUR}(?::{_COLOUR}[~/]| MINGW| ~| [^\s@]{{1,60}}(?: %|\]\$))",
        ),
        ("@", rf"{_EDGE}(?P<login>{_LOGIN})@(?P<host>{_HOST})\.(?:local\b|lan\b|\(none\))"),
        (
            "Mac",
            rf"{_EDGE}(?P<host>\w{{1,40}}(?:-\w{{1,40}}){{0,2}}?"
            r"-(?:MacBook|iMac|Mac-(?:mini|Studio|Pro))[\w-]{0,20})",
        ),
        ("TOP-", r"(?P<host>(?:DESK|LAP)TOP-[A-Z0-9]{7,8})\b"),
        ("Git user: ", rf"Git user: {_PERSON}(?=\n|\\n|$)"),
        ("user.name=", rf"user\.name={_PERSON}(?=\n|\\n|$)"),
    )
]
# Others' commits have authors too, so these are hidden where they stand and teach nothing.
_AUTHOR = re.compile(
    rf"(?:Author|Committer|From|Signed-off-by): {{1,8}}\"?{_PERSON}\"?\s{{1,3}}<[^\s<>]{{1,80}}@"
)
_MAIL_WORD = re.compile(r"=\?[\w-]{1,20}\?[QqBb]\?[^\s?]{1,200}\?=")
_ADDRESS = re.compile(
    rf"{_EDGE}(?!git@|noreply@)\w[\w.+-]{{0,63}}@(?:[\w-]{{1,63}}\.){{1,5}}"
    r"(?!(?:png|jpe?g|svg|webp|gif)\b)[A-Za-z]{2,24}\b"
)
_AFTER_FOLDER = re.compile(r"(?:[\w.)\]}@]{2}|\A[\w.)\]}@])(?<!\\[nrt])(?<![\d\[]m)\Z")
_SYSTEM_ACCOUNTS = frozenset(
    {"root", "staff", "wheel", "ubuntu", "vscode", "linuxbrew", "localhost", "postgres", "nobody"}
    | {"docker", "username", "jenkins", "vagrant", "codespace", "jovyan", "github", "shared"}
)


def identifiers(text: str) -> Iterator[Identifier]:
    """Those that belong to the machine's user, and so are worth hiding everywhere."""
    for clue, pattern in _PLACES:
        for found in pattern.finditer(text) if clue in text else ():
            start = found.start()
            # pages/home/index.js is no home folder.
            if found[0][0] == "/" and _AFTER_FOLDER.search(text, max(start - 2, 0), start):
                continue
            for group, value in found.groupdict().items():
                kind: Kind = "host" if group == "host" else "name" if group == "name" else "login"
                if not value or value.lower() in _SYSTEM_ACCOUNTS:
                    continue
                if not (kind == "host" and is_ordinary(value)):
                    yield Identifier(kind, *found.span(group))


def authors_and_addresses(text: str) -> Iterator[Identifier]:
    if "@" in text:
        yield from (Identifier("address", *found.span()) for found in _ADDRESS.finditer(text))
        yield from (Identifier("name", *found.span("name")) for found in _AUTHOR.finditer(text))
    if "=?" in text:
        yield from (Identifier("name", *found.span()) for found in _MAIL_WORD.finditer(text))
