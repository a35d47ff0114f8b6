"""Decides whether the agent made one file's change: by recorded text first, and then by timing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple
from uuid import UUID

from django.db.models import Q

from assessments.models.snapshots import Snapshot
from assessments.models.turn import Turn
from assessments.submission.comparing import Changed
from assessments.transcript.line_matching import LineIndex
from assessments.transcript.writes import Write, model_writes

# A call with a later result is taken to have ended after this long.
MAX_CALL = timedelta(hours=1)
# For an edit whose result never reached the gateway.
_UNANSWERED = timedelta(minutes=10)
# An edit still explains lines that come this long after it, as when an editor saves late.
_EDIT_GRACE = timedelta(seconds=60)
# What is left of the clocks' difference after correction. The network's delay adds its own margin.
_CLOCK_ERROR = timedelta(milliseconds=50)
_CONTENT_CLOCK_ERROR = timedelta(milliseconds=500)
_MOVES_FILES = re.compile(r"\b(?:rm|mv|del|unlink|Remove-Item|Move-Item|Rename-Item)\s")
_WORD = re.compile(r"[^\W_]")


@dataclass(frozen=True, eq=False)
class Call:
    """An edit or a command of the agent's."""

    write: Write
    # When its request was sent. Tools act on a reply as it streams, so before `write.at`.
    asked_at: datetime
    # For a command that deletes or moves files, the names in it.
    moved: frozenset[str]

    @property
    def expires_at(self) -> datetime:
        write = self.write
        ended_at = min(write.ended_at or write.at + _UNANSWERED, write.at + MAX_CALL)
        return ended_at + (_EDIT_GRACE if write.kind == "edit" else _CLOCK_ERROR)


class Cause(NamedTuple):
    turn_id: str
    prompt_id: str | None
    by_timing: bool


@dataclass
class Difference:
    """One file's lines before and after, and the indexes of those that stayed."""

    changed: Changed
    old: list[str]
    new: list[str]
    kept: list[tuple[int, int]]

    def blocks(self) -> Iterator[tuple[range, range]]:
        """The removed and the added lines of each place that changed."""
        i = j = 0
        for x, y in [*self.kept, (len(self.old), len(self.new))]:
            if i < x or j < y:
                yield range(i, x), range(j, y)
            i, j = x + 1, y + 1


@dataclass
class Verdict:
    # By added line. None is outside the agent.
    lines: dict[int, Cause | None] = field(default_factory=dict)
    # Of all that the change did: lines added and removed, and a rename.
    causes: list[Cause | None] = field(default_factory=list)
    # Edits that have now appeared, and so explain nothing later.
    spent: set[str] = field(default_factory=set)


def calls_since(enrollment_id: UUID, since: datetime | None) -> list[Call]:
    writes = model_writes(enrollment_id, since)
    turns = Turn.objects.filter(Q(at__gte=since) if since else Q(), enrollment=enrollment_id)
    acts = turns.filter(kind__in=(Turn.Kind.EDIT, Turn.Kind.COMMAND))
    asked = {str(pk): at for pk, at in acts.values_list("pk", "exchange__started_at")}
    moved = {
        str(pk): frozenset(re.split(r"""[\s/\\'";&|]+""", text))
        for pk, text in turns.filter(kind=Turn.Kind.COMMAND).values_list("pk", "text")
        if _MOVES_FILES.search(text)
    }
    calls = [
        Call(write, asked.get(id_, write.at), moved.get(id_, frozenset()))
        for write in writes
        for id_ in [str(write.turn_id)]
    ]
    return sorted(calls, key=lambda call: call.asked_at)


def could_explain(call: Call, at: datetime) -> bool:
    return call.asked_at <= at + _CONTENT_CLOCK_ERROR


def has_words(line: str) -> bool:
    return bool(_WORD.search(line))


