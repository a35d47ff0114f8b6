"""References to what a reviewer can cite, comment on or ask about.

    turn:<id>    snapshot:<id>    check:<id>    lines:<version>:<file>:<first>-<last>

A file is given by its place in the diff, counted from 1. So a reference holds none of the
candidate's words, and can stay in the hiring record and be shown in a blind review.
"""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple
from uuid import UUID

from django.urls import reverse

from assessments.diffs.changes import FileChange
from assessments.diffs.display import readable
from assessments.diffs.parser import parse_diff
from assessments.lib.errors import Refused
from assessments.masking import Mask
from assessments.models.enrollment import Enrollment
from assessments.transcript.clock import Clock
from assessments.transcript.display import KIND_NAMES, excerpt

MAX_QUOTED_CHARS = 600
MAX_QUOTED_LINES = 14

_LINES = re.compile(r"lines:(\d{1,4}):([1-9]\d{0,3}):(\d{1,9})-(\d{1,9})", re.ASCII)
_ROW = re.compile(r"(turn|snapshot|check):([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})")


class Lines(NamedTuple):
    version: int
    file: int
    first: int
    last: int

    @classmethod
    def of(cls, reference: str) -> "Lines | None":
        found = _LINES.fullmatch(reference)
        return cls(*map(int, found.groups())) if found else None

    @property
    def label(self) -> str:
        return f"line {self.last}" if self.first == self.last else f"lines {self.first}–{self.last}"


class Link(NamedTuple):
    reference: str
    label: str
    url: str


@dataclass(frozen=True)
class Quote:
    reference: str
    title: str
    text: str
    url: str
    is_code: bool = False


def link(enrollment_id: UUID, reference: str) -> Link:
    """Makes no query, so it can be shown after the content has been erased."""
    if lines := Lines.of(reference):
        tab = reverse("review-submission", args=[enrollment_id])
        place = f"?version={lines.version}&file={lines.file}#f{lines.file}-L{lines.first}"
        return Link(reference, lines.label, tab + place)
    kind, _, id_ = reference.partition(":")
    if kind in ("turn", "snapshot") and _ROW.fullmatch(reference):
        page = "review-turn" if kind == "turn" else "review-step"
        return Link(reference, kind, reverse(page, args=[enrollment_id, id_]))
    page = reverse("review-evidence", args=[enrollment_id])
    return Link(reference, "checks", f"{page}?ref={reference}")


def require(enrollment: Enrollment, reference: str) -> str:
    if Quoter(enrollment, str)(reference) is None:
        raise Refused(f"This candidate's work has nothing at “{reference[:60]}”.")
    return reference


class Quoter:
    """Gives a reference's evidence as text, or None if it is not there. Reads each diff once."""

    def __init__(self, enrollment: Enrollment, mask: Mask) -> None:
        self.enrollment, self.mask = enrollment, mask
        self._diffs: dict[int, list[FileChange]] = {}

    def __call__(self, reference: str) -> Quote | None:
        if lines := Lines.of(reference):
            return self._lines(reference, lines)
        if found := _ROW.fullmatch(reference):
            read = {"turn": self._turn, "snapshot": self._snapshot, "check": self._check}
            return read[found[1]](reference, found[2])
        return None

    def _quote(self, reference: str, title: str, text: str, *, is_code: bool = True) -> Quote:
        shown = excerpt(text, MAX_QUOTED_CHARS, self.mask)
        shown += "…" if len(text) > MAX_QUOTED_CHARS else ""
        url = link(self.enrollment.pk, reference).url
        return Quote(reference, readable(self.mask(title)), readable(shown), url, is_code)

    def _lines(self, reference: str, lines: Lines) -> Quote | None:
        if lines.version not in self._diffs:
            diffs = self.enrollment.submissions.filter(version=lines.version).values_list("diff")
            self._diffs[lines.version] = [f for (diff,) in diffs for f in parse_diff(bytes(diff))]
        for change in self._diffs[lines.version][lines.file - 1 : lines.file]:
            texts = {line.new_number: line.text for line in change.lines if line.new_number}
            if lines.first <= lines.last and lines.first in texts and lines.last in texts:
                shown = [text for n, text in texts.items() if lines.first <= n <= lines.last]
                if len(shown) > MAX_QUOTED_LINES:
                    shown[MAX_QUOTED_LINES:] = ["…"]
                text = "\n".join(shown)
                return self._quote(reference, f"{change.path}, {lines.label}", text)
        return None

    def _turn(self, reference: str, id_: str) -> Quote | None:
        if not (turn := self.enrollment.turns.filter(pk=id_).first()):
            return None
        title = f"{Clock.of(self.enrollment)(turn.at)} · {KIND_NAMES[turn.kind]} {turn.path}"
        is_prose = turn.kind in (turn.Kind.PROMPT, turn.Kind.ANSWER)
        return self._quote(reference, title.strip(), turn.text, is_code=not is_prose)

    def _snapshot(self, reference: str, id_: str) -> Quote | None:
        if not (snapshot := self.enrollment.snapshots.filter(pk=id_).first()):
            return None
        changes = snapshot.changes.values_list("path", "added", "removed")[:MAX_QUOTED_LINES]
        text = "\n".join(
            f"{path}  +{added or 0} −{removed or 0}" for path, added, removed in changes
        )
        title = f"{Clock.of(self.enrollment)(snapshot.taken_at)} · Change to the code"
        return self._quote(reference, title, text)

    def _check(self, reference: str, id_: str) -> Quote | None:
        runs = self.enrollment.check_runs.select_related("submission", "snapshot")
        if not (run := runs.filter(pk=id_).first()):
            return None
        tab = reverse("review-checks", args=[self.enrollment.pk])
        if run.submission:
            of, url = f"version {run.submission.version}", f"{tab}?version={run.submission.version}"
        else:
            assert run.snapshot
            of = f"the code at {Clock.of(self.enrollment)(run.snapshot.taken_at)}"
            url = link(self.enrollment.pk, f"snapshot:{run.snapshot_id}").url
        result, failed = run.get_state_display().lower(), ""
        if run.passing:
            result = f"{run.passing.count('1')} of {len(run.passing)} passed"
            failed = "\n".join(
                f"{outcome}: {name}" for name, outcome, _ in run.tests if outcome != "passed"
            )
        return replace(self._quote(reference, f"Checks on {of}: {result}", failed), url=url)
