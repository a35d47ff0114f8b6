"""Reading the XML tags in which Hermes hands text to a model."""

import html
import re
from typing import NamedTuple

# Text is escaped, so only the innermost tags hold any.
_LEAF = re.compile(r'<(\w+)((?: \w+="[^"]*")*)>([^<]*)</\1>')
_ATTRIBUTE = re.compile(r'(\w+)="([^"]*)"')


class Tag(NamedTuple):
    name: str
    attributes: dict[str, str]
    text: str


def read_tags(message: str) -> list[Tag]:
    return [
        Tag(name, dict(_ATTRIBUTE.findall(attributes)), html.unescape(text))
        for name, attributes, text in _LEAF.findall(message)
    ]


def named(tags: list[Tag], name: str) -> list[Tag]:
    return [tag for tag in tags if tag.name == name]


def opening(text: str, length: int = 110) -> str:
    """The first words of a text, exactly as they stand, so that they can be quoted."""
    line = text.strip().partition("\n")[0]
    if len(line) <= length:
        return line
    sentences = re.match(r".{30,}[.?!](?= )", line[:length])
    return sentences[0] if sentences else line[:length].rpartition(" ")[0] or line[:length]
