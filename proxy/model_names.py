"""What can be told from a model's name: its family and version, and whether it converses."""

import re
from collections.abc import Iterable
from typing import NamedTuple

# What clouds and routers put around a name, and dates.
_DECORATION = re.compile(
    r"^.*/|^(?:[a-z-]{1,10}\.)?(?:anthropic|openai)\.|-v\d+:\d+$|[@:\[].*"
    r"|-\d{8}|-\d{4}-\d\d-\d\d|-(?:preview|latest|exp)\b.*"
)
_NOT_FOR_CHAT = re.compile(
    r"embed|moderation|whisper|transcribe|tts|audio|realtime|\blive\b|image|dall-e|sora|veo"
    r"|^(?:ft:|text-|ada$|babbage|curie|davinci)|turbo-instruct"
)


class Parsed(NamedTuple):
    family: tuple[str, ...]
    version: tuple[int, ...]


def parse(name: str) -> Parsed:
    """`us.anthropic.claude-opus-5-6` is version (5, 6) of the family (claude, opus)."""
    words = re.split(r"[-.]", _DECORATION.sub("", name.lower()))
    numbers = [word for word in words if word.isascii() and word.isdigit()]
    return Parsed(tuple(w for w in words if w not in numbers), tuple(map(int, numbers)))


def for_chat(names: Iterable[str]) -> list[str]:
    """Those that a coding tool could use, newest first."""
    usable = (name for name in dict.fromkeys(names) if not _NOT_FOR_CHAT.search(name.lower()))
    return sorted(usable, key=lambda name: (parse(name).version, -len(name)), reverse=True)


def is_glob(name: str) -> bool:
    return any(mark in name for mark in "*?[")
