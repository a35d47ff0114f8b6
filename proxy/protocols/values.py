"""Forgiving access to JSON written by strangers: a value of the wrong type reads as empty."""

import json
import math
import re
from typing import Any

import msgspec

Json = dict[str, Any]

# More than any real call uses, and small enough that sums and prices fit a 64-bit column.
MAX_COUNT = 1_000_000_000
MAX_ARGUMENT_DEPTH = 64
# Of JSON inside a string, which the limit on a request's values does not count.
MAX_INNER_VALUES = 100_000

_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")


def load(data: bytes | str) -> Any:
    """The value, or None if it is not JSON, or is a string that holds too many values."""
    if isinstance(data, str) and is_too_dense(data):
        return None
    try:
        return msgspec.json.decode(data)
    except RecursionError:
        return None
    except ValueError:
        pass
    # msgspec refuses half an emoji and stray bytes, both of which real tools send.
    text = data.decode("utf-8-sig", "replace") if isinstance(data, bytes) else data
    try:
        return json.loads(text, parse_constant=str, parse_float=_finite)
    except (ValueError, RecursionError):
        return None


def is_too_dense(text: str) -> bool:
    """Whether this string would cost too much to read as JSON."""
    limit = MAX_INNER_VALUES
    return len(text) > limit and has_too_many_values(text.encode(errors="replace"), limit)


def has_too_many_values(body: bytes, limit: int) -> bool:
    """The body must be UTF-8."""
    if _separators(body) <= limit:
        return False
    # Punctuation inside strings costs nothing, so count again without it.
    unescaped = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    if unescaped.count(b'"') > 2 * limit:
        return True
    return _separators(b"".join(unescaped.split(b'"')[::2])) > limit


def _separators(text: bytes) -> int:
    return text.count(b",") + text.count(b"[") + text.count(b"{")


def _finite(digits: str) -> float | str:
    number = float(digits)
    return number if math.isfinite(number) else digits


def dump(value: Any) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:
        return json.dumps(value, separators=(",", ":")).encode()


def as_dict(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def dicts(value: Any) -> list[Json]:
    """The objects in a list; a lone object counts as a list of one."""
    if isinstance(value, dict):
        return [value]
    return [item for item in as_list(value) if isinstance(item, dict)]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return 0
    return int(max(0, min(value, MAX_COUNT)))


def join_pieces(pieces: list[str]) -> str:
    """Streamed text, with any emoji that was cut between two chunks made whole again."""
    text = "".join(pieces)
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def tool_arguments(value: Any) -> Any:
    """Arguments as data. A string that is not sensible JSON stays a string."""
    if not isinstance(value, str):
        return value if nests_within(value, MAX_ARGUMENT_DEPTH) else "[nested too deeply to show]"
    if not value.strip():
        return None
    parsed = load(value)
    return parsed if parsed is not None and nests_within(parsed, MAX_ARGUMENT_DEPTH) else value


def nests_within(value: Any, limit: int) -> bool:
    level = [value]
    for _ in range(limit + 1):
        level = [
            child
            for parent in level
            if isinstance(parent, dict | list)
            for child in (parent.values() if isinstance(parent, dict) else parent)
        ]
        if not level:
            return True
    return False


def storable(text: str) -> str:
    """Text without NUL and lone surrogates, which databases and encoders refuse."""
    return _UNSTORABLE.sub("\ufffd", text)


def is_storable(text: str) -> bool:
    return not _UNSTORABLE.search(text)
