"""Names in a blind reviewer's question.

A right guess has to be kept from the model, and yet the answer must read as it would for a wrong
one. So the model and the search get another name, and the reviewer's own word is put back after.
"""

import re
from collections.abc import Iterable
from itertools import count

from assessments import masking
from assessments.models.enrollment import Enrollment
from proxy.archive.rewriting import replace

_NAMES = ("Corwen", "Ilsabet", "Tavish", "Oriel")


class StandIns:
    def __init__(self, people: Iterable[Enrollment]) -> None:
        self._find = masking.finder(people, masking.NAME_MARK)
        self._unused = (f"{name}{number or ''}" for number in count() for name in _NAMES)
        self._by_typed: dict[str, str] = {}

    def hide(self, text: str) -> str:
        spans = self._find(text)
        return replace(text, [s._replace(mark=self._for(text[s.start : s.end])) for s in spans])

    def restore(self, text: str) -> str:
        typed = {name.lower(): words for words, name in self._by_typed.items()}
        return re.sub(r"[A-Za-z]+\d*", lambda word: typed.get(word[0].lower(), word[0]), text)

    def _for(self, typed: str) -> str:
        if typed not in self._by_typed:
            self._by_typed[typed] = next(self._unused)
        name = self._by_typed[typed]
        return name.lower() if typed.islower() else name


def mask_sparing(people: Iterable[Enrollment], typed: str) -> masking.Mask:
    """Masks all but the words that the reader typed, since a mark would confirm their guess."""
    find, typed = masking.finder(people, masking.NAME_MARK), typed.lower()
    own = {typed[span.start : span.end] for span in find(typed)} | set(re.findall(r"\w+", typed))

    def is_typed(found: str) -> bool:
        return found in own or own.issuperset(found.split())

    return lambda text: replace(
        text, [span for span in find(text) if not is_typed(text[span.start : span.end].lower())]
    )
