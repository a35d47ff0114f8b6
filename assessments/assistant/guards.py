"""The tags with which a model marks a reply. They are for the server, and nobody is shown them."""

import re
from dataclasses import dataclass

from assessments.models.assistant import Guard

UNANSWERED = "unanswered"

# A personal-information mark outranks the others, since it decides what is kept.
_GUARDS = (Guard.PERSONAL_INFO, Guard.MANIPULATION, Guard.IRRELEVANT)
_NAMES = (*Guard.values, "personal-information", UNANSWERED)
_SPELLINGS = "|".join(name.replace("-", "[-_]") for name in _NAMES)
# Models dress a tag in emphasis, code marks or brackets. An address is matched to pass over it.
_TAG = re.compile(
    rf"https?://[^\s)\]>]+|[*_`\[(]{{0,3}}#((?i:{_SPELLINGS}))(?![a-z])[*_`\])]{{0,3}}:?"
)
_UNFINISHED = re.compile(r"[*_`\[(]{0,3}(?:#([\w-]{0,20}))?\Z")
_MAX_TAG = 24


@dataclass(frozen=True)
class Marked:
    text: str
    guard: str
    unanswered: bool


def read_marks(reply: str) -> Marked:
    found = [_spelt(tag[1]) for tag in _TAG.finditer(reply) if tag[1]]
    guard = next((g.value for g in _GUARDS if any(name.startswith(g) for name in found)), "")
    text = _TAG.sub(lambda match: "" if match[1] else match[0], reply)
    return Marked(text.strip(), guard, UNANSWERED in found and not guard)


def shown_so_far(reply: str) -> str:
    """A reply that is still arriving, less its tags and an ending that may yet become one."""
    ending = _UNFINISHED.search(reply, max(len(reply) - _MAX_TAG, 0))
    if ending and any(name.startswith(_spelt(ending[1] or "")) for name in _NAMES):
        reply = reply[: ending.start()]
    return read_marks(reply).text


def require_guard_instructions(prompt: str) -> None:
    if missing := [f"#{name}" for name in Guard.values if f"#{name}" not in prompt]:
        raise ValueError(
            f"The prompt must tell the model when to mark a reply with {' and '.join(missing)}."
        )


def _spelt(name: str) -> str:
    return name.lower().replace("_", "-")
