"""A submission's added lines, traced to the turns of the candidate's session."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal
from uuid import UUID

from django.db.models import Count, Max

from assessments.diffs.changes import FileChange, Line
from assessments.diffs.parser import parse_diff
from assessments.models.enrollment import Enrollment
from assessments.models.submission import Submission
from assessments.models.turn import Turn
from assessments.submission.matching import Evidence, Origin, Passage, find_origins
from assessments.submission.submit import latest_submission
from assessments.transcript.line_matching import fingerprint
from assessments.transcript.writes import Write, edit_text, model_writes

# Raise it when matching changes, so that stored results are worked out again.
MATCHER_VERSION = 2

Kind = Turn.Kind
Verdict = Literal["matched", "shown", "unseen", "short"]
"""Matched to AI output; shown to the model first; not seen in the recording; too short to tell."""


@dataclass(frozen=True)
class TracedFile:
    change: FileChange
    # By the line's number after the change. A line that the recording lacks has no entry.
    origins: dict[int, Origin]

    @property
    def matched(self) -> int | None:
        return None if self.change.binary else sum(o.by_model for o in self.origins.values())

    @property
    def verdicts(self) -> Counter[Verdict]:
        return Counter(self.verdict(line) for line in self.change.lines if line.sign == "+")

    def verdict(self, added: Line) -> Verdict:
        if origin := self.origins.get(added.new_number or 0):
            return "matched" if origin.by_model else "shown"
        return "unseen" if fingerprint(added.text) else "short"


def trace(submission: Submission) -> list[TracedFile]:
    """The result is stored until the transcript changes, since exchanges can arrive late."""
    files = [TracedFile(change, {}) for change in parse_diff(bytes(submission.diff))]
    for index, number, evidence, turn_id, prompt_id in _origins(submission, files):
        files[index].origins[number] = Origin(Evidence(evidence), turn_id, prompt_id)
    return files


def trace_ahead(submission_id: str) -> None:
    """Spares the first reader the wait. If this never runs, their visit does the work."""
    if submission := Submission.objects.filter(pk=submission_id).first():
        _origins(submission)


def turns_in_submission(enrollment: Enrollment) -> set[UUID]:
    """The model's edits and commands of which most is in the latest submission."""
    submission = latest_submission(enrollment)
    rows = _origins(submission) if submission else []
    return {UUID(turn_id) for _, _, evidence, turn_id, _ in rows if evidence == Evidence.KEPT_EDIT}


def _origins(
    submission: Submission, files: list[TracedFile] | None = None
) -> list[tuple[int, int, int, str, str | None]]:
    stamp = _stamp(submission)
    if submission.origins_stamp != stamp:
        changes = [file.change for file in files] if files else parse_diff(bytes(submission.diff))
        # Unchanged lines are there for statements that were wrapped across them.
        after = [
            (index, line)
            for index, change in enumerate(changes)
            for line in change.lines
            if line.sign != "-"
        ]
        removed = (line.text for change in changes for line in change.lines if line.sign == "-")
        session = _session(submission.enrollment_id)
        found = find_origins([line.text for _, line in after], session, removed)
        submission.origins = [
            (index, line.new_number, int(origin.evidence), origin.turn_id, origin.prompt_id)
            for number, (index, line) in enumerate(after)
            if line.sign == "+" and (origin := found.get(number))
        ]
        submission.origins_stamp = stamp
        stored = Submission.objects.filter(pk=submission.pk)
        stored.update(origins=submission.origins, origins_stamp=stamp)
    return list(submission.origins)


def _stamp(submission: Submission) -> str:
    turns = Turn.objects.filter(enrollment_id=submission.enrollment_id)
    state = turns.aggregate(Count("pk"), Max("parser_version"), Max("revision"))
    facts = repr((MATCHER_VERSION, sorted(state.items())))
    return hashlib.sha256(facts.encode() + bytes(submission.diff)).hexdigest()


def _session(enrollment_id: UUID) -> Iterator[Passage]:
    commands = {w.turn_id: w for w in model_writes(enrollment_id) if w.kind == "command"}
    turns = Turn.objects.filter(enrollment_id=enrollment_id).exclude(kind=Kind.SIDE_CALL)
    rows = turns.values_list("pk", "kind", "text", "path", "unseen", "applied", "prompt_id")
    for pk, kind, text, path, unseen, applied, prompt in rows.iterator(chunk_size=200):
        ids = str(pk), str(prompt) if prompt else None
        if kind in (Kind.PROMPT, Kind.LOCAL_COMMAND):
            yield Passage("typed", text, *ids)
        elif unseen or kind in (Kind.CONTEXT, Kind.TOOL_RESULT):
            yield Passage("shown", text, *ids)
        elif kind == Kind.EDIT:
            yield from _edit_passages(text, path, applied, *ids)
        elif kind == Kind.COMMAND:
            yield from _command_passages(commands.get(pk), *ids)
        else:
            yield Passage("output", text, *ids)


def _edit_passages(
    diff: str, path: str, applied: bool | None, turn_id: str, prompt_id: str | None
) -> Iterator[Passage]:
    edit = edit_text(diff)
    added = "\n".join(edit.lines)
    if applied is False:
        # It may have failed because the lines that it expected were not there.
        yield Passage("unapplied", added, turn_id, prompt_id)
        return
    # What an edit replaces or stands beside was in the file before it.
    there = [line[1:] for line in diff.split("\n") if line.startswith(("-", " "))]
    yield Passage("shown", "\n".join(there), turn_id, prompt_id)
    if path.endswith(".md") and "/plans/" in path and path.startswith(("/", "~")):
        yield Passage("output", added, turn_id, prompt_id)
    else:
        yield Passage("edit", added, turn_id, prompt_id, edit.replacements)


def _command_passages(write: Write | None, turn_id: str, prompt_id: str | None) -> list[Passage]:
    """What a command only searches for or prints is no line of the model's."""
    if not write:
        return []
    return [
        Passage("shown", "\n".join(write.removed), turn_id, prompt_id),
        Passage("edit", "\n".join(write.lines), turn_id, prompt_id, write.replacements),
    ]
