"""Recorded bodies laid out for reading: JSON as a tree that folds, with real line breaks."""

import json
from collections.abc import Callable
from typing import Any

from django.utils.html import escape
from django.utils.safestring import SafeString

from assessments.lib.formatting import counted
from assessments.transcript.display import excerpt, show_removals
from proxy.protocols.values import load, storable

MAX_VALUES = 20_000
MAX_CHARACTERS = 2_000_000
MAX_STRING_CHARS = 200_000
MAX_DEPTH = 24
# Longer strings fold behind their opening.
SHORT_STRING = 160
LEFT_OUT = '<span class="soft">… the rest is too long to show here</span>'
# The fields that tell one message or tool from the next.
NAMING_FIELDS = ("role", "type", "name")
TEXT_FIELDS = ("text", "content", "parts", "output")


def readable(body: bytes, mask: Callable[[str], str]) -> SafeString:
    value = load(body)
    if not isinstance(value, dict | list):
        return readable_text(body.decode(errors="replace"), mask)
    return readable_value(value, mask)


def readable_value(value: dict[str, Any] | list[Any], mask: Callable[[str], str]) -> SafeString:
    return show_removals(f'<div class="tree">{_Tree(mask).children(value, 0, True)}</div>')


def readable_text(text: str, mask: Callable[[str], str]) -> SafeString:
    shown = escape(storable(excerpt(text, MAX_CHARACTERS, mask)))
    rest = LEFT_OUT * (len(text) > MAX_CHARACTERS)
    return show_removals(f'<pre class="plain" tabindex="0">{shown}{rest}</pre>')


def _first_words(value: Any) -> str:
    """What a folded message says, so that it can be found without opening each."""
    for _ in range(MAX_DEPTH):
        if isinstance(value, list) and value:
            value = value[0]
        elif isinstance(value, dict):
            value = next((value[field] for field in TEXT_FIELDS if field in value), None)
    return value if isinstance(value, str) else ""


class _Tree:
    def __init__(self, mask: Callable[[str], str]) -> None:
        self.mask = mask
        self.values_left = MAX_VALUES
        self.characters_left = MAX_CHARACTERS

    def children(self, value: dict[str, Any] | list[Any], depth: int, is_open: bool) -> str:
        entries = list(value.items() if isinstance(value, dict) else enumerate(value))
        rows = []
        for key, child in entries:
            if self.values_left <= 0 or self.characters_left <= 0 or depth > MAX_DEPTH:
                rows.append(f"<div>{LEFT_OUT}</div>")
                break
            # In a resent history, only the last item is news.
            is_news = key == len(entries) - 1 if isinstance(value, list) else key != "tools"
            rows.append(self._row(str(key), child, depth, is_open and is_news))
        return "".join(rows)

    def _row(self, key: str, value: Any, depth: int, is_open: bool) -> str:
        self.values_left -= 1
        name = f"<b>{self._text(key, SHORT_STRING)}</b> "
        if isinstance(value, dict | list) and value:
            about, inside = self._about(value), self.children(value, depth + 1, is_open)
        elif isinstance(value, str) and (len(value) > SHORT_STRING or "\n" in value):
            about = f"{len(value):,} characters: {self._text(value, 80)}"
            inside = f"<pre>{self._text(value, MAX_STRING_CHARS)}</pre>"
            inside += LEFT_OUT * (len(value) > MAX_STRING_CHARS)
            is_open = is_open and depth > 0
        elif isinstance(value, str):
            return f'<div>{name}<span class="t-s">"{self._text(value, SHORT_STRING)}"</span></div>'
        else:
            return f'<div>{name}<span class="t-m">{json.dumps(value)}</span></div>'
        summary = f'<summary>{name}<span class="soft">{about}</span></summary>'
        return f"<details{' open' * is_open}>{summary}{inside}</details>"

    def _about(self, value: dict[str, Any] | list[Any]) -> str:
        if isinstance(value, list):
            return counted(len(value), "item")
        names = [value[field] for field in NAMING_FIELDS if isinstance(value.get(field), str)]
        return " · ".join(self._text(each, 80) for each in [*names, _first_words(value)] if each)

    def _text(self, text: str, length: int) -> str:
        self.characters_left -= min(len(text), length)
        return escape(storable(excerpt(text, length, self.mask)))