def judge(difference: Difference, snapshot: Snapshot, calls: list[Call]) -> Verdict:
    changed, old, new = difference.changed, difference.old, difference.new
    since, until = _written_between(snapshot, changed)
    calls = [call for call in calls if could_explain(call, until)]
    running = None if snapshot.after_gap else _running(calls, since, until)
    added, removed, whole, spent = _by_content(difference, calls)
    verdict = Verdict(spent=spent)
    # Blank lines and brackets are everywhere, so they count only when nothing else changed.
    minor: list[Cause | None] = []
    for gone, fresh in difference.blocks():
        worded = [added.get(j, running) for j in fresh if has_words(new[j])]
        beside = next(filter(None, worded), None)
        for j in fresh:
            if has_words(new[j]):
                cause = beside = added.get(j, running)
            else:
                cause = beside if worded else added.get(j, running)
            verdict.lines[j] = cause
            (verdict.causes if has_words(new[j]) else minor).append(cause)
        for i in gone:
            cause = removed.get(i) or whole or (worded[0] if worded else running)
            (verdict.causes if has_words(old[i]) else minor).append(cause)
    if changed.status == "renamed":
        verdict.causes.append(whole or running)
    verdict.causes = verdict.causes or minor or [whole or running]
    return verdict


def _written_between(snapshot: Snapshot, changed: Changed) -> tuple[datetime, datetime]:
    since, until = snapshot.unchanged_at or snapshot.taken_at, snapshot.taken_at
    age = snapshot.file_ages.get(changed.path)
    if age is None or changed.status == "renamed":
        return since, until
    written_at = until - timedelta(milliseconds=age)
    # Moving, copying and unpacking keep a file's time, which then says nothing of the change.
    if written_at < since - _CONTENT_CLOCK_ERROR and (
        snapshot.unchanged_at or changed.status == "added"
    ):
        return since, until
    return written_at, written_at


def _running(calls: list[Call], since: datetime, until: datetime) -> Cause | None:
    for write in (call.write for call in reversed(calls)):
        began = write.kind == "command" and write.at - _CLOCK_ERROR <= until
        if began and write.ended_at and since <= write.ended_at + _CLOCK_ERROR:
            return _cause(write, by_timing=True)
    return None


def _by_content(
    difference: Difference, calls: list[Call]
) -> tuple[dict[int, Cause], dict[int, Cause], Cause | None, set[str]]:
    """The causes of added lines, of removed lines and of the file as a whole, and spent edits."""
    changed, old, new = difference.changed, difference.old, difference.new
    blocks = list(difference.blocks())
    fresh = {j for _, indexes in blocks for j in indexes}
    gone: dict[str, list[int]] = {}
    for i in (i for indexes, _ in blocks for i in indexes):
        gone.setdefault("".join(old[i].split()), []).append(i)
    worded = {j for j, line in enumerate(new) if has_words(line)}
    added: dict[int, Cause] = {}
    removed: dict[int, Cause] = {}
    whole, spent, index = None, set(), None
    is_moved = changed.status in ("deleted", "renamed")
    for call in calls:
        write, cause = call.write, _cause(call.write)
        if is_moved and changed.old_path.rpartition("/")[2] in call.moved:
            whole = cause
        is_edit = write.kind == "edit"
        if is_edit and not any(_same_file(write.path, path) for path in changed[:2]):
            continue
        if not (is_edit or write.lines or write.removed or write.replacements):
            continue
        index = index or LineIndex(new, min_characters=1)
        written = index.written_by(write, before=old)
        ours = (written & fresh) - added.keys()
        taken = [i for line in write.removed for i in gone.pop("".join(line.split()), ())]
        added.update(dict.fromkeys(ours, cause))
        removed.update(dict.fromkeys(taken, cause))
        # It wrote the file anew, or, having no lines of its own, made, moved or deleted it.
        rewrote = bool(worded) and worded <= written and not write.removed
        bare = not (write.lines or write.removed) and changed.status != "modified"
        if is_edit and (rewrote or bare or (is_moved and (ours or taken))):
            whole = cause
        if is_edit and (whole is cause or ours & worded or taken):
            spent.add(cause.turn_id)
    return added, removed, whole, spent


def _same_file(edited: str, path: str) -> bool:
    """A tool's path may start above the project, as in a worktree, or in a folder inside it."""
    edited, path = "/" + edited.removeprefix("../"), "/" + path
    return edited.endswith(path) or path.endswith(edited)


def _cause(write: Write, by_timing: bool = False) -> Cause:
    return Cause(str(write.turn_id), str(write.prompt_id) if write.prompt_id else None, by_timing)
