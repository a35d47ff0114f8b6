"""The filter that everything a candidate sends passes before it is stored.

It applies the rules that the archive applies to recorded calls: secrets and removed passages give
way to marks. What the starter itself holds stays, since submitted code is run.
"""

import codecs
from collections.abc import Callable, Iterable
from functools import cached_property

from assessments.diffs.rewriting import rewrite_diff
from assessments.models.enrollment import Enrollment
from proxy.archive.passages import passage_finder, removed_passages
from proxy.archive.rewriting import Span, merged, replace
from proxy.archive.secrets import find_secrets
from proxy.models import RemovedPassage

# Past this many distinct finds the starter is no longer searched, which keeps the work linear.
MAX_STARTER_SEARCHES = 200

_WIDE_ENCODINGS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


class Intake:
    """`starter` gives the contents of the starter's files. It is called only once there is a find.

    `passage` is one that is being removed just now.
    Each method returns its input unchanged if there is nothing to take out.
    """

    def __init__(
        self,
        enrollment: Enrollment,
        starter: Callable[[], Iterable[bytes]] = tuple,
        passage: str = "",
    ) -> None:
        self._rows = RemovedPassage.objects.filter(account=enrollment.account_id)
        self._row_count = self._rows.count()
        self._removed = removed_passages(enrollment.account_id) if self._row_count else []
        if passage:
            self._removed.append(passage_finder(passage))
        self._read_starter = starter
        self._in_starter: dict[str, bool] = {}

    def is_outdated(self) -> bool:
        """Ask under the enrollment's lock: true if a passage was removed since filtering began."""
        return self._rows.count() > self._row_count

    def text(self, text: str) -> str:
        return replace(text, self._find(text))

    def file(self, data: bytes, starter: bytes | None = None) -> bytes:
        """A file keeps its encoding, and a binary one is left alone.

        `starter` is the starter's version of the same file.
        """
        if data == starter or (encoding := _encoding_of(data)) is None:
            return data
        text = data.decode(encoding, "replace")
        spans = self._find(text, _text_of(starter) if starter else "")
        return replace(text, spans).encode(encoding, "replace") if spans else data

    def diff(self, diff: bytes) -> bytes:
        """Raises `DiffTooLarge`."""
        return rewrite_diff(diff, self._find, self.file)

    def _find(self, text: str, original: str = "") -> list[Span]:
        spans = merged(span for find in (find_secrets, *self._removed) for span in find(text))
        return [span for span in spans if not self._held(text[span.start : span.end], original)]

    def _held(self, found: str, original: str) -> bool:
        if found not in self._in_starter and len(self._in_starter) < MAX_STARTER_SEARCHES:
            # In a diff, each line of a private key begins with a sign.
            lines = [line.lstrip("+- ").rstrip("\r") for line in found.split("\n")[:200]]
            self._in_starter[found] = found in original or all(
                line in self._starter_text for line in lines
            )
        return self._in_starter.get(found, False)

    @cached_property
    def _starter_text(self) -> str:
        return "\n".join(map(_text_of, self._read_starter()))


def _text_of(data: bytes) -> str:
    encoding = _encoding_of(data)
    return data.decode(encoding, "replace") if encoding else ""


def _encoding_of(data: bytes) -> str | None:
    """One in which the file can be written back as it was. None if it is not text."""
    for mark, encoding in _WIDE_ENCODINGS.items():
        if data.startswith(mark):
            return encoding
    if b"\0" in (head := data[:8000]):
        halves = {"utf-16-be": head[::2], "utf-16-le": head[1::2]}
        wide = [name for name, half in halves.items() if half.count(0) > 0.9 * len(half)]
        return wide[0] if len(wide) == 1 else None
    try:
        data.decode()
    except UnicodeDecodeError:
        return "latin-1"
    return "utf-8"
