"""File names as git writes them in a diff's headers."""

import re

NO_FILE = "/dev/null"
MAX_PATH_LENGTH = 4_096
# Four bytes to a character, and four characters to an escaped byte.
_MAX_QUOTED_CHARS = 16 * MAX_PATH_LENGTH + 4

_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|.)")
_LETTERS = dict(zip(b"abfnrtv", b"\a\b\f\n\r\t\v", strict=True))
# `a/` and `b/`, or the letters that git's diff.mnemonicPrefix setting uses in their place.
_PREFIX = re.compile(r"[abciow12]/")


def unquote(name: str) -> str:
    """Undo git's C-style quoting, which spells each non-ASCII byte in octal."""
    if len(name) > _MAX_QUOTED_CHARS or not re.fullmatch(_QUOTED, name):
        return name

    def unescape(match: re.Match[bytes]) -> bytes:
        code = match[1]
        return bytes([int(code, 8) if len(code) == 3 else _LETTERS.get(code[0], code[0])])

    raw = _ESCAPE.sub(unescape, name[1:-1].encode())
    return raw.decode(errors="replace").replace("\0", "\ufffd")


def without_prefixes(old: str, new: str) -> tuple[str, str]:
    """Drop `a/` and `b/`. Equal names mean `--no-prefix`, where `a/` is a real folder."""
    if old == new or not all(name == NO_FILE or _PREFIX.match(name) for name in (old, new)):
        return old, new
    return (old if old == NO_FILE else old[2:]), (new if new == NO_FILE else new[2:])


def split_git_header(names: str) -> tuple[str, str]:
    """The two paths after `diff --git`, or two empty strings if spaces leave them ambiguous."""
    quoted = re.fullmatch(f"({_QUOTED}) (.+)", names) or re.fullmatch(f'([^"]+) ({_QUOTED})', names)
    if quoted:
        return without_prefixes(unquote(quoted[1]), unquote(quoted[2]))
    # Unless the file was renamed, both halves name the same path, so the split is in the middle.
    middle = len(names) // 2
    old, new = without_prefixes(names[:middle], names[middle + 1 :])
    if names[middle : middle + 1] == " " and old == new:
        return old, new
    if names.count(" ") == 1:
        return without_prefixes(*names.split(" "))
    return "", ""


def marker_path(line: str) -> str:
    """The path on a `---` or `+++` line, without the tab and date that may follow it."""
    return unquote(line[4:].split("\t")[0].rstrip(" "))
